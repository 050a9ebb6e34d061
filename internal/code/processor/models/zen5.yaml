title: AMD Zen 5 (EPYC 9005)
aliases: [znver5, turin]
ids: [AuthenticAMD-26-*]
sources:
  - chains and independent runs of each instruction, timed on an EPYC of family 26, model 2
  - estimates, for the caches, 32-bit division and the latency of vector loads
issue: 8
vector_bits: 512
datapath_bits: 512
cache_kib: [48, 1024, 32768]
operations:
  integer: {latency: 1, ports: a0 a1 a2 a3 a4 a5}
  shift: {latency: 1, ports: a0 a1 a2}
  multiply: {latency: 3, ports: a0 a1 a2}
  divide32: {latency: 10, ports: D0, cycles: 6}
  divide64: {latency: 10, ports: D0, cycles: 7}
  branch: {latency: 0, ports: a3 a4 a5}
  load: {latency: 4, ports: L0 L1 L2 L3}
  vector-load: {latency: 7, ports: L0 L1}
  store: {latency: 0, ports: S0 S1}
  vector-store: {latency: 9, ports: S0 S1}
  vector-store@512: {latency: 9, ports: S0 S1, cycles: 2}
  atomic: {latency: 20, ports: S0, cycles: 20}
  gather: {latency: 20, ports: f1 f2, cycles: 2.5}
  fadd: {latency: 2, ports: f2 f3}
  fmul: {latency: 3, ports: f0 f1}
  fma: {latency: 4, ports: f0 f1}
  vector-integer: {latency: 2, ports: f0 f1 f2 f3}
  vector-multiply: {latency: 3, ports: f0 f3}
  shuffle: {latency: 2, ports: f0 f1 f2 f3}
  convert: {latency: 3, ports: f2 f3}
  fdiv32: {latency: 10, ports: D1, cycles: 2.5}
  fdiv64: {latency: 13, ports: D1, cycles: 4}
  fsqrt32: {latency: 14, ports: D1, cycles: 4.5}
  fsqrt64: {latency: 20, ports: D1, cycles: 7.5}
