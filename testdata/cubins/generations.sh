#!/bin/sh
# Holds loopscope against nvdisasm for every generation that the nvcc on the PATH builds, with
# -lineinfo, -G and -rdc. Run it before adding a generation to internal/code/isa/sass.
set -eu
cd "$(dirname "$0")"
dir=$(mktemp -d)
trap 'rm -r "$dir"' EXIT
for arch in ${*:-$(nvcc --list-gpu-code)}; do
	[ "${arch#sm_}" -ge 70 ] || continue
	nvcc -w -cubin -arch="$arch" -lineinfo -o "$dir/lineinfo-$arch.cubin" flow.cu
	nvcc -w -cubin -arch="$arch" -lineinfo -rdc=true -o "$dir/rdc-$arch.cubin" flow.cu
	nvcc -w -cubin -arch="$arch" -G -o "$dir/G-$arch.cubin" flow.cu
done
LOOPSCOPE_TEST_CUBINS=$dir go test -count=1 -timeout 0 -v -run Nvdisasm ../../internal/binary/cubin ../../banal
