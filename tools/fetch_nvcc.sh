#!/usr/bin/env bash
# Installs conda-forge's nvcc 12.9 in a folder, unless it is there, and prints its path. Programs
# that it builds run with NVIDIA's drivers from 525 on. It needs no root.
# Usage: fetch_nvcc.sh FOLDER
set -euo pipefail
folder=$(realpath -m "$1")
packages=(cuda-nvcc-impl=12.9 cuda-cudart-static=12.9)

# py-rattler is the conda project's installer as a Python library.
install_with_rattler() {
  tools=$(mktemp -d)
  trap 'rm -rf "$tools"' EXIT
  python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check 'py-rattler>=0.30,<0.31'
  "$tools/bin/python" - "$folder" "${packages[@]}" <<'END'
import asyncio, sys, rattler

async def install(prefix, *packages):
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
END
}

# The licence is copied last, so it also marks a download as complete.
if [[ ! -e $folder/LICENSE ]]; then
  echo "Fetching nvcc 12.9 from conda-forge into $folder (370 MB)"
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "${packages[@]}"
  else
    install_with_rattler
  fi
  unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$folder"/conda-meta/cuda-cudart-static-*.json)
  cp "$unpacked/info/licenses/LICENSE" "$folder/"
fi >&2
echo "$folder/bin/nvcc"
