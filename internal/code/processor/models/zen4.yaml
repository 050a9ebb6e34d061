like: zen3
title: AMD Zen 4 (EPYC 9004)
aliases: [znver4, genoa, bergamo]
ids: [AuthenticAMD-25-16, AuthenticAMD-25-17, AuthenticAMD-25-24, AuthenticAMD-25-97, AuthenticAMD-25-144, AuthenticAMD-25-160]
sources:
  - LLVM 22's scheduling model znver4, as llvm-mca prints it
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
vector_bits: 512
cache_kib: [32, 1024, 32768]
operations:
  fsqrt32: {latency: 15, ports: D1, cycles: 5}
  fsqrt64: {latency: 21, ports: D1, cycles: 9}
