#!/bin/sh
# Rebuilds the programs and records them again, on x86-64 Linux. It works in /tmp/demo, so that
# the recordings name no other directory.
set -eu
here=$(dirname "$(realpath "$0")")
mkdir /tmp/demo
trap 'rm -r /tmp/demo' EXIT
cd /tmp/demo
cp "$here"/*.c .

cc="gcc -O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -Wl,--build-id"
$cc tasks.c -o tasks -pthread -ldl
$cc plugin.c -o liba.so -shared -fPIC -DNAME=in_a -DSTEP=3
$cc plugin.c -o libb.so -shared -fPIC -DNAME=in_b -DSTEP=5
$cc kernel.c -o vmlinux -static -nostdlib -fno-pic -mcmodel=kernel -Wl,-e,_text,-N,-Ttext=0xffffffff81000000,--no-warn-rwx-segments
$cc module.c -c -fno-pic -mcmodel=kernel
ld -r --build-id module.o -o my-net.ko

# Stack dumps can reach the environment, so it is empty.
record="env -i $(command -v perf) record -q -N --no-bpf-event -e cpu-clock:u -F 1000"
$record -g -o tasks.data -- ./tasks 10 ./liba.so ./libb.so
$record -z --buildid-mmap --call-graph dwarf,2048 -o tasks-dwarf.data -- ./tasks 10 ./liba.so ./libb.so
chmod 644 ./*.data
cp tasks liba.so libb.so vmlinux my-net.ko tasks.data tasks-dwarf.data "$here"
