package symtab

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func listingFixture(name string) string { return testenv.Fixture("symbols", name) }

func mustList(t *testing.T, content string) *Listing {
	t.Helper()
	l, err := ReadListing("listing", strings.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func mustOpenListing(t *testing.T, slice string, paths ...string) *Listing {
	t.Helper()
	l, err := OpenListingSlice(slice, paths...)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// owners describes who owns which bytes, as "START-END NAME=ALIAS".
func owners(l *Listing) (list []string) {
	for _, span := range l.Table().Spans() {
		var all []string
		for _, symbol := range l.Table().Symbols(span.Entry) {
			all = append(all, symbol.Name)
		}
		end := fmt.Sprintf("%x", span.End)
		if span.End == OpenEnd {
			end = ""
		}
		list = append(list, fmt.Sprintf("%x-%s %s", span.Start, end, strings.Join(all, "=")))
	}
	return list
}

func TestListingFormats(t *testing.T) {
	for name, test := range map[string]struct {
		content string
		want    []string
	}{
		"nm with sizes, unsorted": {`
0000000000001100 0000000000000010 W isnan
                 U abort@GLIBC_2.2.5
0000000000001100 0000000000000010 T __isnan@@GLIBC_2.2.5
0000000000001108 t inner_label
0000000000001000 0000000000000020 t int ns::f<int, char>(int) [clone .cold]
0000000000001200 T no_size
0000000000001300 0000000000000004 R constant
0000000000004000 W data_start
0000000000004000 D __data_start
0000000000000005 A absolute
`, []string{"1000-1020 int ns::f<int, char>(int) [clone .cold]", "1100-1110 __isnan=isnan", "1200-1300 no_size"}},
		"nm of 32 bits, as Windows saves it": {
			"\ufeffsymbols of a.out:\r\n\r\n08049000 W first\r\n08049000 W second\r\n08049040\tT\tmain\t/src/a.c:7\r\n",
			[]string{"8049000-8049040 first=second", "8049040- main"}},
		"lines that end in CR": {"00001000 T f\r00001010 T g\r", []string{"1000-1010 f", "1010- g"}},
		"nm of macOS": {`
0000000100000000 T __mh_execute_header
0000000100000f00 T _main
0000000100000f80 t -[View draw:]
                 U dyld_stub_binder
`, []string{"100000f00-100000f80 _main", "100000f80- -[View draw:]"}},
		"MSVC map": {strings.ReplaceAll(` Start         Length     Name                   Class
 0001:00000000 00000100H .text$mn                CODE
 0002:00000000 00000010H .data                   DATA
  Address         Publics by Value              Rva+Base       Lib:Object
 0000:00000000       ___ImageBase               00400000     <linker-defined>
 0001:00000000       ?Print@@YAXXZ              00401000 f   a.obj
 0001:00000080       _folded                    00401080 f i a.obj
 0001:00000080       _DllMain@12                00401080 f   a.obj
 0002:00000000       _counter                   00402000     a.obj
 entry point at        0001:00000080
 Static symbols
 0001:00000040       _hidden                    00401040 f   a.obj
 0001:00000048       $LN12                      00401048     a.obj
`, "\n", "\r\n"), []string{"401000-401040 ?Print@@YAXXZ", "401040-401080 _hidden", "401080-401100 _DllMain@12=_folded"}},
		"perf map": {"7f0000001000 100 LazyCompile:*old a.js:1\n0x7f0000001080 0x100 new\n7f00000",
			[]string{"7f0000001000-7f0000001080 LazyCompile:*old a.js:1", "7f0000001080-7f0000001100 <ambiguous: LazyCompile:*old a.js:1 or new>", "7f0000001100-7f0000001180 new"}},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, owners(mustList(t, test.content))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestBadListings(t *testing.T) {
	for content, want := range map[string]string{
		"":                                       "listing: no symbols",
		"main T 1139 b\n":                        "listing: no symbols",
		"\x1f\x8b\x08\x00":                       "listing: neither text nor",
		"00001000 T f\n00001010 T g\n00001020\n": "listing:3: want ADDRESS [SIZE] TYPE NAME",
	} {
		if _, err := ReadListing("listing", strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", content, err, want)
		}
	}
}

func TestKallsyms(t *testing.T) {
	k, err := ReadKallsyms("kallsyms", strings.NewReader(`ffffffffc0400010 t ext4_last	[ext4]
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _text
ffffffff81000000 T startup_64
ffffffff81000200 T schedule
ffffffff81000300 T _etext
ffffffffc0400000 t ext4_first	[ext4]
ffffffffc0800000 t xfs_only [xfs]
`))
	if err != nil {
		t.Fatal(err)
	}
	for addr, want := range map[uint64]string{
		0x10:               " ",
		0xffffffff81000001: "startup_64 ",
		0xffffffff810002ff: "schedule ",
		0xffffffff81000300: " ",
		0xffffffffc0400020: "ext4_last ext4",
		0xffffffffc0500000: " ",
		0xffffffffc0800010: "xfs_only xfs",
		0xffffffffc0900000: " ",
	} {
		if symbol, module, _ := k.Lookup(addr); symbol.Name+" "+module != want {
			t.Errorf("%#x is %s [%s], want %q", addr, symbol.Name, module, want)
		}
	}
	text, _ := k.Address("_text")
	start, _ := k.ModuleStart("ext4")
	if _, found := k.ModuleStart("btrfs"); text != 0xffffffff81000000 || start != 0xffffffffc0400000 || found {
		t.Errorf("_text %#x, ext4 %#x, btrfs %v", text, start, found)
	}
	_, err = ReadKallsyms("kallsyms", strings.NewReader("0000000000000000 T _text\n0000000000000000 T schedule\n"))
	if !errors.Is(err, ErrHiddenAddresses) {
		t.Errorf("all zero: %v", err)
	}
}

func TestReadelfWideAndNarrowAgree(t *testing.T) {
	testenv.Need(t, "readelf")
	wide := mustOpenListing(t, "", listingFixture("live.readelf"))
	everything := mustList(t, testenv.Run(t, "readelf", "-a", listingFixture("live")))
	if diff := cmp.Diff(wide.Layout().Sections(), everything.Layout().Sections(), cmp.FilterPath(
		func(p cmp.Path) bool { return p.Last().String() == ".Name" }, cmp.Ignore())); diff != "" { // narrow rows cut names
		t.Error(diff)
	}
	if len(wide.Layout().Sections()) < 20 || everything.BuildID == "" {
		t.Errorf("%d sections, build ID %q", len(wide.Layout().Sections()), everything.BuildID)
	}
	if err := everything.CheckModule("live", "0123"); err == nil {
		t.Error("took the listing of another build")
	}
}

func TestLocateFromNmAlone(t *testing.T) {
	const start = 0x7f0000001000
	for name, test := range map[string]struct {
		content string
		mapping Mapping
		want    uint64 // for the mapping's byte 0x10; 0 if it cannot be known
	}{
		"not moved":        {"00401000 T f\n", Mapping{Start: 0x401000, End: 0x402000, Offset: 0x1000}, 0x401010},
		"whole image":      {"00001000 T f\n", Mapping{Start: start, End: start + 0x3000, NoOffset: true}, 0x10},
		"code by bfd":      {"00001000 T f\n", Mapping{Start: start, End: start + 0x3000, Offset: 0x1000}, 0x1010},
		"code by lld":      {"00001a00 t f\n", Mapping{Start: start, End: start + 0x1000}, 0x1010},
		"image is known":   {"00005a00 T f\n", Mapping{Start: start, End: start + 0x8000, ImageStart: start - 0x1000, ImageEnd: start + 0x9000}, 0x1010},
		"exports only":     {"00005a00 T f\n", Mapping{Start: start, End: start + 0x8000, Offset: 0x2000}, 0},
		"macOS with slide": {"100000000 T __mh_execute_header\n100000f00 T _f\n", Mapping{Start: 0x100004000, End: 0x100008000, NoOffset: true}, 0x100000010},
	} {
		got, ok := mustList(t, test.content).Locate(test.mapping.Start+0x10, test.mapping)
		if ok != (test.want != 0) || ok && got != test.want {
			t.Errorf("%s: got %#x, %v; want %#x", name, got, ok, test.want)
		}
	}
}

func TestMachO(t *testing.T) {
	fat := listingFixture("shapes.fat")
	if _, err := OpenListing(fat); err == nil || !strings.Contains(err.Error(), "x86_64, arm64") {
		t.Errorf("with no choice: %v", err)
	}
	slice := mustOpenListing(t, "x86_64", fat)
	want, byNm := owners(slice), owners(mustOpenListing(t, "", listingFixture("shapes.macos.nm")))
	if last := len(want) - 1; len(byNm) != len(want) || !cmp.Equal(want[:last], byNm[:last]) {
		t.Errorf("the slice has %q, nm has %q", want, byNm)
	}
	if arm := mustOpenListing(t, "arm64", fat); arm.BuildID == slice.BuildID || cmp.Equal(owners(arm), want) {
		t.Error("both slices read alike")
	}

	stripped := owners(mustOpenListing(t, "", listingFixture("shapes.stripped")))
	for _, owner := range stripped {
		if !strings.Contains(strings.Join(want, "\n"), owner) {
			t.Errorf("stripping changed %s", owner)
		}
	}
	if len(stripped) >= len(want) {
		t.Errorf("the stripped file has %q", stripped)
	}

	beside := filepath.Join(t.TempDir(), "shapes")
	if err := errors.Join(os.Symlink(listingFixture("shapes.stripped"), beside), os.Symlink(listingFixture("shapes.dSYM"), beside+".dSYM")); err != nil {
		t.Fatal(err)
	}
	for name, l := range map[string]*Listing{
		"by UUID":     mustOpenListing(t, strings.ToUpper(slice.BuildID), fat),
		"dSYM":        mustOpenListing(t, "", listingFixture("shapes.dSYM")),
		"dSYM beside": mustOpenListing(t, "", beside),
	} {
		if diff := cmp.Diff(want, owners(l)); diff != "" {
			t.Error(name, diff)
		}
	}
}

func TestMachOWithWideOffsetsAndDottedNames(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f.c", []byte(`int part(void) __asm__("_f.cold.1"); int part(void) { return 1; }`), 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "clang-19", "--target=arm64-apple-macos11", "-c", "f.c")
	testenv.Run(t, "ld64.lld-19", "-arch", "arm64", "-platform_version", "macos", "11", "11", "-dylib", "f.o", "-o", "thin")
	testenv.Run(t, "llvm-lipo-19", "-create", "-fat64", "thin", "-output", "fat")
	if table := mustOpenListing(t, "", "fat").Table(); table.Len() != 1 || table.Name(0) != "_f.cold.1" {
		t.Errorf("got %+v", table)
	}
}

func TestWindows(t *testing.T) {
	linkMap := mustOpenListing(t, "", listingFixture("shapes.map"))
	coff := mustOpenListing(t, "", listingFixture("shapes-coff.exe"))
	exports := mustOpenListing(t, "", listingFixture("shapes.exe"))
	nameAt := func(l *Listing, addr uint64) string {
		link, _ := l.Locate(addr, Mapping{Start: 0x7ff600000000, End: 0x7ff600005000, NoOffset: true})
		if id, ok := l.Table().Lookup(link); ok {
			return l.Table().Name(id)
		}
		return ""
	}
	for addr, want := range map[uint64][3]string{
		0x7ff600001021: {"?exported@@YAHH@Z", "?exported@@YAHH@Z", "?exported@@YAHH@Z"},
		0x7ff600001031: {"?hidden@@YAHH@Z", "?hidden@@YAHH@Z", ""},
		0x7ff600001800: {},
		0x7ff600003000: {},
	} {
		if got := [3]string{nameAt(linkMap, addr), nameAt(coff, addr), nameAt(exports, addr)}; got != want {
			t.Errorf("%#x is %q, want %q", addr, got, want)
		}
	}
	if linkMap.CheckModule(`C:\shapes.EXE`, "") != nil || linkMap.CheckModule("shapes.dll", "") == nil {
		t.Error("the map is that of a program")
	}
}

func FuzzListing(f *testing.F) {
	for _, name := range []string{"live.nm", "live.readelf", "shapes.map", "shapes.macos.nm", "shapes.stripped", "shapes.exe", "shapes-coff.exe"} {
		data, err := os.ReadFile(listingFixture(name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte("1000 20 jitted\nffffffffc0000000 t f\t[m]\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := new(Listing)
		if l.read("fuzz", bytes.NewReader(data), "") != nil {
			return
		}
		if _, err := l.finish("fuzz"); err != nil {
			return
		}
		var end uint64
		for _, span := range l.Table().Spans() {
			if span.Start < end || span.End <= span.Start {
				t.Fatalf("span %x-%x after %x", span.Start, span.End, end)
			}
			end = span.End
		}
	})
}

func FuzzKallsymsAndPerfMap(f *testing.F) {
	f.Add("ffffffff81000000 T _text\nffffffffc0000000 t f\t[m]\n", uint64(0xffffffffc0000010))
	f.Add("1000 20 jitted\n0x1010 ffffffffffffffff later\n", uint64(0x1018))
	f.Fuzz(func(t *testing.T, content string, addr uint64) {
		check := func(symbol Symbol, found bool) {
			if found && (addr < symbol.Addr || addr-symbol.Addr >= symbol.Size) {
				t.Fatalf("%+v does not hold %#x", symbol, addr)
			}
		}
		if k, err := ReadKallsyms("fuzz", strings.NewReader(content)); err == nil {
			symbol, _, found := k.Lookup(addr)
			check(symbol, found)
		}
		if m, err := ReadPerfMap("fuzz", strings.NewReader(content)); err == nil {
			check(m.Lookup(addr))
		}
	})
}

func TestOtherOutputIsReadRightOrRefused(t *testing.T) {
	heat := testenv.Fixture("heat", "heat")
	for command, cause := range map[string]string{
		"nm": "", "nm -n": "", "nm -rn": "", "nm -S --size-sort": "", "nm -a": "",
		"nm --size-sort": "are sizes", "nm -r --size-sort": "are sizes", "nm -td --size-sort": "are sizes",
		"nm -td": "decimal or octal", "nm -S -td": "decimal or octal", "nm -to": "decimal or octal", "nm -g -td": "decimal or octal",
		"nm " + heat: "several files", "objdump -x": "objdump", "objdump -t": "objdump",
	} {
		tool, option, _ := strings.Cut(command, " ")
		options := strings.Fields(option)
		if option == heat {
			options = []string{heat}
		}
		l, err := ReadListing("listing", strings.NewReader(testenv.Run(t, tool, append(options, heat)...)))
		if cause == "" && (err != nil || !slices.Contains(owners(l), "10b0-1210 main")) || cause != "" && !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%s: %v, want %q", command, err, cause)
		}
	}
	for _, linkerMap := range []string{
		"\nLinker script and memory map\n .text 0x0000000000001040\n   0x1040 0x22 a.o\n",
		"     VMA      LMA     Size Align Out     In      Symbol\n     2a8      2a8       1c     1 .interp\n",
	} {
		if _, err := ReadListing("listing", strings.NewReader(linkerMap)); !strings.Contains(fmt.Sprint(err), "linker's map") {
			t.Errorf("%q: %v", linkerMap, err)
		}
	}
}
