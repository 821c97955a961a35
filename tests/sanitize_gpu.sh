#!/usr/bin/env bash
# Runs every CUDA kernel under compute-sanitizer: all kernel sets and both schedules through the unit
# test, and textures, environments and readback through the daemon.
set -euo pipefail
cd "$(dirname "$0")/.."
export PHOTOND_REQUIRE_GPU=1
for tool in memcheck racecheck initcheck; do
  sanitizer="compute-sanitizer --tool $tool --error-exitcode 9 --target-processes application-only"
  echo "== $tool"
  $sanitizer "${PHOTOND_BIN:-build/bin}/test_device" 2>&1 | sed -n '/=========\|PASSED\|FAILED/p'
  PHOTOND_WRAPPER="$sanitizer --require-cuda-init no" python3 -m pytest -q -p no:cacheprovider \
    tests/system/test_closed_forms.py tests/system/test_views.py \
    -k 'cuda and (texture or alpha or sun or smooth_normals or film or any_size or tone_map)'
done
