like: neoverse-v1
title: Arm Neoverse V2 (Grace, Graviton4)
aliases: [grace, graviton4]
ids: [arm-41-d4f]
sources:
  - LLVM 22's scheduling model neoverse-v2, as llvm-mca prints it
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 6
vector_bits: 128
cache_kib: [64, 1024, 116736]
operations:
  integer: {latency: 1, ports: i0 i1 i2 i3 m0 m1}
  shift: {latency: 1, ports: i0 i1 i2 i3 m0 m1}
  fdiv32: {latency: 10, ports: D1 D2, cycles: 2}
  fdiv32@128: {latency: 10, ports: D1 D2, cycles: 10}
  fdiv64: {latency: 15, ports: D1 D2, cycles: 8}
  fdiv64@128: {latency: 15, ports: D1 D2, cycles: 14}
  fsqrt32: {latency: 9, ports: D1 D2, cycles: 2}
  fsqrt32@128: {latency: 10, ports: D1 D2, cycles: 9}
  fsqrt64: {latency: 16, ports: D1 D2, cycles: 8}
  fsqrt64@128: {latency: 16, ports: D1 D2, cycles: 15}
