package perf

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zstd"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

type stacks = map[string]float64

// Samples stand before the mappings that they need, as when another processor's buffer is written first.
func TestMappingsAreReplayedInTimeOrder(t *testing.T) {
	w := newWriter(perfdata.Attr{}).
		sample(5, 1, 0x1010).sample(15, 1, 0x1011).sample(35, 1, 0x1012).sample(35, 1, 0x2013).
		sample(25, 2, 0x1020).sample(45, 2, 0x1021).sample(55, 2, 0x1022).sample(55, 2, 0x5023).sample(75, 2, 0x1024).
		fork(70, 2, 2, 1). // the number is used again
		mmap(51, 2, 0x5000, 0x1000, 0x3000, "/bin/next").comm(50, 2, "next", perfdata.MiscCommExec).
		mmap(30, 1, 0x1000, 0x1000, 0, "/lib/b.so").
		fork(20, 2, 2, 1).fork(21, 1, 7, 1).
		mmap(10, 1, 0x1000, 0x2000, 0, "/lib/a.so").comm(1, 1, "first", perfdata.MiscCommExec)
	p := w.read(t, profile.Options{})
	profiletest.WantStacks(t, p, stacks{
		"<no mapping>": 2, "a.so+0x11": 1, "b.so+0x12": 1, "a.so+0x1013": 1,
		"a.so+0x20": 1, "a.so+0x21": 1, "next+0x3023": 1, "b.so+0x24": 1,
	})
	want := []profile.Context{{Comm: "first", PID: 1, TID: 1}, {Comm: "first", PID: 2, TID: 2}, {Comm: "next", PID: 2, TID: 2}, {Comm: "first", PID: 1, TID: 7}}
	for i := range want {
		want[i].Rank = profile.Unknown
	}
	if diff := cmp.Diff(want, p.Contexts); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyReturnAddressesAreMovedBack(t *testing.T) {
	w := newWriter(perfdata.Attr{SampleType: perfdata.HasCallchain, MaxStack: 4}).mmap(1, 1, 0x1000, 0x1000, 0, "/a").
		sample(2, 1, 0x1010, chain(perfdata.MarkerUser, 0x1010, 0x1020, 0x2000)).
		sample(2, 1, 0x1030, chain(perfdata.MarkerUser, 0x1034, 0x1020)). // a precise event: the chain starts where it skidded to
		sample(2, 1, 0x1040, chain(perfdata.MarkerUser, 0x1040, 0x1041, 0x1041, 0x1041)).
		sample(2, 1, 0x1050, chain())
	profiletest.WantStacks(t, w.read(t, profile.Options{}), stacks{
		"a+0xfff;a+0x1f;a+0x10": 1, "a+0x1f;a+0x30": 1, "<unwind stopped>;a+0x40;a+0x40;a+0x40;a+0x40": 1, "a+0x50": 1,
	})
}

func TestBranchRecordsGiveCallers(t *testing.T) {
	w := newWriter(perfdata.Attr{SampleType: perfdata.HasCallchain | perfdata.HasRaw | perfdata.HasBranches, BranchType: perfdata.BranchCallStack | perfdata.BranchHWIndex}).
		mmap(1, 1, 0x1000, 0x1000, 0, "/a").
		sample(2, 1, 0x1110, chain(perfdata.MarkerUser, 0x1110, 0xbad), uint32(4), uint32(0), 2, 0, 0x1220, 0x1100, 0, 0x1330, 0x1200, 0)
	profiletest.WantStacks(t, w.read(t, profile.Options{}), stacks{"a+0x330;a+0x220;a+0x110": 1})
}

func TestGroupMembersGetWhatTheyCounted(t *testing.T) {
	leader := perfdata.Attr{SampleType: basicFields | perfdata.HasRead, ReadFormat: perfdata.ReadGroup | perfdata.ReadID | perfdata.ReadTimeEnabled | perfdata.ReadLost}
	member := leader
	member.Config = 1
	w := newWriter(leader, 10).add(perfdata.RecordAttr, 0, packAttr(member), 11).mmap(1, 1, 0x1000, 0x1000, 0, "/a").
		sample(2, 1, 0x1010, 2, 0, 100, 10, 0, 40, 11, 0).
		sample(3, 1, 0x1020, 2, 0, 250, 10, 0, 40, 11, 0)
	p := w.read(t, profile.Options{})
	profiletest.WantStacks(t, p, stacks{"a+0x10": 100, "a+0x20": 150})
	if count, value := p.Total(1); count != 1 || value != 40 || p.Events[1].Name != "instructions" {
		t.Errorf("%s: %d samples of %v", p.Events[1].Name, count, value)
	}
}

func TestBuildIDsAndDeletedFiles(t *testing.T) {
	id := [24]byte{0xab, 0xcd, 3, 4, 5, 6, 7, 8}
	sized := id
	sized[perfdata.MaxBuildID] = 2
	w := newWriter(perfdata.Attr{}).
		add(perfdata.RecordBuildID, uint16(perfdata.ModeUser), int32(-1), id, "/old").
		add(perfdata.RecordBuildID, uint16(perfdata.ModeUser)|perfdata.MiscBuildIDSize, int32(-1), sized, "/new").
		mmap(1, 1, 0x1000, 0x1000, 0, "/old").mmap(1, 1, 0x2000, 0x1000, 0, "/new").mmap(1, 1, 0x3000, 0x1000, 0, "/my lib (deleted)").
		add(perfdata.RecordMmap2, uint16(perfdata.ModeUser)|perfdata.MiscMmapBuildID, int32(1), int32(1), 0x4000, 0x1000, 0, uint32(1), [20]byte{0xee}, 0, "/new", 0, 1).
		sample(2, 1, 0x1000).sample(2, 1, 0x2000).sample(2, 1, 0x3000).sample(2, 1, 0x4000)
	late := profile.Evidence{LateID: true}
	want := []profile.Module{
		{Path: "/old", BuildID: "abcd030405060708", Evidence: late}, {Path: "/new", BuildID: "abcd", Evidence: late},
		{Path: "/my lib", Replaced: true}, {Path: "/new", BuildID: "ee"},
	}
	for i := range want {
		start := uint64(i+1) * 0x1000
		want[i].Mapping = profile.Mapping{Start: start, End: start + 0x1000, Bias: start}
	}
	if diff := cmp.Diff(want, w.read(t, profile.Options{}).Modules); diff != "" {
		t.Error(diff)
	}
}

func TestLibraryRebuiltWhileRecording(t *testing.T) {
	w := newWriter(perfdata.Attr{}).add(perfdata.RecordBuildID, uint16(perfdata.ModeUser), int32(-1), [24]byte{3: 1}, "/lib.so")
	for time, generation := range []int{1, 2} { // the new file got the old one's inode number
		w.add(perfdata.RecordMmap2, uint16(perfdata.ModeUser), int32(1), int32(1), 0x1000, 0x1000, 0, 8, 77, generation, 0, "/lib.so", 0, 2*time).sample(2*time+1, 1, 0x1000)
	}
	got := w.read(t, profile.Options{}).Modules
	if len(got) != 2 || !got[0].Replaced || got[0].BuildID != "" || got[1].Replaced || got[1].BuildID != "00000001" {
		t.Errorf("modules %+v", got)
	}
}

func TestGeneratedCodeIsNamedFromItsMap(t *testing.T) {
	root := t.TempDir()
	writeFile(t, filepath.Join(root, "tmp", "perf-1.map"), "1000 20 LazyCompile:*fib a.js:1\n")
	w := newWriter(perfdata.Attr{}).mmap(1, 1, 0x1000, 0x1000, 0x1000, "//anon").sample(2, 1, 0x1010).sample(2, 1, 0x1020)
	profiletest.WantStacks(t, w.read(t, profile.Options{Symfs: root}), stacks{"perf-1.map:LazyCompile:*fib a.js:1": 1, "perf-1.map:<no symbol>": 1})
}

func TestAPerfMapIsTheUsersListingOrSaysWhatIsAmbiguous(t *testing.T) {
	listing := writeFile(t, filepath.Join(t.TempDir(), "inner.map"), "1000 20 first\n1010 20 second\n1000 8 first\n")
	finder := &modules.Finder{Listings: map[string][]string{"perf-1.map": {listing}}}
	w := newWriter(perfdata.Attr{}).mmap(1, 1, 0x1000, 0x1000, 0x1000, "//anon").sample(2, 1, 0x1004).sample(2, 1, 0x1010).sample(2, 1, 0x1020)
	profiletest.WantStacks(t, w.read(t, profile.Options{Binaries: finder}),
		stacks{"perf-1.map:first": 1, "perf-1.map:<ambiguous: first or second>": 1, "perf-1.map:second": 1})
}

func writeFile(t *testing.T, path, content string) string {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
		t.Fatal(err)
	}
	return path
}

