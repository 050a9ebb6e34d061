package perf

import (
	"encoding/hex"
	"fmt"
	"path/filepath"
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

const (
	bootText   = 0xffffffff9a000000 // where the recorded kernel was
	bootModule = 0xffffffffc0500000
)

// The list is of another boot, and out of order.
const otherBoot = `ffffffffc0200000 t net_open	[my_net]
ffffffffc0200100 t net_poll	[my_net]
ffffffffc0200200 t net_close	[my_net]
ffffffff81000100 T schedule
ffffffff81000000 T _text
ffffffff81000200 T do_syscall
ffffffff81000300 T _etext
`

func kernelMappings(w *writer) *writer {
	return w.mmap(0, -1, bootText, 0x300, bootText, "[kernel.kallsyms]_text").
		mmap(0, -1, bootModule, 0x1000, 0, "/lib/modules/6.1/my-net.ko.xz").
		mmap(1, 1, 0x1000, 0x1000, 0, "/a")
}

func kernelWriter() *writer {
	return kernelMappings(newWriter(perfdata.Attr{SampleType: perfdata.HasCallchain})).
		add(perfdata.RecordKsymbol, 0, uint64(bootModule+0x8000), uint32(0x10), uint32(1), "bpf_prog_1", 0, 1).
		sample(2, 1, bootText+0x100, chain(perfdata.MarkerKernel, bootText+0x100, bootText+0x300, perfdata.MarkerUser, 0x1010, 0x1021)).
		sample(2, 1, bootModule+0x110, chain(perfdata.MarkerKernel, bootModule+0x110)).
		sample(2, 1, bootModule+0x8004, chain()).
		sample(2, 1, bootModule+0x200000, chain())
}

func TestKallsymsOfAnotherBoot(t *testing.T) {
	dir := t.TempDir()
	want := stacks{
		"a+0x20;a+0x10;[kernel.kallsyms]:do_syscall;[kernel.kallsyms]:schedule": 1,
		"[my_net]:net_poll": 1, "bpf_prog_1:bpf_prog_1": 1, "<no mapping>": 1,
	}
	path := writeFile(t, filepath.Join(dir, profile.KernelPath, "ab", "kallsyms"), otherBoot)
	profiletest.WantStacks(t, kernelWriter().read(t, profile.Options{Kallsyms: path}), want)

	cached := kernelWriter().add(perfdata.RecordBuildID, uint16(perfdata.ModeKernel)|perfdata.MiscBuildIDSize, int32(-1), [24]byte{0: 0xab, perfdata.MaxBuildID: 1}, "/boot/vmlinux")
	profiletest.WantStacks(t, cached.read(t, profile.Options{BuildIDDir: dir}), want)

	for message, list := range map[string]string{"no symbol \"_text\"": "ffffffff81000100 T schedule\n", "kallsyms": "0000000000000000 T _text\n0000000000000000 T schedule\n"} {
		_, err := readBytes(t, kernelWriter().data, profile.Options{Kallsyms: writeFile(t, path, list)})
		profiletest.WantError(t, err, message)
	}
}

func TestAnotherKernelGetsNoNames(t *testing.T) {
	p := kernelWriter().feature(perfdata.FeatureOSRelease, "0.1").read(t, profile.Options{})
	profiletest.WantStacks(t, p, stacks{
		"a+0x20;a+0x10;[kernel.kallsyms]:<no symbol>;[kernel.kallsyms]:<no symbol>": 1,
		"[my_net]:<no symbol>": 1, "bpf_prog_1:bpf_prog_1": 1, "<no mapping>": 1,
	})
	profiletest.WantWarning(t, p, "give --kallsyms")
}

func TestVmlinuxGivesLinkTimeAddresses(t *testing.T) {
	o := profile.Options{Vmlinux: testenv.Fixture("perf", "vmlinux")}
	w := kernelMappings(newWriter(perfdata.Attr{})).sample(2, 1, bootText+4)
	p := w.read(t, o)
	profiletest.WantStacks(t, p, stacks{"[kernel.kallsyms]@0xffffffff81000004": 1})
	profiletest.WantWarning(t, p, "")

	w.add(perfdata.RecordBuildID, uint16(perfdata.ModeKernel), int32(-1), [24]byte{0xab}, profile.KernelPath)
	_, err := readBytes(t, w.data, o)
	profiletest.WantError(t, err, "is not the recorded kernel")
}

func TestModulesArePlacedInTheirFiles(t *testing.T) {
	o := fixtureOptions(t)
	o.Kallsyms = writeFile(t, filepath.Join(t.TempDir(), "kallsyms"), otherBoot)
	file, err := objfile.Open(testenv.Fixture("perf", "my-net.ko"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	var id [24]byte
	if _, err := hex.Decode(id[:], []byte(file.BuildID)); err != nil {
		t.Fatal(err)
	}
	table := symtab.FromELF(file)
	poll, _ := table.Lookup(file.Section(".text").Addr)
	located := fmt.Sprintf("[my_net]@%#x", table.Entry(poll).Start+0x10)
	for want, id := range map[string][24]byte{located: id, "[my_net]:net_poll": {0xab}} {
		const path = "/lib/modules/6.1/my-net.ko"
		w := kernelMappings(newWriter(perfdata.Attr{})).mmap(0, -1, bootModule, 0x1000, 0, path).add(perfdata.RecordBuildID, uint16(perfdata.ModeKernel), int32(-1), id, path).
			sample(2, 1, bootModule+0x110).sample(2, 1, bootModule+0x210)
		profiletest.WantStacks(t, w.read(t, o), stacks{want: 1, "[my_net]:net_close": 1})
	}
}

func TestAChainPastTheUsualLimitIsWhole(t *testing.T) {
	for depth, stopped := range map[int]bool{perfdata.DefaultMaxStack - 1: false, perfdata.DefaultMaxStack: true, 2 * perfdata.DefaultMaxStack: false} {
		entries := append([]uint64{perfdata.MarkerUser}, slices.Repeat([]uint64{0x1010}, depth)...)
		p := kernelMappings(newWriter(perfdata.Attr{SampleType: perfdata.HasCallchain})).sample(2, 1, 0x1010, chain(entries...)).read(t, profile.Options{})
		if got := strings.HasPrefix(profiletest.Stack(p, p.Samples[0].Node), "<unwind stopped>"); got != stopped {
			t.Errorf("%d frames: stopped is %v", depth, got)
		}
	}
}

func TestExecveStillBelongsToTheOldProgram(t *testing.T) {
	w := kernelMappings(newWriter(perfdata.Attr{SampleType: perfdata.HasCallchain})).comm(5, 1, "next", perfdata.MiscCommExec).
		sample(6, 1, bootText+0x100, chain(perfdata.MarkerKernel, bootText+0x100, perfdata.MarkerUser, 0x1010))
	profiletest.WantStacks(t, w.read(t, profile.Options{}), stacks{"a+0x10;[kernel.kallsyms]:<no symbol>": 1})
}

func deferredWriter() *writer {
	w := kernelMappings(newWriter(perfdata.Attr{SampleType: perfdata.HasCallchain}))
	sample := func(cookie uint64) {
		w.sample(2, 1, bootText, chain(perfdata.MarkerKernel, bootText, perfdata.MarkerDeferred, cookie))
	}
	userPart := func(cookie int, pc uint64) {
		w.add(perfdata.RecordDeferred, 0, cookie, chain(pc, 0x1021), int32(1), int32(1), 3)
	}
	sample(7)
	sample(7)
	userPart(7, 0x1007)
	userPart(8, 0x1008)
	sample(8)
	sample(9)
	return w
}

func TestDeferredChainsJoinTheirSamples(t *testing.T) {
	const kernel = ";[kernel.kallsyms]:<no symbol>"
	profiletest.WantStacks(t, deferredWriter().read(t, profile.Options{}), stacks{
		"a+0x20;a+0x7" + kernel: 2, "a+0x20;a+0x8" + kernel: 1, "<unwind stopped>" + kernel: 1,
	})
}
