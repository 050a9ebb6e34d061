package perf

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
)

// bare starts a recording whose samples have just the fields that their attrs name.
func bare() *writer { return &writer{pack([]byte(perfdata.Magic), perfdata.PipeHeaderSize)} }

func (w *writer) event(name string, a perfdata.Attr, ids ...uint64) *writer {
	const updateName = 2
	return w.add(perfdata.RecordAttr, 0, packAttr(a), ids).add(perfdata.RecordEventUpdate, 0, updateName, ids[0], name)
}

func (w *writer) userSample(fields ...any) *writer {
	return w.add(perfdata.RecordSample, uint16(perfdata.ModeUser), fields...)
}

// early maps a file before any sample, whatever the layout of the records' trailers.
func (w *writer) early(start uint64, path string) *writer {
	return w.add(perfdata.RecordMmap, uint16(perfdata.ModeUser), int32(1), int32(1), start, 0x1000, 0, path, 0, 0, 0)
}

func sized(s string) []byte { return pack(uint32(len(pack(s))), s) }

const identified = basicFields | perfdata.HasIdentifier

func TestKindsOfCoreAreSummed(t *testing.T) {
	a := perfdata.Attr{SampleType: identified | perfdata.HasBranches, BranchType: perfdata.BranchCallStack}
	depth := func(n, pmu string) []byte { return pack(uint32(1), sized("branches"), sized(n), sized(pmu)) }
	p := bare().event("cpu_atom/cycles/P", a, 1).event("cpu_core/cycles/P", a, 2).early(0x1000, "/a").
		add(perfdata.RecordFeature, 0, perfdata.FeaturePMUCaps, uint32(2), depth("1", "cpu_atom"), depth("32", "cpu_core")).
		userSample(1, 0x1010, int32(1), int32(1), 5, 7, 1, 0x1030, 0, 0).
		userSample(2, 0x1020, int32(1), int32(1), 6, 4000, 1, 0x1030, 0, 0).read(t, profile.Options{})
	profiletest.WantStacks(t, p, stacks{"<unwind stopped>;a+0x30;a+0x10": 7, "a+0x30;a+0x20": 4000})
	if _, onAtoms := p.Total(1); p.Events[0].Name != "cycles:P" || len(p.Events) != 3 || onAtoms != 7 {
		t.Errorf("events %v, with %v on the small cores", p.Events, onAtoms)
	}
}

func TestTimeOffTheCPU(t *testing.T) {
	const madeUpTime = uint64(1<<64 - 1<<32)
	callers := chain(perfdata.MarkerUser, 0x1010, 0x1021)
	raw := func(pid, tid int32) []byte {
		data := pack(pid, tid, 2500, callers, 0, uint32(0))
		return pack(uint32(len(data)), data)
	}
	old := perfdata.Attr{Kind: perfdata.TypeSoftware, Config: 10, SampleType: basicFields | perfdata.HasCallchain}
	current := old
	current.SampleType = perfdata.HasTID | perfdata.HasTime | perfdata.HasPeriod | perfdata.HasRaw
	for _, w := range []*writer{
		bare().event("offcpu-time", old, 1).userSample(0x1010, int32(1), int32(2), madeUpTime, 5000, callers),
		bare().event("offcpu-time", current, 1).userSample(0, madeUpTime, 0, raw(1, 2)).userSample(0, 9, 0, raw(2, 1)),
	} {
		var seen []profile.RawSample
		p := w.early(0x1000, "/a").fork(3, 1, 2, 1).read(t, profile.Options{Stages: []profile.Stage{profiletest.Tap(&seen)}})
		profiletest.WantStacks(t, p, stacks{"a+0x20;a+0x10": 5000})
		if p.Events[0].Unit != profile.Nanoseconds || len(p.Contexts) != 1 || p.Contexts[0].TID != 2 || seen[0].Time != profile.NoTime {
			t.Errorf("events %v, contexts %v, samples %v", p.Events, p.Contexts, seen)
		}
	}
}

func TestOverwrittenGroupsCountFromTheOldestSample(t *testing.T) {
	leader := perfdata.Attr{SampleType: basicFields | perfdata.HasRead, ReadFormat: perfdata.ReadGroup | perfdata.ReadID, Flags: perfdata.FlagBackward}
	p := bare().event("a", leader, 10).event("b", leader, 11).early(0x1000, "/a").
		userSample(0x1030, int32(1), int32(1), 30, 100, 2, 9210, 10, 57, 11).
		userSample(0x1020, int32(1), int32(1), 20, 100, 2, 9100, 10, 57, 11).
		userSample(0x1010, int32(1), int32(1), 10, 100, 2, 9000, 10, 50, 11).read(t, profile.Options{})
	profiletest.WantStacks(t, p, stacks{"a+0x10": 100, "a+0x20": 100, "a+0x30": 110})
	if count, value := p.Total(1); count != 1 || value != 7 {
		t.Errorf("the member has %d samples of %v", count, value)
	}
}

