package hpcrun

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/ulikunitz/xz"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

type frame = hpcruntest.Frame

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readAll(t testing.TB, path string, jobs int) *profile.Profile {
	t.Helper()
	p, err := Read(t.Context(), path, profile.Options{Jobs: jobs})
	must(t, err)
	return p
}

func put(t *testing.T, dir, name string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
	must(t, os.WriteFile(filepath.Join(dir, name), data, 0o666))
}

// stacks lists each sample, outermost frame first.
func stacks(p *profile.Profile) []string {
	var lines []string
	for _, s := range p.Samples {
		var words []string
		for _, f := range slices.Backward(p.Stack(s.Node)) {
			word := f.Name + string(f.Reason)
			if f.Kind == profile.AtAddress {
				word = fmt.Sprintf("%s+%#x", p.Modules[f.Module].Path, f.Address)
			}
			if f.File != "" {
				word += fmt.Sprintf(" %s:%d", f.File, f.Line)
			}
			if f.Flat {
				word += " flat"
			}
			words = append(words, word)
		}
		lines = append(lines, fmt.Sprintf("%s = %g %s", strings.Join(words, ";"), s.Value, p.Events[s.Event].Name))
	}
	return lines
}

func TestHeatHasHpcprofsTotals(t *testing.T) {
	p := readAll(t, testenv.Fixture("heat", "heat.m"), 2)
	if diff := cmp.Diff([]profile.Event{{Name: "CPUTIME (sec)", Unit: profile.Seconds}}, p.Events); diff != "" {
		t.Error(diff)
	}
	byThread := map[int32]float64{}
	for _, s := range p.Samples {
		byThread[p.Contexts[s.Context].TID] += s.Value
	}
	if math.Abs(byThread[0]-2.677910) > 1e-9 || math.Abs(byThread[1]-2.670150) > 1e-9 {
		t.Errorf("seconds by thread: %v", byThread)
	}
}

func TestRanksStayApartAtAnyJobCount(t *testing.T) {
	dir := t.TempDir()
	must(t, hpcruntest.Replicate(dir, testenv.Fixture("heat", "heat.m"), 40, nil))
	p := readAll(t, dir, 1)
	if diff := cmp.Diff(p, readAll(t, dir, 7), cmp.AllowUnexported(profile.Snapshots{})); diff != "" {
		t.Error(diff)
	}
	byRank := make([]float64, 20)
	for _, s := range p.Samples {
		byRank[p.Contexts[s.Context].Rank] += s.Value
	}
	for rank, got := range byRank {
		if want := 5.348060 * hpcruntest.Weight(rank); math.Abs(got-want) > 1e-9 {
			t.Errorf("rank %d has %v s, want %v", rank, got, want)
		}
	}
}

func TestPlaceholdersAndSavedFiles(t *testing.T) {
	dir, at := t.TempDir(), hpcruntest.At
	main, app := at(hpcrun.MainBase), frame{Module: "/app", Addr: 0x10}
	must(t, hpcruntest.New(0, 0, "N").
		Add(1, at(hpcrun.Partial), app).
		Add(2, app).
		Add(4, at("OMP Idle")).
		Add(5, main, at(hpcrun.Unnormalized)).
		Add(6, main, at("OMT None"), at("NewState")).
		Add(7, main, at(hpcrun.GPUKernel), frame{Module: "gpubins/a.gpubin", Addr: 0x2600, Flat: true}).
		Add(8, main, frame{Module: "logical/python.00000001", Addr: 1<<32 | 9}, frame{Module: "logical/python.00000001"}).
		WriteIn(dir))
	put(t, dir, "logical/python.00000001", []byte("HPCLOGICAL\x00\x00\x00\x01\x00\x00\x00\x01f\x00\x00\x00\x00\x04a.py\x00\x00\x00\x07"))
	p := readAll(t, dir, 1)
	want := []string{
		"unwind stopped;/app+0x10 = 3 N",
		"unwind stopped;<omp idle> = 4 N",
		"<program root>;no mapping = 5 N",
		"<program root>;<NewState> = 6 N",
		"<program root>;<gpu kernel>;gpubins/a.gpubin+0x2600 flat = 7 N",
		"<program root>;f a.py:9;no symbol = 8 N",
	}
	if diff := cmp.Diff(want, stacks(p)); diff != "" || len(p.Warnings) > 0 {
		t.Error(diff, p.Warnings)
	}
	if gpu := p.Modules[1]; gpu.Kind != profile.GPU || gpu.File != filepath.Join(dir, "gpubins/a.gpubin") {
		t.Errorf("GPU module: %+v", gpu)
	}
}

