package objfile

import (
	"bytes"
	"debug/elf"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func content(t testing.TB, fixture string) []byte {
	data, err := os.ReadFile(testenv.Fixture(fixture))
	must(t, err)
	return data
}

func open(t *testing.T, path string) *File {
	t.Helper()
	f, err := Open(path)
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func put(t *testing.T, path string, data []byte) string {
	must(t, os.MkdirAll(filepath.Dir(path), 0o777))
	must(t, os.WriteFile(path, data, 0o666))
	return path
}

// The standard library is the second opinion.
func TestSectionsAndSymbolsAgreeWithDebugELF(t *testing.T) {
	for _, name := range []string{"program/gcc", "program/clang-lto", "program/stripped.debug", "flow/gcc-powerpc64le.so", "flow/gcc-aarch64.so", "amdgpu/kernels-gfx90a.hsaco"} {
		ours := open(t, testenv.Fixture(name))
		theirs, err := elf.NewFile(bytes.NewReader(ours.Bytes()))
		must(t, err)
		for i, want := range theirs.Sections {
			if !ours.Sections[i].InFile() {
				continue
			}
			data, err := ours.Sections[i].Data()
			wantData, _ := want.Data()
			if err != nil || !bytes.Equal(data, wantData) {
				t.Errorf("%s: section %s differs (%v)", name, want.Name, err)
			}
			if addr, found := ours.AddrOfOffset(want.Offset); ours.Sections[i].IsCode() && (!found || addr != want.Addr || !ours.IsCode(addr)) {
				t.Errorf("%s: section %s is at %#x, want %#x", name, want.Name, addr, want.Addr)
			}
		}
		symbols, err := theirs.Symbols()
		must(t, err)
		table := ours.Symbols(elf.SHT_SYMTAB)
		if table.Len() != len(symbols)+1 {
			t.Fatalf("%s: %d symbols, want %d", name, table.Len()-1, len(symbols))
		}
		for i, want := range symbols {
			if got := table.At(i + 1); table.Name(got) != want.Name || got.Addr != want.Value || got.Size != want.Size || got.Type != elf.ST_TYPE(want.Info) || want.Section < elf.SHN_LORESERVE && got.Section != want.Section {
				t.Errorf("%s: got %+v, want %+v", name, got, want)
			}
		}
	}
}

func TestKindsOfFile(t *testing.T) {
	type kind struct{ library, debugOnly, relocatable, gpu, dwarf bool }
	for name, want := range map[string]kind{
		"heat/heat":                  {dwarf: true},
		"program/stripped":           {},
		"flow/gcc-x86_64.so":         {library: true},
		"program/riscv.o":            {relocatable: true, dwarf: true},
		"cubins/kernels-sm_80.cubin": {relocatable: true, gpu: true, dwarf: true},
	} {
		f := open(t, testenv.Fixture(name))
		if got := (kind{f.IsSharedLibrary(), f.IsDebugOnly(), f.Relocatable(), f.IsGPU(), f.HasDWARF()}); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if !open(t, testenv.Fixture("program/stripped.debug")).IsDebugOnly() {
		t.Error("a debug file passes for a binary")
	}
}

func TestARelocatableFileGetsDistinctAddresses(t *testing.T) {
	for _, name := range []string{"program/riscv.o", "perf/my-net.ko", "cubins/kernels-sm_80.cubin"} {
		f := open(t, testenv.Fixture(name))
		if code := f.CodeSections(); len(code) == 0 || code[0].Addr != 0 && !f.IsGPU() {
			t.Errorf("%s: its code does not start at 0", name)
		}
		for _, s := range f.Sections {
			if s.IsCode() && s.Size > 0 && (f.SectionAt(s.Addr) != s || f.SectionAt(s.End()-1) != s) {
				t.Errorf("%s: section %s overlaps another", name, s.Name)
			}
		}
	}
}

func TestBuildIDAndRelocationsAgreeWithReadelf(t *testing.T) {
	testenv.Need(t, "readelf")
	f := open(t, testenv.Fixture("program/gcc"))
	listing := testenv.Run(t, "readelf", "-nrW", f.Path)
	if f.BuildID == "" || !strings.Contains(listing, "Build ID: "+f.BuildID+"\n") {
		t.Errorf("build ID %q", f.BuildID)
	}
	slots := 0
	for line := range strings.Lines(listing) {
		if fields := strings.Fields(line); len(fields) > 4 && fields[2] == "R_X86_64_JUMP_SLOT" {
			addr, err := strconv.ParseUint(fields[0], 16, 64)
			must(t, err)
			name, _, _ := strings.Cut(fields[4], "@")
			if reloc, _ := f.DynamicRelocAt(addr); reloc.Symbol != name {
				t.Errorf("%#x: got %+v, want %s", addr, reloc, name)
			}
			slots++
		}
	}
	if slots == 0 {
		t.Error("readelf lists no slot")
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	dir, heat := t.TempDir(), content(t, "heat/heat")
	for path, want := range map[string]string{
		dir:                       "directory",
		dir + "/none":             "no such file",
		put(t, dir+"/empty", nil): "empty file",
		put(t, dir+"/text", []byte("some words")): "not an ELF file",
		put(t, dir+"/cut", heat[:len(heat)/2]):    "truncated",
	} {
		if _, err := Open(path); err == nil || !strings.HasPrefix(err.Error(), path) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAFileThatShrinksIsAnError(t *testing.T) {
	f := open(t, put(t, filepath.Join(t.TempDir(), "heat"), content(t, "heat/heat")))
	must(t, f.CheckUnchanged())
	must(t, os.Truncate(f.Path, 1))
	read := Guard(func() error { return errors.New(string(f.Bytes()[len(f.Bytes())-1:])) })
	if !errors.Is(read, ErrChanged) || !errors.Is(f.CheckUnchanged(), ErrChanged) {
		t.Errorf("got %v and %v", read, f.CheckUnchanged())
	}
}

func TestLinksResolveInsideSymFS(t *testing.T) {
	binary, dir := open(t, testenv.Fixture("program/stripped")), t.TempDir()
	root, target := filepath.Join(dir, "root"), filepath.Join(dir, "app.debug")
	put(t, target, content(t, "program/clang-lto")) // this machine has another build there
	want := put(t, filepath.Join(root, target), content(t, "program/stripped.debug"))
	link := DebugPath(filepath.Join(root, SystemDebugDir), binary.BuildID)
	must(t, os.MkdirAll(filepath.Dir(link), 0o777))
	must(t, os.Symlink(target, link))
	finder := Finder{SymFS: root}
	defer func() { must(t, finder.Close()) }()
	if debug := finder.DebugFile(binary); debug == nil || debug.Path != want {
		t.Errorf("did not find %s: %q", want, finder.Rejected())
	}
	if got := InRoot(root+"/../root", "/../../etc"); got != filepath.Join(RealPath(root), "etc") {
		t.Errorf("left the root for %s", got)
	}
}

func TestADebugFileOfAnotherBuildIsPassedOver(t *testing.T) {
	dir := t.TempDir()
	binary := open(t, put(t, dir+"/stripped", content(t, "program/stripped")))
	put(t, dir+"/stripped.debug", content(t, "program/clang-lto"))
	want := put(t, dir+"/.debug/stripped.debug", content(t, "program/stripped.debug"))
	var finder Finder
	defer func() { must(t, finder.Close()) }()
	debug := finder.DebugFile(binary)
	if debug == nil || debug.Path != RealPath(want) || !slices.ContainsFunc(finder.Rejected(), func(why string) bool { return strings.Contains(why, "another build") }) {
		t.Errorf("did not find %s: %q", want, finder.Rejected())
	}
}

// FuzzFile reads all that a file offers, without Guard, so that a panic shows.
func FuzzFile(f *testing.F) {
	for _, name := range []string{"perf/vmlinux", "perf/my-net.ko", "program/riscv.o", "program/stripped", "cubins/kernels-sm_80.cubin"} {
		f.Add(content(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := FromBytes("input", data)
		if _, panicked := errors.AsType[*PanicError](err); panicked {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		defer func() { must(t, file.Close()) }()
		for _, s := range file.Sections {
			_, _ = s.Data()
			for range s.Relocs() { //nolint:revive // reading them is the test
			}
			file.Pointer(s.Addr)
			file.DynamicRelocAt(s.Addr)
			file.ExternAt(s.End())
			file.At(s.Addr)
		}
		for _, table := range []Symbols{file.Symbols(elf.SHT_SYMTAB), file.Symbols(elf.SHT_DYNSYM)} {
			for i := range table.Len() {
				table.Name(table.At(i))
				table.InCode(table.At(i))
			}
		}
		for i, s := range file.CodeSections() {
			if i > 0 && s.Addr < file.CodeSections()[i-1].End() {
				t.Errorf("code section %s overlaps the one before", s.Name)
			}
		}
		file.IsSharedLibrary()
		file.DebugLink()
		file.supplementaryLink()
		_, _ = file.MiniDebugInfo()
	})
}