func TestSamplesWithoutPeriods(t *testing.T) {
	a := perfdata.Attr{SampleType: basicFields &^ perfdata.HasPeriod, Flags: perfdata.FlagFrequency, Period: 4000}
	read := func() *profile.Profile {
		return bare().event("e", a, 1).early(0x1000, "/a").userSample(0x1010, int32(1), int32(1), 5).read(t, profile.Options{})
	}
	profiletest.WantStacks(t, read(), stacks{"a+0x10": 1})
	profiletest.WantWarning(t, read(), "count samples")
	a.Kind = perfdata.TypeSoftware
	profiletest.WantStacks(t, read(), stacks{"a+0x10": 250000})
	profiletest.WantWarning(t, read(), "")
}

// A shell on one processor forks a child, which runs a program on another. perf empties that one's buffer first.
func TestExecWithoutTimes(t *testing.T) {
	mmap := func(w *writer, pid int32, start uint64, path string) {
		w.add(perfdata.RecordMmap, uint16(perfdata.ModeUser), pid, pid, start, 0x1000, 0, path, pid, pid)
	}
	w := bare().event("e", perfdata.Attr{SampleType: perfdata.HasIP | perfdata.HasTID, Period: 1}, 1, 2)
	w.add(perfdata.RecordComm, 0, int32(1), int32(1), "sh", 0)
	mmap(w, 1, 0x1000, "/sh")
	mmap(w, 1, 0x5000, "/sh")
	w.add(perfdata.RecordRoundEnd, 0).add(perfdata.RecordComm, perfdata.MiscCommExec, int32(2), int32(2), "app", 0)
	mmap(w, 2, 0x2000, "/app")
	mmap(w, 2, 0x5000, "/app")
	at := func(ip int) *writer { return w.userSample(ip, int32(2), int32(2)) }
	at(0x2010).add(perfdata.RecordFork, 0, int32(2), int32(1), int32(2), int32(1), 0, 0)
	at(0x1020)
	at(0x5030).add(perfdata.RecordRoundEnd, 0).add(perfdata.RecordRoundEnd, 0)
	p := at(0x5040).read(t, profile.Options{})
	profiletest.WantStacks(t, p, stacks{"app+0x10": 1, "sh+0x20": 1, "<one of several mappings>": 1, "app+0x40": 1})
	profiletest.WantWarning(t, p, "--no-timestamp")
	if got := p.Contexts[p.Samples[0].Context].Comm + " " + p.Contexts[p.Samples[1].Context].Comm; got != "app sh" {
		t.Errorf("the first samples are of %s", got)
	}
}

func TestSlicesAreOneRecording(t *testing.T) {
	dir := t.TempDir()
	var paths []string
	for i, w := range []*writer{
		newWriter(perfdata.Attr{}).mmap(1, 1, 0x1000, 0x1000, 0, "/my sh").sample(2, 1, 0x1010).fork(3, 2, 2, 1),
		newWriter(perfdata.Attr{}).mmap(0, 1, 0x1000, 0x1000, 0, "/later").sample(5, 2, 0x1020).sample(6, 1, 0x1030),
	} {
		paths = append(paths, filepath.Join(dir, string(rune('a'+i))))
		if err := os.WriteFile(paths[i], w.sample(4+i, 1, 0).data, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	p, err := NewReader(profile.Options{}).ReadSlices(t.Context(), "run", paths)
	if err != nil {
		t.Fatal(err)
	}
	profiletest.WantStacks(t, p, stacks{"my sh+0x10": 1, "my sh+0x20": 1, "later+0x30": 1, "<no mapping>": 2})
}

func TestSamplesKeepTheirTimesAndProcessors(t *testing.T) {
	var seen []profile.RawSample
	var clock profile.Clock
	noteClock := func(in *profile.Builder, next profile.Consumer) profile.Consumer {
		t.Cleanup(func() {
			if clock = in.Clock(); clock.Start != 3 || clock.End != 9 || !clock.Epoch.Equal(time.Unix(0, 900)) {
				t.Errorf("clock %+v", clock)
			}
		})
		return next
	}
	bare().event("e", perfdata.Attr{SampleType: basicFields | perfdata.HasCPU}, 1).add(perfdata.RecordFeature, 0, perfdata.FeatureClock, 0, 1000, 100).
		userSample(1, int32(1), int32(1), 9, 0, 1).userSample(1, int32(1), int32(1), 3, 5, 1).
		read(t, profile.Options{Stages: []profile.Stage{noteClock, profiletest.Tap(&seen)}})
	one := profile.Sample{Node: 1, Count: 1, Value: 1}
	if diff := cmp.Diff([]profile.RawSample{{Sample: one, Time: 3, CPU: 5}, {Sample: one, Time: 9}}, seen); diff != "" {
		t.Error(diff)
	}
}
