like: skylake
title: Intel Ice Lake
aliases: [icelake-server]
ids: [GenuineIntel-6-106, GenuineIntel-6-108]
sources:
  - LLVM 22's scheduling model icelake-server, as llvm-mca prints it
  - OSACA's machine file icx, for the width and the second 512-bit unit
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 5
cache_kib: [48, 1280, 61440]
operations:
  divide32: {latency: 12, ports: D0, cycles: 6}
  divide64: {latency: 14, ports: D0, cycles: 4}
  store: {latency: 0, ports: S0 S1}
  vector-store: {latency: 5, ports: S0 S1}
  vector-store@512: {latency: 5, ports: S0 S1, cycles: 2}
  shuffle: {latency: 1, ports: p1 p5}
  shuffle@512: {latency: 1, ports: p5}
