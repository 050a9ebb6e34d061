package structs

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/version"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func fixture(t *testing.T, name string) []byte { return contents(t, testenv.Fixture(name)) }

func put(t *testing.T, path string, data []byte) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, data, 0o666))
}

// edit replaces text in a file, as another build or another writer would have it.
func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	data := contents(t, path)
	if !bytes.Contains(data, []byte(old)) {
		t.Fatalf("%s lacks %q", path, old)
	}
	put(t, path, bytes.ReplaceAll(data, []byte(old), []byte(replacement)))
}

// A lab is a measurement directory whose one profile flags some modules.
type lab struct {
	*testing.T
	dir string
}

func newLab(t *testing.T, modules ...string) lab {
	l := lab{t, filepath.Join(t.TempDir(), "my run.m")}
	must(t, hpcruntest.New(0, 0, "N", modules...).WriteIn(l.dir))
	l.dateRun(time.Now().Add(time.Hour)) // so that no change to a binary comes after it
	return l
}

func (l lab) dateRun(date time.Time) {
	profiles, err := hpcrun.Profiles(l.dir)
	must(l.T, err)
	must(l.T, os.Chtimes(profiles[0], date, date))
}

func (l lab) structs(name string) string { return filepath.Join(l.dir, hpcrun.StructsDir, name) }

