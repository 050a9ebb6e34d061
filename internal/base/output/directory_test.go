package output

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/base/input"
)

func filling(name string, then func() error) func(*os.Root) error {
	return func(dir *os.Root) error {
		return errors.Join(dir.Mkdir("sub", 0o777), dir.WriteFile("sub/"+name, nil, 0o666), then())
	}
}

// expectTree compares all the names below the current directory.
func expectTree(t *testing.T, want string) {
	t.Helper()
	var names []string
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		names = append(names, path)
		return err
	})
	if got := strings.Join(names[1:], " "); got != want || err != nil {
		t.Errorf("found %q, want %q (%v)", got, want, err)
	}
}

func TestADirectoryAppearsWholeOrNotAtAll(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"db", "."} {
		ctx, cancel := context.WithCancel(t.Context())
		for _, end := range []func() error{func() error { return os.ErrInvalid }, func() error { cancel(); return nil }} {
			if WriteDir(ctx, path, DirOptions{}, filling("a", end)) == nil {
				t.Error("no error")
			}
			expectTree(t, "")
		}
	}
	if err := errors.Join(os.Symlink("db", "link"), WriteDir(t.Context(), "link/", DirOptions{Durable: true}, filling("a", succeed))); err != nil {
		t.Error(err)
	}
	expectTree(t, "db db/sub db/sub/a link")
}

func TestAnExistingDirectoryKeepsItsMode(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Chmod(".", 0o710), WriteDir(t.Context(), ".", DirOptions{}, filling("a", succeed))); err != nil {
		t.Error(err)
	}
	if info, err := os.Stat("."); err != nil || info.Mode().Perm() != 0o710 {
		t.Error(info, err)
	}
	expectTree(t, "sub sub/a")
}

func TestOverwritingADirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name string, overwrite bool) error {
		return WriteDir(t.Context(), "db", DirOptions{Overwrite: overwrite}, filling(name, succeed))
	}
	if err := write("a", false); err != nil || write("b", false) == nil {
		t.Errorf("only the first should succeed: %v", err)
	}
	expectTree(t, "db db/sub db/sub/a")
	if err := write("c", true); err != nil {
		t.Error(err)
	}
	if _, err := input.ReadFile("db/sub/c"); err != nil || write("d", true) == nil {
		t.Errorf("an input was not guarded: %v", err)
	}
	expectTree(t, "db db/sub db/sub/c")
}

func TestWhatAKilledRunLeftIsRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	left, then := temporaryName("db"), time.Now().Add(-2*leftoverAge)
	if err := errors.Join(os.MkdirAll(left+"/new", 0o777), os.Chtimes(left, then, then), WriteDir(t.Context(), "db", DirOptions{}, filling("a", succeed))); err != nil {
		t.Error(err)
	}
	expectTree(t, "db db/sub db/sub/a")
}
