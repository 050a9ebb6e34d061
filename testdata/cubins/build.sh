#!/bin/sh
# Builds the cubins that are missing, in /demo, and records what nvdisasm says of them. It needs no GPU.
#
# kernels-sm_{70,80,90,100}.cubin are nvcc 12.8's and the others 12.9's. kernels-sm_80.hpcstruct
# is hpcstruct's output without --gpucfg, and holds for that very build.
set -eu
cd "$(dirname "$0")"
build() {
	name=$1
	shift
	[ -e "$name.cubin" ] || nvcc -w -cubin "$@" -o "$name.cubin" "${name%%-*}.cu"
	nvdisasm -c -gi "$name.cubin" | gzip -9n >"listings/$name.lines.gz"
	nvdisasm -bbcfg -poff "$name.cubin" | gzip -9n >"listings/$name.graph.gz"
}
mkdir -p listings
for arch in sm_61 sm_70 sm_80 sm_90 sm_100; do
	build kernels-$arch -lineinfo -O3 -arch=$arch
done
for arch in sm_70 sm_80 sm_90 sm_120; do
	build flow-$arch -lineinfo -O3 -arch=$arch
done
for arch in sm_70 sm_90 sm_120; do
	build work-$arch -lineinfo -O3 -arch=$arch
done
build flow-rdc-sm_90 -lineinfo -O3 -rdc=true -arch=sm_90
build flow-G-sm_80 -G -arch=sm_80
build kernels-G-sm_100 -G -arch=sm_100
