#!/usr/bin/env bash
# Tries pip's routes as a user with no rights, in fresh Debian roots that have only Python and netcat:
# first a wheel, then the git URL of the last commit, without and then with the build's libraries.
# Usage, as root: try_wheel.sh WHEEL [--no-git] [SUITE...]
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
wheel=$1
shift
try_git=true
[[ ${1:-} != --no-git ]] || { try_git=false && shift; }
(($#)) || set -- bookworm trixie
root=
trap '[[ -z $root ]] || rm -rf --one-file-system "$root"' EXIT

# Runs a command as the root's root. Its mounts and processes end with its namespaces. pip reaches
# the index that it reaches outside.
inside() {
  unshare --mount --pid --fork --mount-proc="$root/proc" sh -c 'mount -t tmpfs shm "$0/dev/shm" && exec chroot "$0" "$@"' "$root" \
    env -i PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive PIP_CERT=/etc/outside.crt PIP_DISABLE_PIP_VERSION_CHECK=1 \
    ${PIP_INDEX_URL:+"PIP_INDEX_URL=$PIP_INDEX_URL"} "$@" </dev/null
}

# try KIND REQUIREMENT...: installs in a new virtual environment, and runs `try_wheel.py KIND` there.
try() {
  inside runuser -u someone -- bash -euc '
    cd && python3 -m venv "$0" && . "$0/bin/activate"
    pip install --quiet --no-cache-dir --no-compile "$@"
    cd "$(mktemp -d)" && timeout 600 python /home/someone/photond/tests/try_wheel.py "$0"' "$@"
}

for suite; do
  echo "== Debian $suite"
  root=$(mktemp -d /var/tmp/photond-root-XXXXXX)
  chmod 755 "$root"
  debootstrap --variant=minbase "$suite" "$root" >/dev/null
  cp /etc/ssl/certs/ca-certificates.crt "$root/etc/outside.crt"
  cp /etc/hosts "$root/etc/"
  echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/throwaway"
  echo 'Dpkg::Use-Pty "false";' >"$root/etc/apt/apt.conf.d/no-pty"
  inside apt-get install -y -qq --no-install-recommends python3-venv netcat-openbsd >/dev/null
  inside useradd --create-home someone
  cp "$wheel" "$root/tmp/"
  # Not a shallow clone: pip's partial clone of one makes git start thousands of fetches.
  git -c safe.directory='*' clone --quiet --no-local --single-branch "$checkout" "$root/home/someone/photond"
  inside chown -R someone /home/someone

  try bundled "/tmp/$(basename "$wheel")[cluster,images,usd]"
  if $try_git; then
    inside apt-get install -y -qq --no-install-recommends git >/dev/null
    try alone git+file:///home/someone/photond
    inside /home/someone/photond/dev libraries >/dev/null
    try built git+file:///home/someone/photond distributed tqdm pillow
  fi
  rm -rf --one-file-system "$root"
done
