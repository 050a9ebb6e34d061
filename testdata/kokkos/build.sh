#!/bin/sh
# Rebuilds the kernels against Debian's libtrilinos-kokkos-dev. The library itself is not linked in.
set -eu
cd "$(dirname "$0")"
build() {
  name=$1
  shift
  "$@" -std=c++17 -O3 -march=x86-64-v3 -DNDEBUG -gz -fPIC -shared -fvisibility-inlines-hidden \
    -isystem /usr/include/trilinos -fdebug-prefix-map="$PWD"=/src kernels.cpp -o "$name.so"
  chmod -x "$name.so"
}
build gcc g++ -g
build clang clang++-19 -g
