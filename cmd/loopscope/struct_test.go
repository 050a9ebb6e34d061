package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// structCmd runs the command that TestMain puts on the PATH.
func structCmd(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "loopscope", append([]string{"struct"}, args...)...)
}

func readTree(t *testing.T, dir string) map[string][]byte {
	files := map[string][]byte{}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if err == nil {
			files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return files
}

func TestAKilledRunLeavesWholeFiles(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere a temporary file stays until the next run")
	}
	dir := t.TempDir()
	structs := filepath.Join(dir, "structs")
	var modules []string
	for i := range 60 {
		modules = append(modules, filepath.Join(dir, fmt.Sprint("lib", i)))
		if err := os.Symlink(testenv.Fixture("cubins", "flow-G-sm_80.cubin"), modules[i]); err != nil {
			t.Fatal(err)
		}
	}
	if err := hpcruntest.New(0, 0, "N", modules...).WriteIn(dir); err != nil {
		t.Fatal(err)
	}
	testenv.Output(t, structCmd(t, dir))
	want := readTree(t, structs)
	testenv.Output(t, structCmd(t, "--clean", dir))

	// Each run is killed as soon as it has added something, until one has nothing left to do.
	for have := 0; have < len(modules); {
		cmd := structCmd(t, "-j4", dir)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Microsecond) {
			if entries, _ := os.ReadDir(structs); len(entries) > min(have+4, len(modules)-1) {
				break
			}
		}
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()         // and otherwise reports the signal
		files := readTree(t, structs)
		for name, data := range files {
			if !bytes.HasSuffix(data, []byte("</HPCToolkitStructure>\n")) {
				t.Fatalf("%s is not whole", name)
			}
		}
		if len(files) <= have {
			t.Fatal("a run added nothing")
		}
		have = len(files)
	}
	testenv.Output(t, structCmd(t, dir))
	if got := readTree(t, structs); !maps.EqualFunc(got, want, bytes.Equal) || len(got) != len(modules) {
		t.Errorf("%d files differ from the %d of an undisturbed run", len(got), len(want))
	}
}
