#!/bin/sh
# Rebuilds the code objects with clang 19, which needs no ROCm. "far" makes all but the shortest
# branches long ones, as in a kernel of over 128 KB; gfx1100 stands for a processor with no decoder.
set -eu
cd "$(dirname "$0")"
build() {
	name=$1
	shift
	clang-19 --target=amdgcn-amd-amdhsa -nogpulib -O2 -g -fdebug-prefix-map="$PWD"=/demo "$@" -c -o "$name.o" kernels.cl
	ld.lld-19 -shared -o "$name.hsaco" "$name.o"
	rm "$name.o"
}
build kernels-gfx90a -mcpu=gfx90a
build kernels-gfx942 -mcpu=gfx942
build far-gfx90a -mcpu=gfx90a -mllvm -amdgpu-s-branch-bits=5
build kernels-gfx1100 -mcpu=gfx1100
