#!/bin/sh
# Rebuilds the cubins with nvcc 12.8, which needs no GPU. They were built in /demo, and tests
# expect that directory in source paths. kernels-sm_80.hpcstruct is hpcstruct's output without
# --gpucfg.
set -eu
cd "$(dirname "$0")"
for arch in sm_70 sm_80 sm_90 sm_100; do
	nvcc -cubin -lineinfo -O3 -arch=$arch -o kernels-$arch.cubin kernels.cu
done
