like: neoverse-n1
title: Arm Neoverse N2 (Cobalt 100, Yitian 710)
aliases: [cobalt-100]
ids: [arm-41-d49, arm-6d-d49]
sources:
  - LLVM 22's scheduling model neoverse-n2, as llvm-mca prints it
  - N1's, for the divider's rate
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 5
operations:
  integer: {latency: 1, ports: i0 i1 m0 m1}
  shift: {latency: 1, ports: i0 i1 m0 m1}
  multiply: {latency: 2, ports: m0 m1}
  branch: {latency: 0, ports: b0 b1}
  load: {latency: 4, ports: L0 L1 L2}
  vector-load: {latency: 6, ports: L0 L1 L2}
  vector-store: {latency: 6, ports: S0 S1}
