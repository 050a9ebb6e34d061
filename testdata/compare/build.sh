#!/bin/sh
# Rebuilds the builds that comparisons are tested on. All record their source as /src/kernels.c.
set -eu
cd "$(dirname "$0")"
build() (
  cd "$1"
  name=$2
  shift 2
  "$@" -g -fPIC -shared -nostdlib -fdebug-prefix-map="$PWD"=/src -Wl,--build-id,-z,max-page-size=4096,-z,noseparate-code kernels.c -o "$name.so"
  chmod -x "$name.so"
)
build base gcc-O2 gcc -O2 -fno-tree-vectorize
build base gcc-O3 gcc -O3 -march=x86-64-v3 -DCALLEE=
build base clang clang-19 -O2 -DCALLEE=
build edited gcc-O3 gcc -O3 -march=x86-64-v3 -DCALLEE=
