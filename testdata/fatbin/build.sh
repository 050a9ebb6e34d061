#!/bin/sh
# Rebuilds the host libraries with nvcc 12.9 and clang 19, in /demo. Each holds one kernel per way
# of storing it, named after that way. The kernel "plain" of cuda.so comes with its PTX.
set -eu
cd "$(dirname "$0")"
cuda() {
	name=$1
	shift
	nvcc -lineinfo -Xcompiler -fPIC -DNAME="$name" "$@" -c -o "$name.o" saxpy.cu
}
cuda plain -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90] --no-compress
cuda lz4 -gencode arch=compute_80,code=sm_80 -Xfatbin -compress-all --compress-mode=speed
cuda zstd -gencode arch=compute_120,code=sm_120 -Xfatbin -compress-all --compress-mode=size
ld.lld-19 -shared -s -o cuda.so plain.o lz4.o zstd.o

hip() {
	name=$1
	shift
	clang-19 -x hip -nogpulib -nogpuinc -O2 -Xarch_device -g -fPIC -DNAME="$name" "$@" -c -o "$name.o" saxpy.cu
}
hip plain --offload-arch=gfx90a --offload-arch=gfx942
hip zstd --offload-arch=gfx90a --offload-compress
ld.lld-19 -shared -s -o hip.so plain.o zstd.o
rm plain.o lz4.o zstd.o
