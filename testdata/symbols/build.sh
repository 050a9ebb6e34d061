#!/bin/sh
# Builds the symbol fixtures: one program as Mach-O and PE with their listings,
# and a Linux program with a record of one of its runs.
set -eu
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
cxx="clang++-19 -O1 -fno-exceptions -fno-rtti -ffunction-sections -ffile-prefix-map=$PWD=. -c shapes.cpp"

for arch in arm64 x86_64; do
  $cxx -g --target=$arch-apple-macos11 -o "$tmp/$arch.o"
  ld64.lld-19 -arch $arch -platform_version macos 11.0 11.0 -oso_prefix "$tmp" -o "$tmp/$arch" "$tmp/$arch.o"
done
llvm-lipo-19 -create "$tmp/arm64" "$tmp/x86_64" -output shapes.fat
llvm-nm-19 -n "$tmp/x86_64" >shapes.macos.nm
llvm-strip-19 -x "$tmp/x86_64" -o shapes.stripped
dsymutil-19 --oso-prepend-path="$tmp" "$tmp/x86_64" -o "$tmp/dSYM"
mkdir -p shapes.dSYM/Contents/Resources/DWARF
cp "$tmp/dSYM/Contents/Resources/DWARF/x86_64" shapes.dSYM/Contents/Resources/DWARF/shapes

$cxx --target=x86_64-pc-windows-msvc -o "$tmp/shapes.obj"
(cd "$tmp" && lld-link-19 /Brepro /map /opt:icf /nodefaultlib /entry:main /out:shapes.exe shapes.obj)
cp "$tmp/shapes.exe" "$tmp/shapes.map" .
(cd "$tmp" && lld-link-19 /Brepro /debug:symtab /opt:icf /nodefaultlib /entry:main /out:coff.exe shapes.obj)
cp "$tmp/coff.exe" shapes-coff.exe

# lld, since its addresses differ from its file offsets.
clang++-19 -O1 -g -fuse-ld=lld -Wl,--build-id -ffile-prefix-map="$PWD"=/src live.cpp -o live
nm -S live >live.nm
readelf -eW live >live.readelf
./live "$tmp/maps" >live.addresses
grep -F "$PWD/live" "$tmp/maps" | sed "s|$PWD|/opt/zoo|" >live.maps
