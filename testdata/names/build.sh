#!/bin/sh
# Lists link names from names.cpp, each with the text that a peer makes of it.
set -eu
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT

g++ -std=c++17 -w -c names.cpp -o "$tmp/gcc.o"
clang++-19 -std=c++17 -w -c names.cpp -o "$tmp/clang.o"
nm -j "$tmp/gcc.o" "$tmp/clang.o" | grep '^_Z' | LC_ALL=C sort -u >"$tmp/links"
c++filt -i <"$tmp/links" | paste "$tmp/links" - >itanium.tsv

for target in x86_64 i686; do
  clang++-19 --target=$target-pc-windows-msvc -std=c++17 -w -c names.cpp -o "$tmp/msvc.obj"
  llvm-nm-19 --defined-only "$tmp/msvc.obj" | awk '$2 ~ /[Tt]/ && $3 ~ /^\?/ { print $3 }'
done | LC_ALL=C sort -u >"$tmp/links"
while read -r link; do
  printf '%s\t%s\n' "$link" "$(llvm-undname-19 --no-return-type --no-calling-convention \
    --no-access-specifier --no-member-type "$link" | sed -n 2p)"
done <"$tmp/links" >microsoft.tsv

for flags in "" "-C symbol-mangling-version=v0"; do
  # shellcheck disable=SC2086 # the flags are several words
  rustc --crate-type=lib --emit=obj $flags paths.rs -o "$tmp/rust.o"
  nm -j "$tmp/rust.o" | grep '^_[ZR]'
done | LC_ALL=C sort -u >"$tmp/links"
c++filt -i <"$tmp/links" | paste "$tmp/links" - >rust.tsv
