#!/bin/sh
# Rebuilds the control-flow fixtures. The tests build many more variants of the
# same sources when the compilers are there; these run with Go alone.
set -eu
cd "$(dirname "$0")"
flags="-O2 -fPIC -shared -nostdlib -Wl,-z,max-page-size=4096 -Wl,-z,noseparate-code"
sources="switches.c exits.c shapes.c catches.cpp"
gcc $flags $sources data-x86.s -o gcc-x86_64.so
clang-19 $flags -fuse-ld=lld $sources -o clang-x86_64.so
gcc -nostdlib -static -Wl,-z,noseparate-code kernel-x86.s marks.c -o kernel-x86_64
for cpu in aarch64 powerpc64le riscv64; do
  extra=$(ls data-$cpu.s 2>/dev/null || true)
  $cpu-linux-gnu-gcc $flags switches.c exits.c shapes.c $extra -o gcc-$cpu.so
  clang-19 --target=$cpu-linux-gnu $flags -fuse-ld=lld $sources $extra -o clang-$cpu.so
done
