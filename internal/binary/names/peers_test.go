package names

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/ianlancetaylor/demangle"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// peerNames reads link names, each with the text that a peer made of it.
func peerNames(t testing.TB, file string) map[string]string {
	data, err := os.ReadFile(testenv.Fixture("names", file))
	if err != nil {
		t.Fatal(err)
	}
	texts := map[string]string{}
	for line := range strings.Lines(string(data)) {
		link, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		texts[link] = text
	}
	return texts
}

// GNU's demangler forgets the space between closing brackets after an empty pack.
func squeeze(s string) string {
	return strings.ReplaceAll(strings.ReplaceAll(s, "> >", ">>"), "> >", ">>")
}

func TestCommonCxxNeedsNoLibrary(t *testing.T) {
	var d Demangler
	for link, gnu := range peerNames(t, "itanium.tsv") {
		got, ok := d.cxx.Append(nil, link, MaxLength)
		if !ok {
			t.Errorf("declined %s", link)
		} else if library := demangle.Filter(link); squeeze(string(got)) != squeeze(gnu) && string(got) != library {
			t.Errorf("%s\n    ours %s\n     GNU %s\n library %s", link, got, gnu, library)
		}
	}
}

func TestStandardLibraryNames(t *testing.T) {
	testenv.Need(t, "g++", "nm")
	path := strings.TrimSpace(testenv.Run(t, "g++", "-print-file-name=libstdc++.so"))
	links := strings.Fields(testenv.Run(t, "nm", "-Dj", "--without-symbol-versions", path))
	if len(links) < 1000 {
		t.Fatalf("only %d names in %s", len(links), path)
	}
	for _, link := range links {
		if got, want := Readable(link), demangle.Filter(link); got != want {
			t.Errorf("%s\n got %s\nwant %s", link, got, want)
		}
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	var d Demangler
	var text []byte
	links := peerNames(t, "itanium.tsv")
	if n := testing.AllocsPerRun(3, func() {
		for link := range links {
			text = d.Append(text[:0], link)
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestMicrosoftNamesMatchLLVM(t *testing.T) {
	identifier := regexp.MustCompile(`<lambda_\w+>|\w+`)
	for link, full := range peerNames(t, "microsoft.tsv") {
		got := Readable(link)
		if got == link {
			t.Errorf("cannot read %s, which is %s", link, full)
		}
		// The words of the short name stand in the full one, in order.
		rest := strings.NewReplacer(" dtor'", " destructor'", " ctor", " constructor").Replace(full)
		for _, word := range identifier.FindAllString(strings.TrimSuffix(got, " cast"), -1) {
			var found bool
			if _, rest, found = strings.Cut(rest, word); !found {
				t.Errorf("%s reads %s, but is %s", link, got, full)
			}
		}
	}
}

// libraryDeparts matches the grammar in which the library can differ from GNU's
// demangler: template parameters, packs, lambdas, expressions, tagged
// constructors, and qualifiers that meet through a substitution.
var libraryDeparts = regexp.MustCompile(`T[_0-9]|D[pTtv]|[IJ]E|Ul|X|A[^0-9_]|[CD][0-5I].*B|cv|[rV]`)

func FuzzCxxAgainstLibrary(f *testing.F) {
	for link := range peerNames(f, "itanium.tsv") {
		f.Add(link)
	}
	var d Demangler
	f.Fuzz(func(t *testing.T, link string) {
		got, ok := d.cxx.Append(nil, link, MaxLength)
		if !ok || len(got) >= MaxLength || libraryDeparts.MatchString(link) || oldRustEnd(link) > 0 {
			return
		}
		if want, ok := byLibrary(link); ok && string(got) != want {
			t.Errorf("%s\n got %s\nwant %s", link, got, want)
		}
	})
}

func FuzzNames(f *testing.F) {
	for _, file := range []string{"itanium.tsv", "microsoft.tsv"} {
		for link := range peerNames(f, file) {
			f.Add(link)
		}
	}
	f.Add("_RNvCs1234_7mycrate3foo.llvm.77")
	f.Add("_QMsolverFstepPinner..omp_par")
	f.Fuzz(func(t *testing.T, link string) {
		readable := Readable(link)
		if (readable == "") != (link == "") {
			t.Errorf("Readable(%q) = %q", link, readable)
		}
		for _, name := range []string{link, readable} {
			if short := Short(name); len(short) > len(name) || short == "" && name != "" {
				t.Errorf("Short(%q) = %q", name, short)
			}
		}
		if parent, _ := Region(link); !strings.Contains(link, parent) {
			t.Errorf("Region(%q) = %q", link, parent)
		}
	})
}

func TestRustNamesMatchGNU(t *testing.T) {
	for link, want := range peerNames(t, "rust.tsv") {
		if got := Readable(link); got != want {
			t.Errorf("%s\n got %s\nwant %s", link, got, want)
		}
	}
}