func (l lab) files() (names []string) {
	entries, _ := os.ReadDir(l.structs("")) // none, if it is not there
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// fill checks each module's status, and returns what was said of them.
func (l lab) fill(o Options, want ...Status) string {
	l.Helper()
	result, err := Fill(l.Context(), l.dir, o)
	must(l.T, err)
	var got []Status
	var said []string
	for _, outcome := range result.Outcomes {
		got, said = append(got, outcome.Status), append(said, outcome.Detail)
	}
	if !slices.Equal(got, want) {
		l.Fatalf("statuses %v, want %v: %q", got, want, said)
	}
	return strings.Join(said, "\n")
}

// heatLab has a copy of heat, and its structure.
func heatLab(t *testing.T) (l lab, binary string) {
	binary = filepath.Join(t.TempDir(), "heat")
	put(t, binary, fixture(t, "heat/heat"))
	l = newLab(t, binary)
	l.fill(Options{}, Written)
	return l, binary
}

const heatBuildID = "\x03\x77\x42\x6a\xa9\xe9\x93\xcb"

func withoutBuildID(t *testing.T, binary string) {
	edit(t, binary, "\x03\x00\x00\x00GNU\x00"+heatBuildID, "\x7f\x00\x00\x00GNU\x00"+heatBuildID)
}

func withoutDWARF(t *testing.T, binary string) {
	edit(t, binary, ".debug_", ".gone__")
}

func TestEveryModuleIsMatchedByItsName(t *testing.T) {
	root := t.TempDir()
	names := []string{root + "/a b/lib&.so", root + "/c/LIB&.so", root + "/c/lib&.so", root + "/gone", root + "/text",
		"/was/here.m/gpubins/2.gpubin", "gpubins/1.gpubin", "vdso/3.vdso"}
	l := newLab(t, append(slices.Clone(names), "gpubins/1.gpubin.kernel", "logical/python.00000001", "kernel_symbols/vmlinux.1")...)
	for _, name := range append(slices.Clone(names[:3]), filepath.Join(l.dir, names[7])) {
		put(t, name, fixture(t, "heat/heat"))
	}
	put(t, names[4], []byte("text"))
	put(t, filepath.Join(l.dir, "gpubins/1.gpubin"), fixture(t, "cubins/kernels-sm_80.cubin"))
	put(t, filepath.Join(l.dir, "gpubins/2.gpubin"), fixture(t, "amdgpu/kernels-gfx90a.hsaco"))

	said := l.fill(Options{}, Written, Written, Written, Missing, Failed, Written, Written, Written)
	if !strings.Contains(said, names[3]+" was not found") || !strings.Contains(said, names[4]+": not an ELF file") {
		t.Error(said)
	}
	var got []string
	for _, name := range l.files() {
		got = append(got, readExisting(l.structs(name)).module.Path)
	}
	slices.Sort(got)
	if diff := cmp.Diff(slices.Concat(names[:3], names[5:]), got); diff != "" {
		t.Error(diff)
	}
	for _, name := range []string{"lib&.so.hpcstruct", "1.gpubin-gpucfg-yes.hpcstruct", "3.vdso.hpcstruct"} {
		if !slices.Contains(l.files(), name) {
			t.Errorf("%q lacks %s", l.files(), name)
		}
	}
	l.fill(Options{}, Current, Current, Current, Missing, Failed, Current, Current, Current)
}

func TestOddNamesAreKnownAgain(t *testing.T) {
	for _, name := range []string{"caf\xe9/heat", "a\x01\t\n\"<b/heat", strings.Repeat("n", 255), "x-gpucfg-no", "a.hpcstruct"} {
		binary := filepath.Join(t.TempDir(), name)
		if os.MkdirAll(filepath.Dir(binary), 0o777) != nil {
			continue // macOS wants UTF-8
		}
		put(t, binary, fixture(t, "heat/heat"))
		l := newLab(t, binary)
		l.fill(Options{}, Written)
		l.fill(Options{}, Current)
		if removed, left, err := Clean(t.Context(), l.dir, Options{}); removed != 1 || len(left) > 0 || err != nil {
			t.Errorf("%q: removed %d, left %q: %v", name, removed, left, err)
		}
	}
}

func TestAFileOfAnotherModuleKeepsItsName(t *testing.T) {
	l, binary := heatLab(t)
	edit(t, l.structs("heat.hpcstruct"), binary, "/elsewhere/heat")
	theirs := contents(t, l.structs("heat.hpcstruct"))
	l.fill(Options{Force: true}, Written)
	if len(l.files()) != 2 || !bytes.Equal(contents(t, l.structs("heat.hpcstruct")), theirs) {
		t.Errorf("files %q", l.files())
	}
}

func TestABinaryRebuiltAfterTheRunIsNotAnalysed(t *testing.T) {
	l, binary := heatLab(t)
	l.dateRun(time.Now().Add(-time.Hour))
	l.fill(Options{}, Current) // the file's build ID vouches for it
	edit(t, binary, heatBuildID, "12345678")
	if said := l.fill(Options{Force: true}, NotMeasured); !strings.Contains(said, "written after the run") {
		t.Errorf("said %q", said)
	}
}

func TestABetterFileStaysUntilForced(t *testing.T) {
	for name, c := range map[string]struct {
		change func(l lab, binary, file string)
		why    string
	}{
		"rebuilt": {func(l lab, binary, _ string) { edit(l.T, binary, heatBuildID, "12345678") }, "another build (build ID 0377"},
		"rebuilt without a build ID": {func(l lab, binary, _ string) {
			withoutBuildID(l.T, binary)
			l.fill(Options{Force: true}, Written)
			l.fill(Options{}, Current)
			edit(l.T, binary, "%g\n", "%f\n")
		}, "another build"},
		"debug info stripped": {func(l lab, binary, _ string) { withoutDWARF(l.T, binary) }, "debug information that can no longer be found"},
		"written for one binary, since stripped": {func(l lab, binary, file string) {
			edit(l.T, file, " recipe=", " other=")
			withoutDWARF(l.T, binary)
		}, "it has source lines"},
		"symbols stripped": {func(l lab, _, file string) { edit(l.T, file, "symbols:", "symbols:9") }, "symbols that can no longer"},
		"hpcstruct's": {func(l lab, binary, file string) {
			put(l.T, file, fixture(l.T, "heat/heat.hpcstruct"))
			edit(l.T, file, `n="/demo/heat"`, `n="`+binary+`"`)
		}, "loopscope did not write it"},
		"a later version's": {func(l lab, _, file string) { edit(l.T, file, `loopscope="`, `loopscope="10`) }, "a later loopscope"},
		"unreadable":        {func(l lab, _, file string) { put(l.T, file, []byte("notes")) }, "cannot be read as a structure file"},
	} {
		t.Run(name, func(t *testing.T) {
			l, binary := heatLab(t)
			file := l.structs("heat.hpcstruct")
			c.change(l, binary, file)
			before := contents(t, file)
			if said := l.fill(Options{Pretty: true}, Kept); !strings.Contains(said, c.why) || !strings.Contains(said, file) {
				t.Errorf("said %q, want %q", said, c.why)
			}
			if _, err := (Single{Binary: binary, Output: file}).Write(t.Context(), Options{}); err == nil {
				t.Error("one binary's output may replace it")
			}
			if !bytes.Equal(contents(t, file), before) || len(l.files()) != 1 {
				t.Fatalf("the directory changed: %q", l.files())
			}
			l.fill(Options{Force: true}, Written)
			l.fill(Options{}, Current)
		})
	}
}

func TestWhatChangedIsRedone(t *testing.T) {
	for name, change := range map[string]func(l lab, binary, file string){
		"removed":   func(l lab, _, file string) { must(l.T, os.Remove(file)) },
		"emptied":   func(l lab, _, file string) { put(l.T, file, nil) },
		"cut short": func(l lab, _, file string) { must(l.T, os.Truncate(file, 1000)) },
		"renamed":   func(l lab, _, file string) { must(l.T, os.Rename(file, l.structs("app.hpcstruct"))) },
		"options":   func(l lab, _, _ string) { l.fill(Options{Pretty: true}, Written) },
		"version":   func(l lab, _, file string) { edit(l.T, file, `loopscope="`+version.String(), `loopscope="0.0.9`) },
		"left over": func(l lab, _, file string) { must(l.T, os.Rename(file, l.structs(".heat.hpcstruct.loopscope-X"))) },
		"debug info found": func(l lab, binary, _ string) {
			withoutDWARF(l.T, binary)
			l.fill(Options{Force: true}, Written)
			put(l.T, binary, fixture(l.T, "heat/heat"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l, binary := heatLab(t)
			file := l.structs("heat.hpcstruct")
			want := contents(t, file)
			change(l, binary, file)
			l.fill(Options{}, Written)
			if !bytes.Equal(contents(t, file), want) || len(l.files()) != 1 {
				t.Errorf("files %q", l.files())
			}
		})
	}
}

func TestSplitDebugFilesCount(t *testing.T) {
	work := t.TempDir()
	binary, split := filepath.Join(work, "heat"), filepath.Join(work, "heat.dwo")
	testenv.Run(t, "gcc", "-O2", "-g", "-gsplit-dwarf", "-c", "-o", binary+".o", testenv.Fixture("heat/heat.c"))
	testenv.Run(t, "gcc", "-o", binary, binary+".o", "-lm")
	l := newLab(t, binary)
	must(t, os.Rename(split, split+".away"))
	l.fill(Options{}, Written)
	must(t, os.Rename(split+".away", split))
	l.fill(Options{}, Written)
	l.fill(Options{}, Current)
	must(t, os.Remove(split))
	if said := l.fill(Options{Pretty: true}, Kept); !strings.Contains(said, "split") {
		t.Error(said)
	}
}

func TestALinkIsReplacedAndNotWrittenThrough(t *testing.T) {
	l, _ := heatLab(t)
	file, archive := l.structs("heat.hpcstruct"), filepath.Join(t.TempDir(), "archive")
	put(t, archive, []byte("the only copy"))
	must(t, os.Remove(file))
	must(t, os.Symlink(archive, file))
	l.fill(Options{Force: true}, Written)
	if string(contents(t, archive)) != "the only copy" || !readExisting(file).whole {
		t.Error("the link was followed")
	}
}

func TestABinaryThatDoesNotFitTheProfilesIsNotAnalysed(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "heat")
	l := lab{t, t.TempDir()}
	must(t, hpcruntest.Replicate(l.dir, testenv.Fixture("heat/heat.m"), 6, map[string]string{"/demo/heat": binary}))
	only := Options{Exclude: []*regexp.Regexp{regexp.MustCompile(".")}, Include: []*regexp.Regexp{regexp.MustCompile("heat$")}}
	heat := fixture(t, "heat/heat")
	put(t, binary, heat)
	l.fill(only, Written)
	good := contents(t, l.structs("heat.hpcstruct"))

	const main, end = 0x10b0, 0x1536
	copy(heat[main+16:end], heat[main:])
	put(t, binary, heat)
	only.Force = true
	if said := l.fill(only, NotMeasured); !strings.Contains(said, "is not the binary that was measured") {
		t.Error(said)
	}
	if !bytes.Equal(contents(t, l.structs("heat.hpcstruct")), good) {
		t.Error("its structure was replaced")
	}
}

func TestAGPUBinaryHasOneFile(t *testing.T) {
	const yes, no = "1.gpubin-gpucfg-yes.hpcstruct", "1.gpubin-gpucfg-no.hpcstruct"
	l, noLoops := newLab(t, "gpubins/1.gpubin"), Options{Binary: banal.Options{NoGPUCFG: true}}
	binary := filepath.Join(l.dir, "gpubins/1.gpubin")
	expect := func(name string, hasLoops bool) {
		t.Helper()
		e := readExisting(l.structs(name))
		if !slices.Equal(l.files(), []string{name}) || e.hasLoops() != hasLoops || e.module.HasCalls != hasLoops {
			t.Fatalf("files %q, header %+v", l.files(), e.module)
		}
	}
	put(t, binary, fixture(t, "cubins/kernels-sm_80.cubin"))
	l.fill(Options{SkipGPU: true})
	l.fill(Options{SkipCPU: true}, Written)
	expect(yes, true)
	l.fill(noLoops, Written)
	expect(no, false)
	l.fill(Options{}, Written)
	expect(yes, true)

	// Loops for a generation that we do not decode, as if another release had.
	withLoops := contents(t, l.structs(yes))
	put(t, binary, fixture(t, "cubins/kernels-sm_61.cubin"))
	l.fill(Options{Force: true}, Written)
	expect(yes, false)
	header := regexp.MustCompile(`build-id.*|loopscope=.*`)
	put(t, l.structs(yes), header.ReplaceAllLiteral(withLoops, header.Find(contents(t, l.structs(yes)))))
	for _, o := range []Options{{Pretty: true}, noLoops} {
		if said := l.fill(o, Kept); !strings.Contains(said, "loops that loopscope cannot recover") {
			t.Error(said)
		}
	}
	expect(yes, true)
}

func TestCleanLeavesTheUsersFiles(t *testing.T) {
	l, binary := heatLab(t)
	in := func(name string) string { return filepath.Join(l.dir, name) }
	for _, name := range []string{"all.lm", "structs/Makefile", "structs/heat.warnings", "structs/notes.txt", "structs/x.hpcstruct", "cpubins/mine", "gpubins/1.gpubin"} {
		put(t, in(name), []byte("text"))
	}
	put(t, in("structs/before-the-fix.hpcstruct"), contents(t, l.structs("heat.hpcstruct")))
	must(t, os.Symlink(binary, in("cpubins/heat")))
	must(t, os.Symlink(filepath.Dir(binary), in("gpubins-used")))
	must(t, os.Symlink(binary, binary+".link"))

	removed, left, err := Clean(t.Context(), l.dir, Options{})
	want := []string{in("structs/before-the-fix.hpcstruct"), in("structs/notes.txt"), in("structs/x.hpcstruct"), in("cpubins/mine")}
	var paths []string
	for _, file := range left {
		paths = append(paths, file.Path)
	}
	if diff := cmp.Diff(want, paths); err != nil || removed != 5 || diff != "" {
		t.Errorf("removed %d: %v %s", removed, err, diff)
	}
	for _, path := range append(want, binary+".link", in("gpubins/1.gpubin")) {
		contents(t, path)
	}
}

func TestOnlySomeOutcomesFailTheRun(t *testing.T) {
	written, missing := Outcome{File: "a"}, Outcome{Status: Missing}
	for _, c := range []struct {
		outcomes      []Outcome
		strict, fails bool
	}{
		{nil, true, false},
		{[]Outcome{written, missing, {Status: Kept}, {Status: NotMeasured}, {Status: Unsupported}}, false, false},
		{[]Outcome{written, missing}, true, true},
		{[]Outcome{missing}, false, true},
		{[]Outcome{written, {Status: Failed}}, false, true},
	} {
		if err := (Result{Outcomes: c.outcomes}).Err(c.strict); (err != nil) != c.fails {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
