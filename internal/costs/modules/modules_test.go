package modules

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/structxml"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *banal.Binary {
	b, err := banal.Open(path, banal.Options{})
	must(t, err)
	t.Cleanup(func() { _ = b.Close() })
	return b
}

func create(t *testing.T, path string, fill func(io.Writer) error) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	file, err := os.Create(path)
	must(t, err)
	must(t, fill(file))
	must(t, file.Close())
}

func copyOf(path string) func(io.Writer) error {
	return func(w io.Writer) error {
		data, err := os.ReadFile(path)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	}
}

func link(t *testing.T, target, path string) {
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.Symlink(target, path))
}

func reasonOf(err error) profile.Reason {
	if err == nil {
		return ""
	}
	return Reason(err)
}

func TestOnlyTheRecordedBuildIsUsed(t *testing.T) {
	right, wrong := testenv.Fixture("report", "before", "app"), testenv.Fixture("report", "after", "app")
	id, dir := open(t, right).BuildID(), t.TempDir()
	rebuilt := filepath.Join(dir, "bin", "app")
	link(t, wrong, rebuilt)
	// This machine has another build where the tree's link points.
	create(t, filepath.Join(dir, "root", wrong), copyOf(right))
	link(t, wrong, filepath.Join(dir, "root", rebuilt))
	link(t, right, filepath.Join(dir, "cache", ".build-id", id[:2], id[2:], "elf"))
	symfs := banal.Options{SymFS: filepath.Join(dir, "root")}
	moved := banal.Options{ReplacePaths: []banal.Replacement{{Old: rebuilt, New: right}}}
	recorded := profile.Module{Path: rebuilt, BuildID: id}
	for name, c := range map[string]struct {
		finder *Finder
		module profile.Module
		want   profile.Reason
	}{
		"rebuilt":          {&Finder{}, recorded, profile.WrongBuild},
		"in the cache":     {&Finder{BuildIDDir: filepath.Join(dir, "cache")}, recorded, ""},
		"under symfs":      {&Finder{Options: symfs}, recorded, ""},
		"replaced path":    {&Finder{Options: moved}, recorded, ""},
		"near":             {&Finder{Near: []string{filepath.Dir(wrong), filepath.Dir(right)}}, recorded, ""},
		"gone":             {&Finder{}, profile.Module{Path: rebuilt + "x", BuildID: id}, profile.BinaryMissing},
		"no ELF file":      {&Finder{}, profile.Module{Path: right + ".c"}, Unreadable},
		"known to be new":  {&Finder{}, profile.Module{Path: rebuilt, Replaced: true}, NotMeasured},
		"a copy of it":     {&Finder{Options: symfs}, profile.Module{Path: rebuilt, Replaced: true}, ""},
		"no ID, near":      {&Finder{Near: []string{filepath.Dir(right)}}, profile.Module{Path: "/gone/app"}, profile.BinaryMissing},
		"no ID, not there": {&Finder{Options: symfs}, profile.Module{Path: right}, profile.BinaryMissing},
	} {
		object, err := c.finder.Object(c.module)
		if reasonOf(err) != c.want || err == nil && object.BuildID != id {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		must(t, c.finder.Close())
	}
}

// The calling frames and sampled instructions of heat, from objdump: the last bytes of calls, and starts.
var (
	heatCallers = []uint64{0x1145, 0x115f, 0x1167, 0x14d3}
	heatSampled = []uint64{0x13e0, 0x1407, 0x140b, 0x1470, 0x148d, 0x1510, 0x1518, 0x151c, 0x1524}
)

func shifted(addresses []uint64, by uint64) (list []uint64) {
	for _, address := range addresses {
		list = append(list, address+by)
	}
	return list
}

func TestMeasured(t *testing.T) {
	heat, other := open(t, testenv.Fixture("heat", "heat")), open(t, testenv.Fixture("report", "before", "app"))
	for name, c := range map[string]struct {
		binary           *banal.Binary
		callers, sampled []uint64
		want             profile.Reason
	}{
		"right":                  {heat, heatCallers, heatSampled, ""},
		"plain return addresses": {heat, shifted(heatCallers, 1), nil, ""},
		"nothing to go by":       {other, nil, nil, ""},
		"code moved a little":    {heat, shifted(heatCallers, 2), nil, NotMeasured},
		"another program":        {other, heatCallers, nil, NotMeasured},
		"a library of leaves":    {heat, nil, shifted(heatSampled, 1), NotMeasured},
	} {
		if err := Measured(c.binary, c.callers, c.sampled); reasonOf(err) != c.want {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestAStructureFileOfAnotherBuildIsNotUsed(t *testing.T) {
	other, path := open(t, testenv.Fixture("report", "before", "app")), filepath.Join(t.TempDir(), "app.hpcstruct")
	create(t, path, func(w io.Writer) error {
		return structxml.Write(t.Context(), w, structxml.Module{Path: other.Path(), BuildID: other.BuildID()}, other.Plan(other.Procs()), structxml.Options{})
	})
	var sites []Site
	for _, address := range heatCallers {
		sites = append(sites, Site{Value: address, Calls: true})
	}
	finder := &Finder{Structures: []string{path}}
	defer func() { must(t, finder.Close()) }()
	for module, want := range map[profile.Module]profile.Reason{
		{Path: "/gone/app", BuildID: other.BuildID()}: "",
		{Path: "/gone/app", BuildID: "0123"}:          profile.WrongBuild,
		{Path: "/gone/app"}:                           NotMeasured,
	} {
		if _, err := finder.Open(module, profile.HPCRun, sites); reasonOf(err) != want {
			t.Errorf("%+v: got %v, want %q", module, err, want)
		}
	}
}

func TestDamageIsToldEvenIfItCostAllLines(t *testing.T) {
	fixture, path := testenv.Fixture("report", "before", "app"), filepath.Join(t.TempDir(), "app")
	image, err := os.ReadFile(fixture)
	must(t, err)
	file, err := elf.NewFile(bytes.NewReader(image))
	must(t, err)
	copy(image[file.Section(".debug_info").Offset:], "\xff\xff\xff\x7f") // the unit's length
	must(t, os.WriteFile(path, image, 0o666))
	var finder Finder
	defer finder.Close()
	s, err := finder.Open(profile.Module{Path: path}, "", nil)
	must(t, err)
	if len(s.Notes(false)) == 0 {
		t.Error("there is no note")
	}
}

func FuzzRecipe(f *testing.F) {
	f.Add(Recipe{noDigest, 51, 2309, 0, "49585f6e"}.String())
	f.Fuzz(func(t *testing.T, text string) {
		if r, ok := ParseRecipe(text); ok {
			if again, _ := ParseRecipe(r.String()); again != r {
				t.Fatalf("%+v reads back as %+v", r, again)
			}
		}
	})
}
