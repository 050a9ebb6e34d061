#!/bin/sh
# Rebuilds one program before and after an edit, and records each, on x86-64 Linux.
# Both are /tmp/demo/app, so only their build IDs tell them apart.
set -eu
here=$(dirname "$(realpath "$0")")
mkdir /tmp/demo
trap 'rm -r /tmp/demo' EXIT
cd /tmp/demo
for version in before after; do
  cp "$here/vec.h" "$here/$version/app.c" .
  clang-19 -O2 -gdwarf-5 -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -Wl,--build-id app.c -o app
  env -i "$(command -v perf)" record -q -N --no-bpf-event -g -F 1000 -e cpu-clock:u -e page-faults:u -o app.data -- ./app
  chmod 644 app.data
  mv app app.data "$here/$version"
done
