#!/bin/sh
# usage: build.sh LOOPSCOPE VERSION
# Has a release write the files that users keep, into the directory VERSION, with its own answers about them.
# Later releases must give the same answers, so a directory is never made again; each release adds its own.
set -eu
loopscope=$(realpath "$1") here=$(dirname "$(realpath "$0")")
out=$here/$2 data=$here/..
mkdir "$out" /tmp/stored
trap 'rm -r /tmp/stored' EXIT
cd /tmp/stored
cp -r "$data/heat/heat.m" "$data/heat/heat" "$data/report/before/app" "$data/symbols/live" "$data/symbols/shapes.map" .
cp "$data/report/before/app.data" perf.data.0
cp "$data/report/before/app.data" perf.data.1
cat >ticks <<'END'
v8-version,11,3,244,8,-node.38,0
code-creation,JS,13,1,0x1000,256,main /a.js:1:1,0x9000,*
code-creation,JS,13,1,0x2000,256,step /a.js:7:1,0x9100,~
tick,0x1010,1,0,0x0,0
tick,0x2010,2,0,0x0,0,0x1020
tick,0xdead,3,0,0x0,1
END

for shard in 0/2 1/2; do
  "$loopscope" report --shard $shard -o "$out/perf.parts" perf.data.0 perf.data.1
  "$loopscope" report --shard $shard -o "$out/hpcrun.parts" heat.m
  "$loopscope" report --shard $shard -o "$out/v8.parts" ticks
done
"$loopscope" struct -o "$out/heat.hpcstruct" heat
"$loopscope" symbolize --maps "$data/symbols/live.maps" -R /opt/zoo=. \
  --module shapes.exe@400000-405000 --symbols shapes.exe=shapes.map --prepare "$out/prepared"
chmod -R a+rX "$out"

cd "$out"
while read -r name query; do
  # shellcheck disable=SC2086 # a query is a list of arguments
  "$loopscope" $query --format csv >"$name.csv"
done <../queries