func busyWriter() *writer {
	w := newWriter(perfdata.Attr{SampleType: perfdata.HasCallchain}).mmap(1, 1, 0x1000, 0x1000, 0, "/a")
	for i := range 1000 {
		w.sample(2+i, 1, 0x1010, chain(perfdata.MarkerUser, 0x1010, 0x1021))
	}
	return w
}

// compressed wraps all records after the first in one unended zstd frame, cut wherever the pieces happen to end.
func compressed(w *writer, kind uint32) *writer {
	start := len(newWriter(perfdata.Attr{}).data)
	var stream bytes.Buffer
	encoder, _ := zstd.NewWriter(&stream)
	for part := range slices.Chunk(w.data[start:], 5001) {
		_, _ = encoder.Write(part)
		_ = encoder.Flush()
	}
	out := &writer{slices.Clone(w.data[:start])}
	for piece := range slices.Chunk(stream.Bytes(), 101) {
		if kind == perfdata.RecordCompressed2 {
			piece = pack(len(piece), piece, make([]byte, -len(piece)&7))
		}
		out.add(kind, 0, piece).add(68, 0)
	}
	return out
}

func TestFraming(t *testing.T) {
	want := stacks{"a+0x20;a+0x10": 1000}
	skipped := busyWriter().add(63, 0, "from the future").add(perfdata.RecordTracingData, 0, uint32(13), uint32(0))
	skipped.data = append(skipped.data, bytes.Repeat([]byte{9}, 16)...)
	skipped.add(perfdata.RecordAuxtrace, 0, 8, 0, 0, 0, 0).data = append(skipped.data, make([]byte, 8)...)
	for _, w := range []*writer{compressed(busyWriter(), perfdata.RecordCompressed), compressed(busyWriter(), perfdata.RecordCompressed2), skipped} {
		p := w.read(t, profile.Options{})
		profiletest.WantStacks(t, p, want)
		profiletest.WantWarning(t, p, "")
		if len(p.Nodes) != 3 || len(p.Samples) != 1 {
			t.Errorf("one stack takes %d nodes and %d samples", len(p.Nodes), len(p.Samples))
		}
	}
}

