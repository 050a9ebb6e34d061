#!/bin/sh
# Rebuilds the program and records it again with two threads, on x86-64 Linux: twice, to stand for
# two ranks, and once as another build. It works in /tmp/demo, so that the recordings name no other directory.
set -eu
here=$(dirname "$(realpath "$0")")
mkdir /tmp/demo
trap 'rm -r /tmp/demo' EXIT
cd /tmp/demo
cp "$here/tide.cpp" .

cxx="g++ -g -gz -fopenmp -fno-math-errno -fno-optimize-sibling-calls -Wl,--build-id tide.cpp"
$cxx -O3 -o tide
$cxx -O1 -DBASE -o tide-base

# Stack dumps can reach the environment, so it has nothing else.
record="env -i OMP_NUM_THREADS=2 GOMP_SPINCOUNT=10000 $(command -v perf) record -q -N -z --no-bpf-event --buildid-mmap
  --call-graph dwarf,2048 -e cpu-clock/period=500000/u -e page-faults/period=20/u"
$record -o rank0.data -- ./tide 1
$record -o rank1.data -- ./tide 2
$record -o base.data -- ./tide-base 1
chmod 644 ./*.data
cp tide tide-base ./*.data "$here"
