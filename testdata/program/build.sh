#!/usr/bin/env bash
# Rebuilds the committed binaries, and what LLVM says of each of their instructions.
# Needs g++, clang-19, lld-19, llvm-19 and binutils.
set -euo pipefail
cd "$(dirname "$0")"
flags=(-O2 -g -ffile-prefix-map="$PWD"=/src -Wl,--build-id -ffunction-sections -Wl,--gc-sections main.cpp other.cpp)

g++ "${flags[@]}" -o gcc
clang++-19 "${flags[@]}" -gsplit-dwarf -fuse-ld=lld -o clang-split
llvm-dwp-19 -o clang-split.dwp clang-split-*.dwo
rm clang-split-*.dwo
clang++-19 "${flags[@]}" -gdwarf-4 -gz=zlib -flto -fuse-ld=lld -o clang-lto
clang-19 --target=riscv64-linux-gnu -O2 -g -ffile-prefix-map="$PWD"=/src -ffunction-sections -c freestanding.c -o riscv.o

objcopy --only-keep-debug --compress-debug-sections=zstd gcc stripped.debug
objcopy --strip-all --add-gnu-debuglink=stripped.debug gcc stripped
chmod -x stripped.debug

for binary in gcc clang-split clang-lto; do
  llvm-objdump-19 -d --no-show-raw-insn -j .text $binary | awk '/^ +[0-9a-f]+:/ && !/nop|int3|xchg.*%ax, %ax/ { print "0x" substr($1, 1, length($1) - 1) }' |
    llvm-symbolizer-19 --obj $binary --output-style=JSON --functions=short --no-debuginfod | gzip -9n >$binary.json.gz
done
