like: neoverse-n2
title: Arm Neoverse V1 (Graviton3)
aliases: [graviton3]
ids: [arm-41-d40]
sources:
  - LLVM 22's scheduling model neoverse-v1, as llvm-mca prints it
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 8
vector_bits: 256
operations:
  gather: {latency: 9, ports: v0 v1 v2 v3, cycles: 0.5}
  fadd: {latency: 2, ports: v0 v1 v2 v3}
  fmul: {latency: 3, ports: v0 v1 v2 v3}
  fma: {latency: 4, ports: v0 v1 v2 v3}
  vector-integer: {latency: 2, ports: v0 v1 v2 v3}
  vector-multiply: {latency: 4, ports: v0 v2}
  shuffle: {latency: 2, ports: v0 v1 v2 v3}
  convert: {latency: 3, ports: v0 v2}
  fdiv32: {latency: 10, ports: D1 D2, cycles: 7}
  fdiv64: {latency: 15, ports: D1 D2, cycles: 7}
  fsqrt32: {latency: 10, ports: D1 D2, cycles: 7}
  fsqrt64: {latency: 16, ports: D1 D2, cycles: 7}
