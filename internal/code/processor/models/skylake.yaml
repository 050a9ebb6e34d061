title: Intel Skylake and Cascade Lake
aliases: [skylake-avx512, cascadelake, cooperlake]
ids: [GenuineIntel-6-85]
sources:
  - LLVM 22's scheduling model skylake-avx512, as llvm-mca prints it
  - of its 6 micro-operations a cycle, 4 are fused ones
  - estimates, for the caches, gathers, atomics, integer division and loads of stored data
issue: 4
vector_bits: 512
datapath_bits: 512
cache_kib: [32, 1024, 39424]
operations:
  integer: {latency: 1, ports: p0 p1 p5 p6}
  shift: {latency: 1, ports: p0 p6}
  multiply: {latency: 3, ports: p1}
  divide32: {latency: 23, ports: D0, cycles: 6}
  divide64: {latency: 32, ports: D0, cycles: 8}
  branch: {latency: 0, ports: p0 p6}
  load: {latency: 5, ports: L0 L1}
  vector-load: {latency: 6, ports: L0 L1}
  store: {latency: 4, ports: S0}
  vector-store: {latency: 5, ports: S0}
  atomic: {latency: 18, ports: S0, cycles: 18}
  gather: {latency: 20, ports: p5, cycles: 0.25}
  fadd: {latency: 4, ports: p0 p1}
  fadd@512: {latency: 4, ports: p0 p5}
  fmul: {latency: 4, ports: p0 p1}
  fmul@512: {latency: 4, ports: p0 p5}
  fma: {latency: 4, ports: p0 p1}
  fma@512: {latency: 4, ports: p0 p5}
  vector-integer: {latency: 1, ports: p0 p1 p5}
  vector-integer@512: {latency: 1, ports: p0 p5}
  vector-multiply: {latency: 5, ports: p0 p1}
  shuffle: {latency: 1, ports: p5}
  convert: {latency: 4, ports: p0 p1}
  convert@512: {latency: 4, ports: p0 p5}
  fdiv32: {latency: 11, ports: D0, cycles: 3}
  fdiv32@256: {latency: 11, ports: D0, cycles: 5}
  fdiv32@512: {latency: 18, ports: D0, cycles: 10}
  fdiv64: {latency: 14, ports: D0, cycles: 4}
  fdiv64@256: {latency: 14, ports: D0, cycles: 8}
  fdiv64@512: {latency: 23, ports: D0, cycles: 16}
  fsqrt32: {latency: 12, ports: D0, cycles: 3}
  fsqrt32@256: {latency: 12, ports: D0, cycles: 6}
  fsqrt32@512: {latency: 20, ports: D0, cycles: 12}
  fsqrt64: {latency: 18, ports: D0, cycles: 6}
  fsqrt64@256: {latency: 18, ports: D0, cycles: 12}
  fsqrt64@512: {latency: 32, ports: D0, cycles: 24}