func TestMetricsAreMatchedByName(t *testing.T) {
	dir := t.TempDir()
	stack := []frame{hpcruntest.At(hpcrun.MainBase), {Module: "/app", Addr: 1}}
	must(t, hpcruntest.New(0, 0, "A").Add(1, stack...).WriteIn(dir))
	b := hpcruntest.New(0, 1, "B", "/other").Add(2, stack...)
	b.Metrics = append(b.Metrics,
		hpcrun.Metric{Name: "A", Flags: hpcrun.IntegerFlags(), Period: 100},
		hpcrun.Metric{Name: "ratio", Flags: hpcrun.IntegerFlags(), Period: 1, Formula: "#0/#1"})
	b.Values = append(b.Values, hpcrun.Value{Node: 2, Metric: 1, Bits: 3}, hpcrun.Value{Node: 2, Metric: 2, Bits: 1})
	must(t, b.WriteIn(dir))
	stream := hpcruntest.New(0, 500, "A")
	stream.Identifiers[0].Kind = hpcrun.GPUStream
	must(t, stream.WriteIn(dir))
	must(t, hpcruntest.New(0, 2, "A").WriteIn(dir))

	p := readAll(t, dir, 1)
	want := []string{"<program root>;/app+0x1 = 1 A", "<program root>;/app+0x1 = 2 B", "<program root>;/app+0x1 = 300 A"}
	if diff := cmp.Diff(want, stacks(p)); diff != "" {
		t.Error(diff)
	}
	if len(p.Events) != 2 || len(p.Modules) != 1 || len(p.Contexts) != 3 {
		t.Errorf("want two events, one module, and three threads with the idle one: %+v", p)
	}
}

func TestIncompleteFilesAreLeftOut(t *testing.T) {
	dir := t.TempDir()
	for i := range 7 {
		put(t, dir, fmt.Sprintf("cut%d.hpcrun", i), nil)
	}
	if _, err := Read(t.Context(), dir, profile.Options{}); err == nil || !strings.Contains(err.Error(), "none of the 7 profiles") {
		t.Errorf("with no whole profile: %v", err)
	}
	must(t, hpcruntest.New(0, 0, "A").Add(1, hpcruntest.At(hpcrun.MainBase)).WriteIn(dir))
	p := readAll(t, dir, 2)
	if len(p.Samples) != 1 || len(p.Warnings) != 6 || !strings.Contains(p.Warnings[0], "cut0.hpcrun: incomplete") {
		t.Errorf("%d samples, warnings %q", len(p.Samples), p.Warnings)
	}
}

func TestKernelsOfSeveralHostsMergeByName(t *testing.T) {
	dir := t.TempDir()
	const hosts = 2 * maxKernels
	for host := range hosts {
		var saved bytes.Buffer
		stream, err := xz.NewWriter(&saved)
		must(t, err)
		base := 0xffffffff81000000 + uint64(host)<<21
		_, err = fmt.Fprintf(stream, "%x T _text\n%x t schedule\n%x T _etext\n", base, base+0x100, base+0x200)
		must(t, err)
		must(t, stream.Close())
		name := fmt.Sprintf("kernel_symbols/vmlinux.%x", host)
		put(t, dir, name, saved.Bytes())
		for round, name := range []string{name, fmt.Sprintf("<vmlinux.%x>", host)} { // the second is an older release's
			must(t, hpcruntest.New(round*hosts+host, 0, "N").
				Add(1, hpcruntest.At(hpcrun.MainBase), frame{Module: name, Addr: base + 0x110 + uint64(round)}).
				Add(1, hpcruntest.At(hpcrun.MainBase), frame{Module: []string{"[vmlinux]", "<vmlinux>"}[round]}).WriteIn(dir))
		}
	}
	p := readAll(t, dir, 1)
	want := slices.Repeat([]string{"<program root>;schedule = 1 N", "<program root>;no symbol = 1 N"}, 2*hosts)
	if diff := cmp.Diff(want, stacks(p)); diff != "" || len(p.Modules) != 1 || len(p.Warnings) > 0 {
		t.Error(diff, p.Modules, p.Warnings)
	}
}
