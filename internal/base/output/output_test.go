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

	"github.com/loopscope/loopscope/internal/base/input"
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
	p, err := Create(t.Context(), filepath.Join(t.TempDir(), "a.hpcstruct"))
	if err != nil {
		t.Fatal(err)
	}
	defer p.Discard()
	if target, ok := TargetOf(filepath.Base(p.temporary)); !ok || target != "a.hpcstruct" {
		t.Errorf("%s is for %q", p.temporary, target)
	}
	for _, name := range []string{"a.hpcstruct", ".a.hpcstruct", "a" + temporaryMark + "X", temporaryMark} {
		if _, ok := TargetOf(name); ok {
			t.Errorf("%s is taken for a temporary file", name)
		}
	}
}

func TestAnInputIsNeverReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.c")
	alias := filepath.Join(t.TempDir(), "alias")
	if err := errors.Join(os.WriteFile(path, []byte("source"), 0o600), os.Link(path, alias)); err != nil {
		t.Fatal(err)
	}
	readsIt := func() error { _, err := input.ReadFile(alias); return err }
	for _, fill := range []func() error{readsIt, succeed} { // while the output is written, and before
		if err := Write(t.Context(), path, nil, writing("report", fill)); err == nil || !strings.Contains(err.Error(), "would replace the input") {
			t.Error(err)
		}
		expect(t, path, "source", 0o600)
	}
}

func TestAReadOnlyFileStays(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kept")
	if err := os.WriteFile(path, []byte("old"), 0o400); err != nil {
		t.Fatal(err)
	}
	fill := writing("new", succeed)
	if Check(path) == nil || Write(t.Context(), path, nil, fill) == nil || Replace(t.Context(), path, fill) == nil {
		t.Error("it was not refused")
	}
	expect(t, path, "old", 0o400)
}

func TestDanglingLinksAreFollowed(t *testing.T) {
	top := t.TempDir()
	at := func(name string) string { return filepath.Join(top, name) }
	err := errors.Join(os.MkdirAll(at("real/links"), 0o777), os.Mkdir(at("real/out"), 0o777), os.Symlink("real/links", at("links")),
		os.Symlink("second", at("links/first")), os.Symlink("../out/file", at("links/second")), os.Symlink("loop", at("loop")))
	if err := errors.Join(err, Store(t.Context(), at("links/first"), writing("x", succeed))); err != nil {
		t.Fatal(err)
	}
	if data, err := os.ReadFile(at("real/out/file")); string(data) != "x" {
		t.Error(err)
	}
	if Write(t.Context(), at("loop"), nil, writing("x", succeed)) == nil {
		t.Error("a link to itself was replaced")
	}
}
