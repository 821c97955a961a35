#!/bin/sh
# Fails, and prints why, if this nvcc cannot build photond. Otherwise prints its major version.
# Usage: check_nvcc.sh NVCC
version=$("$1" --version 2>/dev/null | sed -n 's/.*release \([0-9]*\.[0-9]*\).*/\1/p')
if [ -z "$version" ]; then
  echo "$1 does not run"
elif [ "${version%.*}" -lt 12 ]; then
  echo "$1 is of CUDA $version, and photond needs 12.0 or later"
elif ! complaint=$("$1" -E -x cu /dev/null 2>&1 >/dev/null); then
  # Each nvcc refuses the versions of gcc that came after it.
  echo "$1 does not work here: $(echo "$complaint" | grep -m 1 -iE 'error|fatal')"
else
  echo "${version%.*}"
  exit 0
fi
exit 1
