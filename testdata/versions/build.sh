#!/bin/sh
# Rebuilds the loops whose versions are hard to tell. GCC16 names gcc 16.
set -eu
cd "$(dirname "$0")"
build() {
  name=$1
  shift
  "$@" -g -fPIC -shared -nostdlib -fdebug-prefix-map="$PWD"=/src -Wl,-z,max-page-size=4096,-z,noseparate-code -o "$name.so"
  chmod -x "$name.so"
}
build lines-gcc-O2 gcc -O2 lines.c
build lines-gcc-O3 gcc -O3 -march=x86-64-v3 lines.c
build lines-clang clang-19 -fuse-ld=lld -O3 -march=x86-64-v3 lines.c
build lines-aarch64 clang-19 -fuse-ld=lld --target=aarch64-linux-gnu -O2 lines.c
"${GCC16:-gcc-16}" -O2 -ftree-vectorize -march=x86-64-v3 -g -fPIC -fdebug-prefix-map="$PWD"=/src -c product.c
build product gcc product.o
rm product.o
