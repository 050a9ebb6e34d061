#!/bin/sh
# Rebuilds kernels.c for each family of vector instructions.
set -eu
cd "$(dirname "$0")"
build() {
  name=$1
  shift
  "$@" -g -fno-math-errno -fPIC -shared -nostdlib -fdebug-prefix-map="$PWD"=/src -Wl,-z,max-page-size=4096,-z,noseparate-code kernels.c -o "$name.so"
  chmod -x "$name.so"
}
build sse gcc -O3 -fno-plt -fcf-protection
build frame gcc -O0
build fma4 gcc -O3 -march=bdver1 -mno-xop
build avx2 gcc -O3 -march=skylake
build avx512 clang-19 -fuse-ld=lld -O3 -march=skylake-avx512 -mprefer-vector-width=512
build neon aarch64-linux-gnu-gcc -O3 -march=armv8.4-a -mbranch-protection=standard
build sve clang-19 -fuse-ld=lld --target=aarch64-linux-gnu -O3 -march=armv9-a
build sve-gcc aarch64-linux-gnu-gcc -O3 -march=armv8.2-a+sve
build power10 clang-19 -fuse-ld=lld --target=powerpc64le-linux-gnu -O2 -mcpu=pwr10
build riscv clang-19 -fuse-ld=lld --target=riscv64-linux-gnu -O2 -march=rv64gcv
