#!/bin/sh
# Rebuilds the fixtures: each source by each of its compilers, at -O0 to -O3.
set -eu
cd "$(dirname "$0")"
build() { # NAME COMPILER SOURCE [FLAG...]
  name=$1
  shift
  for level in 0 1 2 3; do
    "$@" -O$level -g -gz -fPIC -shared -nostdlib -Wl,-z,noseparate-code -Wl,-z,norelro \
      -fdebug-prefix-map="$PWD"=. -o "$name-O$level.so"
  done
}
build c-gcc gcc loops.c
build c-clang clang-19 loops.c
build cpp-gcc g++ loops.cpp
build cpp-clang clang++-19 loops.cpp
build openmp-gcc gcc openmp.c -fopenmp
build openmp-clang clang-19 openmp.c -fopenmp
build fortran-gcc gfortran loops.f90 -fopenmp
