like: icelake
title: Intel Sapphire, Emerald and Granite Rapids
aliases: [emeraldrapids, graniterapids]
ids: [GenuineIntel-6-143, GenuineIntel-6-207, GenuineIntel-6-173, GenuineIntel-6-174]
sources:
  - LLVM 22's scheduling model sapphirerapids, as llvm-mca prints it
  - OSACA's machine file spr, for the adder and the divider
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 6
cache_kib: [48, 2048, 107520]
operations:
  integer: {latency: 1, ports: p0 p1 p5 p6 p10}
  load: {latency: 5, ports: L0 L1 L2}
  vector-load: {latency: 7, ports: L0 L1 L2}
  vector-load@512: {latency: 8, ports: L0 L1}
  fadd: {latency: 2, ports: p1 p5}
  fadd@512: {latency: 3, ports: p0 p5}
