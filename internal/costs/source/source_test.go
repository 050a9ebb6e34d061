package source

import (
	"crypto/md5"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/loopscope/loopscope/banal"
)

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sum(content string) []byte {
	s := md5.Sum([]byte(content))
	return s[:]
}

func TestOnlySourceFilesAreRead(t *testing.T) {
	dir := t.TempDir()
	secret := write(t, dir, "private/key", "secret")
	must(t, os.Symlink(secret, filepath.Join(dir, "link.c")))
	must(t, os.Symlink(write(t, dir, "real.c", "int x;"), filepath.Join(dir, "fair.c")))
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe.c"), 0o644))
	must(t, os.Mkdir(filepath.Join(dir, "folder.c"), 0o755))
	for _, name := range []string{"notes.txt", "include/c++/vector", "include/.token", "a.F90", "a.js"} {
		write(t, dir, name, "text")
	}
	write(t, dir, "object.c", "\x7fELF\x00")
	for _, c := range []struct {
		name      string
		languages Language
		want      Status
	}{
		{"fair.c", 0, Current}, {"include/c++/vector", C, Current}, {"a.F90", Fortran, Current}, {"a.js", JavaScript, Current},
		{"private/key", 0, Refused}, {"include/../private/key", 0, Refused}, {"link.c", 0, Refused}, {"include/.token", 0, Refused},
		{"pipe.c", 0, Refused}, {"folder.c", 0, Refused}, {"notes.txt", 0, Refused}, {"object.c", 0, Refused},
		{"a.F90", C, Refused}, {"a.js", 0, Refused}, {"gone.c", 0, Missing},
	} {
		got := Finder{}.Read(Record{Path: dir + "/" + c.name, Languages: c.languages})
		if got.Status != c.want || (got.Lines != nil) != (c.want == Current) {
			t.Errorf("%s: got %+v, want status %q", c.name, got, c.want)
		}
	}
}

func TestStaleFilesAreMarked(t *testing.T) {
	path := write(t, t.TempDir(), "a.c", "one\rtwo\r\n")
	time.Sleep(20 * time.Millisecond)
	write(t, filepath.Dir(path), "a.c", "one\rtwo\r\n") // in place, as an editor would
	past, future := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	for _, c := range []struct {
		record Record
		want   Status
	}{
		{Record{Path: path, Built: past}, Newer},
		{Record{Path: path, Built: future}, Current},
		{Record{Path: path, Built: future, Starts: []banal.LineStart{{Line: 1, Column: 1}, {Line: 2, Column: 3}}}, Current},
		{Record{Path: path, Built: future, Starts: []banal.LineStart{{Line: 2, Column: 9}, {Line: 3}}}, Misaligned},
		{Record{Path: path, Built: past, MD5: sum("one\rtwo\r\n")}, Current},
		{Record{Path: path, Built: future, MD5: sum("other")}, Changed},
	} {
		if got := (Finder{}).Read(c.record); got.Status != c.want || slices.Equal(got.Lines, []string{"one", "two"}) != (c.want == Current) {
			t.Errorf("%+v: got %+v, want status %q", c.record, got, c.want)
		}
	}
}

func TestMovedFilesAreFound(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "tree/util.c", "short")
	write(t, dir, "tree/io/util.c", "long")
	write(t, dir, "outside.c", "outside")
	inTree := Finder{Dirs: []string{filepath.Join(dir, "tree")}}
	replacing := Finder{Replace: strings.NewReplacer("/build", dir+"/tree").Replace}
	for _, c := range []struct {
		finder Finder
		record Record
		want   []string
	}{
		{inTree, Record{Path: "/build/io/util.c"}, []string{"long"}},
		{inTree, Record{Path: "/build/io/util.c", MD5: sum("short")}, []string{"short"}},
		{inTree, Record{Path: "../outside.c"}, nil},
		{replacing, Record{Path: "/build/util.c"}, []string{"short"}},
	} {
		if got := c.finder.Read(c.record); !slices.Equal(got.Lines, c.want) {
			t.Errorf("%+v: got %+v, want %q", c.record, got, c.want)
		}
	}
}

func TestFortranIsHeldAgainstItsColumns(t *testing.T) {
	lines := []string{"subroutine s(a)", "  a(1) = a(2) + a(3)", "  a(2) = 10 * 2", "  a(3) = 0", "end"}
	starts := []banal.LineStart{{Line: 1, Column: 12}, {Line: 2, Column: 20}, {Line: 3, Column: 15}, {Line: 4, Column: 10}, {Line: 5, Column: 132}}
	if contradicts(starts, lines, Fortran, hasTrueColumns("s.f90", lines)) {
		t.Error("the text that was compiled is refused")
	}
	if !contradicts(starts, lines[1:], Fortran, hasTrueColumns("s.f90", lines)) {
		t.Error("a text without its first line is accepted")
	}
}