func TestWhatIsLostIsReported(t *testing.T) {
	cut, zeros := busyWriter(), busyWriter()
	cut.data = cut.data[:len(cut.data)-3]
	zeros.data = append(zeros.data, make([]byte, 100)...)
	for _, c := range []struct {
		w       *writer
		samples float64
		warning string
	}{
		{cut, 999, "cut short: these are the 999 samples"},
		{compressed(cut, perfdata.RecordCompressed), 999, "cut short"},
		{zeros, 1000, "damaged"},
		{busyWriter().sample(9, 1, 0x1010, 1<<40), 1000, "left out 1 record "},
		{busyWriter().add(perfdata.RecordLost, 0, 0, 7), 1000, "lost 7 records"},
	} {
		p := c.w.read(t, profile.Options{})
		profiletest.WantStacks(t, p, stacks{"a+0x20;a+0x10": c.samples})
		profiletest.WantWarning(t, p, c.warning)
	}
}

func TestRefusals(t *testing.T) {
	for message, data := range map[string][]byte{
		"test.data: recorded on a big-endian machine": []byte(perfdata.SwappedMagic),
		"cut short inside its header":                 pack([]byte(perfdata.Magic), perfdata.FileHeaderSize, 0),
		"cut short before its first sample":           busyWriter().data[:100],
		"describes no event":                          pack([]byte(perfdata.Magic), perfdata.PipeHeaderSize),
		"processor trace":                             newWriter(perfdata.Attr{}).add(perfdata.RecordAuxtrace, 0, 0).data,
	} {
		_, err := readBytes(t, data, profile.Options{})
		profiletest.WantError(t, err, message)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := NewReader(profile.Options{}).ReadStream(ctx, "pipe", bytes.NewReader(busyWriter().data), filestat.Info{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func fixture(t testing.TB, name string) []byte {
	data, err := os.ReadFile(testenv.Fixture("perf", name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func fixtureOptions(t testing.TB) profile.Options {
	finder := &modules.Finder{Near: []string{testenv.Fixture("perf")}}
	t.Cleanup(func() { _ = finder.Close() })
	return profile.Options{Binaries: finder}
}

// A file loses its samples one by one as it is cut, and says so.
func TestEveryCutOfARealFile(t *testing.T) {
	data := fixture(t, "tasks.data")
	var before int64
	for size := 0; size < len(data); size += 97 {
		p, err := readBytes(t, data[:size], profile.Options{})
		if err != nil {
			if before > 0 {
				t.Fatalf("at %d bytes: %v", size, err)
			}
			continue
		}
		count, _ := p.Total(0)
		if count < before || count > before && len(p.Warnings) == 0 {
			t.Fatalf("at %d bytes: %d samples after %d, and warnings %q", size, count, before, p.Warnings)
		}
		before = count
	}
	killed := slices.Clone(data)
	const dataSizeField = 48
	clear(killed[dataSizeField:][:8])
	p, err := readBytes(t, killed, profile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if count, _ := p.Total(0); count != before || count < 100 || p.Events[0].Name != "cpu-clock" {
		t.Errorf("with no size in its header: %d samples of %s, want %d", count, p.Events[0].Name, before)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(fixture(f, "tasks.data"))
	f.Add(compressed(busyWriter(), perfdata.RecordCompressed2).data)
	f.Add(kernelWriter().data)
	f.Add(deferredWriter().data)
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := readBytes(t, data, profile.Options{})
		if panicked, ok := errors.AsType[*objfile.PanicError](err); ok {
			t.Fatalf("%v\n%s", panicked, panicked.Stack)
		} else if err == nil {
			profiletest.Check(t, p)
		}
	})
}

// BenchmarkRead reads the recording that PERF_DATA names, or a small one.
func BenchmarkRead(b *testing.B) {
	path := os.Getenv("PERF_DATA")
	if path == "" {
		path = testenv.Fixture("perf", "tasks-dwarf.data")
	}
	for b.Loop() {
		p, err := NewReader(fixtureOptions(b)).Read(b.Context(), path, path)
		if err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(len(p.Nodes)), "stacks")
	}
}
