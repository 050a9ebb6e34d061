#!/bin/sh
# Builds the code objects that are missing; it needs no ROCm. "far" makes all but the shortest
# branches long ones, as in a kernel of over 128 KB; gfx1030 stands for a processor with no decoder.
#
# kernels-gfx{90a,942,1100} and far-gfx90a are clang 19's, and the others clang 22's.
set -eu
cd "$(dirname "$0")"
build() {
	name=$1 source=$2
	shift 2
	[ ! -e "$name.hsaco" ] || return 0
	"${CLANG:-clang}" --no-default-config --target=amdgcn-amd-amdhsa -nogpulib -O2 -mcpu="${name#*-}" -fdebug-prefix-map="$PWD"=/demo \
		"$@" -c -o "$name.o" "$source"
	ld.lld-19 -shared -o "$name.hsaco" "$name.o"
	rm "$name.o"
}
for processor in gfx90a gfx942 gfx950 gfx9-4-generic gfx1030 gfx1100 gfx1201; do
	build kernels-$processor kernels.cl -g
done
for processor in gfx90a gfx1100 gfx1201; do
	build far-$processor kernels.cl -g -mllvm -amdgpu-s-branch-bits=5
done
for processor in gfx9-generic gfx90a gfx950 gfx1100 gfx1201; do
	build work-$processor work.cl -cl-std=CL2.0
done
