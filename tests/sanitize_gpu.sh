#!/usr/bin/env bash
# Runs every CUDA kernel under compute-sanitizer: all kernel sets and both schedules through the unit
# test, and the rest through the daemon. Arguments name the tools; by default, all three.
set -euo pipefail
cd "$(dirname "$0")/.."
export PHOTOND_REQUIRE_GPU=1
(($#)) || set -- memcheck racecheck initcheck
for tool; do
  sanitizer="compute-sanitizer --tool $tool --error-exitcode 9 --target-processes application-only"
  echo "== $tool"
  for unit in test_device test_textures test_bvh_build; do
    $sanitizer "${PHOTOND_BIN:-build/bin}/$unit" 2>&1 | sed -n '/^=========\|PASSED\|FAILED/p'
  done
  PHOTOND_WRAPPER="$sanitizer --require-cuda-init no" python3 -m pytest -q -p no:cacheprovider \
    tests/system/render/test_{closed_forms,materials,lights,media,cameras,animation,passes}.py \
    tests/system/render/test_{edits,edit_costs,edit_chains,denoising,light_selection}.py \
    tests/system/render/test_{area_lights,visibility,curves,subsurface,bump,udim,shapes,labels,cryptomatte,light_passes}.py \
    tests/system/protocol/test_{views,sweeps,batches}.py \
    tests/system/operations/test_merging.py -m 'not slow' \
    -k 'cuda and not a_bad_batch' # The sanitizer would report that test's bad IPC handle.
done
