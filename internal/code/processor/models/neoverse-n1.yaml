title: Arm Neoverse N1 (Graviton2, Ampere Altra)
aliases: [graviton2]
ids: [arm-41-d0c]
sources:
  - LLVM 22's scheduling model neoverse-n1, as llvm-mca prints it
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 4
vector_bits: 128
datapath_bits: 128
accumulate: 2
cache_kib: [64, 1024, 32768]
operations:
  integer: {latency: 1, ports: i0 i1 m0}
  shift: {latency: 1, ports: i0 i1 m0}
  multiply: {latency: 2, ports: m0}
  divide32: {latency: 5, ports: D0, cycles: 5}
  divide64: {latency: 5, ports: D0, cycles: 5}
  branch: {latency: 0, ports: b0}
  load: {latency: 4, ports: L0 L1}
  vector-load: {latency: 5, ports: L0 L1}
  store: {latency: 4, ports: S0 S1}
  vector-store: {latency: 5, ports: S0}
  atomic: {latency: 13, ports: S0, cycles: 13}
  gather: {latency: 9, ports: v0 v1, cycles: 0.5}
  fadd: {latency: 2, ports: v0 v1}
  fmul: {latency: 3, ports: v0 v1}
  fma: {latency: 4, ports: v0 v1}
  vector-integer: {latency: 2, ports: v0 v1}
  vector-multiply: {latency: 4, ports: v0}
  shuffle: {latency: 2, ports: v0 v1}
  convert: {latency: 3, ports: v0}
  fdiv32: {latency: 10, ports: D1, cycles: 7}
  fdiv64: {latency: 15, ports: D1, cycles: 7}
  fsqrt32: {latency: 10, ports: D1, cycles: 7}
  fsqrt64: {latency: 17, ports: D1, cycles: 7}
