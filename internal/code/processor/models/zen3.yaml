like: zen2
title: AMD Zen 3 (EPYC 7003)
aliases: [znver3, milan]
ids: [AuthenticAMD-25-0, AuthenticAMD-25-1, AuthenticAMD-25-8, AuthenticAMD-25-33, AuthenticAMD-25-80]
sources:
  - LLVM 22's scheduling model znver3, as llvm-mca prints it
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 6
cache_kib: [32, 512, 32768]
operations:
  divide32: {latency: 10, ports: D0, cycles: 6}
  divide64: {latency: 10, ports: D0, cycles: 7}
  branch: {latency: 0, ports: a0 b0}
  load: {latency: 4, ports: L0 L1 L2}
  store: {latency: 0, ports: S0 S1}
  atomic: {latency: 8, ports: S0, cycles: 8}
  fma: {latency: 4, ports: f0 f1}
  vector-multiply: {latency: 3, ports: f0 f3}
  convert: {latency: 3, ports: f2 f3}
