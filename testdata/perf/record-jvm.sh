#!/bin/sh
# Records the corpus's JVM with call stacks, for timing `loopscope report`.
#
#   record-jvm.sh CORPUS
#
# CORPUS/profiles gets jvm.data (200,000 samples or more), jvm-long.data (the same work ten
# times), jvm-dwarf.data (stack dumps), and the runtime that ran: the corpus's, with the libjvm
# that has its debug information.
set -eu
[ $# -eq 1 ] || { sed -n '2,8s/^# \{0,1\}//p' "$0"; exit 2; }
source=$(dirname "$(realpath "$0")")/Churn.java
corpus=$(realpath "$1")
mkdir -p "$corpus/profiles"
cd "$corpus/profiles"

if [ ! -d jre ]; then
  cp -a "$corpus"/root/usr/lib/jvm/java-17-openjdk-* jre
  cp --remove-destination "$corpus/real/libjvm" jre/lib/server/libjvm.so
  # The package's links to its settings are absolute.
  find jre -type l -lname '/etc/*' | while read -r link; do ln -sfn "$corpus/root$(readlink "$link")" "$link"; done
fi
jre/bin/java -m jdk.compiler/com.sun.tools.javac.Main -d . "$source"

# record FILE RUNS OPTION...
record() {
  file=$1 runs=$2
  shift 2
  perf record -q -N -m 4096 -e cpu-clock "$@" -o "$file" -- sh -c "for run in \$(seq $runs); do
    jre/bin/java -Xcomp -XX:+UseG1GC -XX:+PreserveFramePointer -cp . Churn >/dev/null; done"
  echo "$file: $(perf report -i "$file" --stats | awk '/SAMPLE events/ { print $3; exit }') samples"
}
record jvm.data 1 -F 25000 -g
record jvm-dwarf.data 1 -F 2000 --call-graph dwarf
record jvm-long.data 10 -F 25000 -g
