#!/bin/sh
# Rebuilds the fixtures: each source by each of its compilers, at -O0 to -O3, and some other builds.
set -eu
cd "$(dirname "$0")"
build() { # NAME COMPILER SOURCE [FLAG...]
  name=$1
  shift
  for level in $levels; do
    "$@" -O$level -g -gz -fPIC -shared -nostdlib -Wl,-z,noseparate-code -Wl,-z,norelro,-z,max-page-size=4096 \
      -fdebug-prefix-map="$PWD"=. -o "$name-O$level.so"
  done
}
levels="0 1 2 3"
build c-gcc gcc loops.c
build c-clang clang-19 loops.c
build cpp-gcc g++ loops.cpp
build cpp-clang clang++-19 loops.cpp
build openmp-gcc gcc openmp.c -fopenmp
build openmp-clang clang-19 openmp.c -fopenmp
build fortran-gcc gfortran loops.f90 -fopenmp

levels=3
for processor in aarch64 powerpc64le riscv64; do
  build c-$processor $processor-linux-gnu-gcc loops.c
  build openmp-$processor $processor-linux-gnu-gcc openmp.c -fopenmp
done
build fortran-unrolled gfortran loops.f90 -fopenmp -march=x86-64-v3 -ffast-math -funroll-loops
levels=s
build openmp-gcc gcc openmp.c -fopenmp
build fortran-gcc gfortran loops.f90 -fopenmp
