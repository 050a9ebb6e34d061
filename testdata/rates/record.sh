#!/bin/sh
# Records kernels.c again, on x86-64 Linux with loopscope on the PATH: run/ is the recording, and run.txt what
# the kernels said of themselves. It works in /tmp/demo, so that the recording names no other directory.
set -eu
here=$(dirname "$(realpath "$0")")
mkdir /tmp/demo
trap 'rm -r /tmp/demo' EXIT
cd /tmp/demo
cp "$here/kernels.c" .
gcc -g -gz -O3 -Wl,--build-id kernels.c -o kernels
env -i "$(command -v loopscope)" record -q -e cpu-clock:u -o run -- ./kernels 0.6 triad column matmul backward pointers >run.txt
chmod -R u=rwX,go=rX run
rm -rf "$here/run"
cp -r run run.txt "$here"
