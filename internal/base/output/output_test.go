package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func writing(text string, then func() error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return errors.Join(err, then())
	}
}

func succeed() error { return nil }

// expect checks that a directory holds one file, with this text and mode.
func expect(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	data, readErr := os.ReadFile(path)
	info, statErr := os.Stat(path)
	entries, listErr := os.ReadDir(filepath.Dir(path))
	if err := errors.Join(readErr, statErr, listErr); err != nil {
		t.Fatal(err)
	}
	if string(data) != text || info.Mode() != mode || len(entries) != 1 {
		t.Errorf("%d bytes with mode %v, among %v", len(data), info.Mode(), entries)
	}
}

func TestAFileIsReplacedWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("n", 255))
	if err := errors.Join(os.WriteFile(path, []byte("old"), 0o600), os.Chmod(path, 0o662)); err != nil {
		t.Fatal(err)
	}
	large, failure := strings.Repeat("x", 2*bufferSize), errors.New("no")
	if err := Write(t.Context(), path, nil, writing(large, func() error { return failure })); !errors.Is(err, failure) {
		t.Error(err)
	}
	expect(t, path, "old", 0o662)

	ctx, cancel := context.WithCancel(t.Context())
	if err := Write(ctx, path, nil, writing(large, func() error { cancel(); return nil })); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	expect(t, path, "old", 0o662)

	link := filepath.Join(t.TempDir(), "link")
	if err := errors.Join(os.Symlink(path, link), Write(t.Context(), link, nil, writing(large, succeed))); err != nil {
		t.Error(err)
	}
	expect(t, path, large, 0o662)
}

func TestADescriptorKeepsWhatItHolds(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for _, name := range []string{Stdout, "/dev/stdout", fmt.Sprint("/dev/fd/", log.Fd())} {
		if err := Write(t.Context(), name, log, writing("x", succeed)); err != nil {
			t.Error(err)
		}
	}
	expect(t, path, "xxx", 0o600)
}

func TestErrorsNameTheUsersPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent", "out")
	if err := Write(t.Context(), path, nil, writing("", succeed)); err == nil || err.Error() != "cannot write "+path+": no such file or directory" {
		t.Error(err)
	}
}

func TestTemporaryNamesAreRecognised(t *testing.T) {
	p, err := create(filepath.Join(t.TempDir(), "a.hpcstruct"))
	if err != nil {
		t.Fatal(err)
	}
	defer p.file.Close()
	if target, ok := TargetOf(filepath.Base(p.name)); !ok || target != "a.hpcstruct" {
		t.Errorf("%s is for %q", p.name, target)
	}
	for _, name := range []string{"a.hpcstruct", ".a.hpcstruct", "a" + temporaryMark + "X", temporaryMark} {
		if _, ok := TargetOf(name); ok {
			t.Errorf("%s is taken for a temporary file", name)
		}
	}
}
