#!/usr/bin/env bash
# Prints CMake's flags, one a line, for a build that suits this machine's cards and driver. If there
# is a card and no nvcc that suits it, an nvcc is fetched into FOLDER.
# Usage: choose_cuda.sh FOLDER
set -euo pipefail
tools=$(dirname "$0")

build_for_cpu() {
  echo "-DPHOTOND_WHY_NO_CUDA=$1"
  exit
}

build_with() {
  printf '%s\n' -DPHOTOND_WHY_NO_CUDA= "-DCMAKE_CUDA_COMPILER=$1" "-DCMAKE_CUDA_ARCHITECTURES=$2"
  exit
}

query() {
  nvidia-smi "--query-gpu=$1" --format=csv,noheader 2>/dev/null | grep -E '^[0-9]+\.[0-9.]+$' || true
}

# Fails, and prints why, if the nvcc does not suit the driver and every card.
check_for_cards() {
  local major card
  major=$("$tools/check_nvcc.sh" "$1") || { echo "$major" && return 1; }
  if ((major >= 13 && driver < 580)); then
    echo "$1 is of CUDA $major, which needs driver 580, and this machine has $driver" && return 1
  fi
  for card in $cards; do
    [[ $("$1" --list-gpu-code)$'\n' == *sm_$card$'\n'* ]] || { echo "$1 does not know sm_$card" && return 1; }
  done
}

nvcc=$(PATH=${CUDA_HOME:+$CUDA_HOME/bin:}/usr/local/cuda/bin:$PATH command -v "${CUDACXX:-nvcc}" || true)
driver=$(query driver_version | sed -n '1s/\..*//p')

# With no card, the kernels are still compiled, for one architecture, so that their errors show.
if [[ -z $driver ]]; then
  [[ -z $nvcc ]] || build_with "$nvcc" 90
  ! command -v nvidia-smi >/dev/null || build_for_cpu "nvidia-smi finds no card: $(nvidia-smi -L 2>&1 | sed -n 1p)"
  build_for_cpu "there is no NVIDIA driver and no CUDA toolkit"
fi
((driver >= 525)) || build_for_cpu "NVIDIA's driver is version $driver, and photond needs 525 or later"
capabilities=$(query compute_cap | sort -nu)
cards=$(echo "$capabilities" | tr -d . | awk '$1 >= 75')
[[ -n $cards ]] || build_for_cpu "the card's compute capability is ${capabilities##*$'\n'}, and photond needs 7.5 or more"
architectures=${cards//$'\n'/;}

fault="there is no CUDA toolkit"
if [[ -n $nvcc ]] && fault=$(check_for_cards "$nvcc"); then
  build_with "$nvcc" "$architectures"
fi
[[ -e $1/LICENSE ]] || echo "The card needs another compiler: $fault" >&2
nvcc=$("$tools/fetch_nvcc.sh" "$1") || build_for_cpu "$fault, and nvcc 12.9 could not be fetched"
fault=$(check_for_cards "$nvcc") || build_for_cpu "$fault"
build_with "$nvcc" "$architectures"
