#!/bin/sh
# A zoom in plain shell: one sweep through netcat, with a PNG for each variant.
#
#   photond --listen unix:/tmp/p.sock --assets clients/examples &
#   clients/examples/sweep.sh /tmp/p.sock zoom [SIZE [SPP]]
set -eu
socket=${1:?give the socket of a daemon} folder=${2:?give a folder for the pictures}
size=${3:-256} spp=${4:-64}
mkdir -p "$folder"

variants=
for fov in 50 40 30 20; do
  variants="$variants${variants:+,}{\"camera\":{\"fov\":$fov}}"
done

nc -NU "$socket" <<END | {
{"method":"scene.load","params":{"scene":"zoom","path":"studio.json","ttl":60}}
{"method":"sweep","params":{"scene":"zoom","width":$size,"height":$size,"spp":$spp,"variants":[$variants]}}
END
  # Each picture is one line, in order, with its file in base64.
  index=0
  while read -r line; do
    case $line in
    *'"error":'*) printf '%s\n' "$line" >&2 && exit 1 ;;
    *'"method":"frame"'*)
      printf '%s\n' "$line" | sed 's/.*"data":"//; s/".*//' | base64 -d >"$folder/$index.png"
      index=$((index + 1))
      ;;
    *'"failed":0'*) exit 0 ;;
    esac
  done
  exit 1
}
