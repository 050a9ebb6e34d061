package perf

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// The fixture's C library is not here, so its stacks stop on reaching that.
func TestUnwindingARealFile(t *testing.T) {
	o := fixtureOptions(t)
	o.Binaries = ownBinaries{o.Binaries}
	p, err := readBytes(t, fixture(t, "tasks-dwarf.data"), o)
	if err != nil {
		t.Fatal(err)
	}
	r := &run{Profile: p, t: t, binaries: o.Binaries, tables: map[profile.ModuleID]*symtab.Table{}}
	r.wantCalls(`unwind stopped;\?;main;realigned;spin;`, "main;in_library;work;in_a;", "main;in_library;work;in_b;", "worker;(descend;){6}spin;")
}

type ownBinaries struct{ profile.Binaries }

func (b ownBinaries) Object(m profile.Module) (*objfile.File, error) {
	if !ownCode.MatchString(filepath.Base(m.Path)) {
		return nil, fmt.Errorf("%s is not here", m.Path)
	}
	return b.Binaries.Object(m)
}

// A dump is one sample of testdata/perf/dumps.c.
type dump struct {
	regs, truth perfdata.Words
	stack       []byte
}

const dumpFP, dumpLink, dumpSP, dumpPC = 29, 30, 31, 32

func (d dump) load(addr uint64) uint64 {
	if offset := addr - d.regs.At(dumpSP); offset < uint64(len(d.stack)) {
		return perfdata.Words(d.stack[offset:]).At(0)
	}
	return 0
}

// kernelChain follows frame pointers as the kernel does.
func (d dump) kernelChain(arch string) []byte {
	entries := []uint64{perfdata.MarkerUser, d.regs.At(dumpPC)}
	frame, slot := d.regs.At(dumpFP), uint64(8)
	if arch == "ppc64le" {
		entries, frame, slot = append(entries, d.regs.At(dumpLink)), d.load(d.regs.At(dumpSP)), 16
	}
	for ; d.load(frame+slot) != 0; frame = d.load(frame) {
		entries = append(entries, d.load(frame+slot))
	}
	return chain(entries...)
}

// The truth is libgcc's unwinder, run in the signal handler that took the sample.
func TestOtherProcessorsAgreeWithLibgcc(t *testing.T) {
	const allRegisters, linkRegister = 1<<33 - 1, 1 << dumpLink
	for _, c := range []struct {
		arch, triple, flag string
		attr               perfdata.Attr
	}{
		{"aarch64", "aarch64", "-mbranch-protection=standard", perfdata.Attr{SampleType: perfdata.HasUserRegs | perfdata.HasUserStack, UserRegs: allRegisters}},
		{"aarch64", "aarch64", "-fomit-frame-pointer", perfdata.Attr{SampleType: perfdata.HasUserRegs | perfdata.HasUserStack, UserRegs: allRegisters}},
		{"aarch64", "aarch64", "-fno-omit-frame-pointer", perfdata.Attr{SampleType: perfdata.HasCallchain | perfdata.HasUserRegs, UserRegs: linkRegister}},
		{"ppc64le", "powerpc64le", "-fasynchronous-unwind-tables", perfdata.Attr{SampleType: perfdata.HasCallchain}},
	} {
		t.Run(c.arch+c.flag, func(t *testing.T) {
			testenv.Need(t, "qemu-"+c.arch)
			path := filepath.Join(t.TempDir(), "dumps")
			testenv.Run(t, c.triple+"-linux-gnu-gcc", "-O2", "-static", c.flag, "-o", path, testenv.Fixture("perf", "dumps.c"))
			o := fixtureOptions(t)
			file, err := o.Binaries.Object(profile.Module{Path: path})
			if err != nil {
				t.Fatal(err)
			}
			base, _ := file.AddrOfOffset(0)
			w := newWriter(c.attr).feature(perfdata.FeatureArch, c.arch).mmap(1, 1, base, 1<<20, 0, path)
			want := stacks{}
			for in := perfdata.Fields([]byte(testenv.Run(t, "qemu-"+c.arch, path))); in.Len() > 0; {
				d := dump{regs: perfdata.ReadWords(&in, dumpPC+1, 1), stack: in.Bytes(in.U64()), truth: perfdata.ReadWords(&in, in.U64(), 1)}
				if c.attr.Has(perfdata.HasUserStack) {
					w.sample(2, 1, d.regs.At(dumpPC), perfdata.ABI64, []byte(d.regs), len(d.stack), d.stack, len(d.stack))
				} else {
					w.sample(2, 1, d.regs.At(dumpPC), d.kernelChain(c.arch), perfdata.ABI64, d.regs.At(dumpLink))
				}
				var frames []string
				for i := range d.truth.Len() {
					frames = slices.Insert(frames, 0, fmt.Sprintf("dumps+%#x", d.truth.At(i)-base-uint64(min(i, 1))))
				}
				want[strings.Join(frames, ";")]++
			}
			r := &run{Profile: w.read(t, o), t: t, binaries: o.Binaries, tables: map[profile.ModuleID]*symtab.Table{}}
			if len(r.Samples) < 10 {
				t.Fatalf("only %d different stacks", len(r.Samples))
			}
			for stack := range strings.Lines(r.procedures()) {
				if !possibleStack.MatchString(stack) {
					t.Errorf("no such calls: %s", stack)
				}
			}
			if c.arch != "ppc64le" { // there libgcc does not get past the emulator's signal frame
				profiletest.WantStacks(t, r.Profile, want)
			}
		})
	}
}

var possibleStack = regexp.MustCompile(`start_call_main;main;((descend;){1,2}(sometimes_calls;(leaf;)?)?)?\n`)
