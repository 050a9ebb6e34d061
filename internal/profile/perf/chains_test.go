package perf

import (
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/regnum"
	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestChainsAreMendedOrMarked(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the workload is for x86-64")
	}
	r := &run{t: t, dir: perfDirectory(t), binaries: fixtureOptions(t).Binaries, tables: map[profile.ModuleID]*symtab.Table{}}
	testenv.Run(t, "cc", "-O2", "-fno-ipa-icf", "-o", filepath.Join(r.dir, "frames"), testenv.Fixture("perf", "frames.c"))
	shell(t, r.dir, "perf record -q -N --no-bpf-event -e cpu-clock:u -F 5000 -g -o perf.data ./frames")
	var err error
	if r.Profile, err = NewReader(profile.Options{Binaries: r.binaries}).Read(t.Context(), "", filepath.Join(r.dir, "perf.data")); err != nil {
		t.Fatal(err)
	}
	var got []string
	for stack := range strings.Lines(r.procedures()) {
		if strings.HasSuffix(stack, ";leaf;\n") { // the C library's frames may have no names
			got = append(got, regexp.MustCompile(`^((\?|_\w+);)*`).ReplaceAllString(strings.TrimSpace(stack), ""))
		}
	}
	slices.Sort(got)
	if diff := cmp.Diff([]string{"main;callers skipped;leaf;", "main;calls_once;leaf;", "unwind stopped;leaf;"}, slices.Compact(got)); diff != "" {
		t.Error(diff)
	}
}

func TestDumpsGiveRegistersAndStackSlots(t *testing.T) {
	var seen []profile.RawSample
	o := fixtureOptions(t)
	o.Binaries, o.Registers, o.Stages = ownBinaries{o.Binaries}, true, []profile.Stage{profiletest.Tap(&seen)}
	p, err := readBytes(t, fixture(t, "tasks-dwarf.data"), o)
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for _, s := range seen {
		stack := p.Stack(s.Node)
		if len(stack) < 2 || stack[0].Kind != profile.AtOffset || stack[1].Kind != profile.AtOffset || stack[0].Module != stack[1].Module {
			continue
		}
		// The frame holds the return address, a little above the stack pointer.
		returns := s.Registers.PC - uint64(stack[0].Offset) + uint64(stack[1].Offset) + 1
		at, _ := s.Registers.Get(regnum.AMD64_Rsp)
		for word, known := s.Registers.Load(at, 8); word != returns; word, known = s.Registers.Load(at, 8) {
			if at += 8; !known {
				t.Fatalf("%s: no slot has the return address", profiletest.Stack(p, s.Node))
			}
		}
		checked++
	}
	if checked < 10 {
		t.Errorf("only %d samples", checked)
	}
}
