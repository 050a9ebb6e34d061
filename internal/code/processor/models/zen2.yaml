title: AMD Zen 2 (EPYC 7002)
aliases: [znver2, rome]
ids: [AuthenticAMD-23-49, AuthenticAMD-23-96, AuthenticAMD-23-113]
sources:
  - LLVM 22's scheduling model znver2, as llvm-mca prints it
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 5
vector_bits: 256
datapath_bits: 256
cache_kib: [32, 512, 16384]
operations:
  integer: {latency: 1, ports: a0 a1 a2 a3}
  shift: {latency: 1, ports: a1 a2}
  multiply: {latency: 3, ports: a1}
  divide32: {latency: 14, ports: D0, cycles: 14}
  divide64: {latency: 14, ports: D0, cycles: 14}
  branch: {latency: 0, ports: a0 a3}
  load: {latency: 4, ports: L0 L1}
  vector-load: {latency: 7, ports: L0 L1}
  store: {latency: 0, ports: S0}
  vector-store: {latency: 8, ports: S0}
  atomic: {latency: 17, ports: S0, cycles: 17}
  gather: {latency: 20, ports: f1 f2, cycles: 2}
  fadd: {latency: 3, ports: f2 f3}
  fmul: {latency: 3, ports: f0 f1}
  fma: {latency: 5, ports: f0 f1}
  vector-integer: {latency: 1, ports: f0 f1 f2 f3}
  vector-multiply: {latency: 3, ports: f0}
  shuffle: {latency: 1, ports: f1 f2}
  convert: {latency: 3, ports: f3}
  fdiv32: {latency: 10, ports: D1, cycles: 3}
  fdiv64: {latency: 13, ports: D1, cycles: 5}
  fsqrt32: {latency: 14, ports: D1, cycles: 5}
  fsqrt64: {latency: 20, ports: D1, cycles: 9}
