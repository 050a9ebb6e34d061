//go:build linux && (amd64 || arm64)

package record

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACopyOutlivesAKilledOne(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app")
	abandoned, err := claimCopy(path)
	if err != nil {
		t.Fatal(err)
	}
	defer abandoned.Close()
	if err := place(path, strings.NewReader("first"), nil); err != nil {
		t.Fatal(err)
	}
	if err := place(path, strings.NewReader("second"), nil); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second copy gives %v", err)
	}
	if content, _ := os.ReadFile(path); string(content) != "first" {
		t.Errorf("the copy holds %q", content)
	}
}
