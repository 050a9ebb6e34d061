#!/bin/sh
# Rebuilds heat from heat.c with gcc 12, as if in /demo.
#
# The other files here were made from this very binary, placed at /demo/heat, by HPCToolkit:
# heat.m by hpcrun, heat.hpcstruct by hpcstruct, and hpcprof-costs.txt (inclusive seconds, 0.02
# and over) from hpcprof's database. hpcprof-values.txt is what databasetest/dump prints of the
# database from "hpcprof --foreign -S heat.hpcstruct heat.m". They hold for no other build, so make them again with it.
set -eu
cd "$(dirname "$0")"
gcc-12 -O3 -g -fopenmp -fno-omit-frame-pointer -fdebug-prefix-map="$PWD"=/demo -o heat heat.c -lm
