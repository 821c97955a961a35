#!/usr/bin/env bash
# Installs a .deb in a fresh root of this Debian release, and runs the README's netcat job there as a plain user.
# Usage, as root: try_package.sh DEB [MIRROR]
set -euo pipefail
readme=$(dirname "$0")/../README.md
root=$(mktemp -d /var/tmp/photond-root-XXXXXX)
trap 'rm -rf --one-file-system "$root"' EXIT
chmod 755 "$root"
debootstrap --variant=minbase "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$root" ${2:+"$2"} >/dev/null
cp "$1" "$root/tmp/photond.deb"
sed -n '/^A whole job with netcat/,/^```$/p' "$readme" | sed -n 's|^build/bin/||; /^photond\|^until\|^echo/p' >"$root/tmp/job"

# Its mounts and processes end with its namespaces.
unshare --mount --pid --fork --mount-proc="$root/proc" chroot "$root" env -i PATH=/usr/sbin:/usr/bin bash -eu <<'END'
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends /tmp/photond.deb netcat-openbsd </dev/null >/dev/null
useradd --create-home someone
cp -r /usr/share/photond/scenes /home/someone/
runuser -l someone -c 'timeout 120 bash -e /tmp/job' </dev/null
head -c 4 /home/someone/now.png | grep -q PNG
id photond
photond --listen http:127.0.0.1:0 --listen unix:/tmp/h.sock --config /etc/photond/photond.conf </dev/null &
until [ -S /tmp/h.sock ]; do kill -0 $!; sleep 0.1; done
photonctl --connect unix:/tmp/h.sock shutdown
wait $!
dpkg --purge photond >/dev/null
test ! -e /etc/photond
echo "The package works: now.png has $(stat -c %s /home/someone/now.png) bytes."
END
