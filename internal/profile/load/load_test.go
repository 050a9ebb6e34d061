package load

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	runtimepprof "runtime/pprof"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// saved gives every input a name that says nothing of its format.
func saved(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestFormatsAreRecognisedByContent(t *testing.T) {
	var stacks bytes.Buffer
	recording, err := os.ReadFile(testenv.Fixture("perf", "tasks.data"))
	if err != nil || runtimepprof.Lookup("goroutine").WriteTo(&stacks, 0) != nil {
		t.Fatal(err)
	}
	loader := New(profile.Options{Binary: testenv.Fixture("heat", "heat")})
	want := func(format profile.Format, p *profile.Profile, err error) {
		t.Helper()
		if err != nil || p.Format != format || len(p.Samples) == 0 {
			t.Errorf("%s: %v, or another format, or no samples", format, err)
		}
	}
	for format, content := range map[profile.Format]string{
		profile.Perf: string(recording), profile.Pprof: stacks.String(), profile.V8: "tick,0x10,1,0,0x0,0\n", profile.Plain: "0x12a0 3\n",
	} {
		p, err := loader.Read(t.Context(), saved(t, content))
		want(format, p, err)
		p, err = loader.readStream(t.Context(), "pipe", strings.NewReader(content))
		want(format, p, err)
	}
	files, _ := filepath.Glob(testenv.Fixture("heat", "heat.m", "*.hpcrun"))
	for _, path := range []string{testenv.Fixture("heat", "heat.m"), files[0]} {
		p, err := loader.Read(t.Context(), path)
		want(profile.HPCRun, p, err)
	}
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	if _, err := w.Write([]byte("PERFILE2")); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	for path, message := range map[string]string{
		saved(t, ""):                       "input: the file is empty",
		saved(t, "Dear reader,\n"):         "input: not a profile",
		saved(t, "0x12a0 3\n"):             "input: a list of addresses needs --binary",
		saved(t, packed.String()):          "must be unpacked first",
		testenv.Fixture("heat", "heat"):    "heat: a binary, not a profile",
		filepath.Join(t.TempDir(), "none"): "none: no such file",
	} {
		_, err := New(profile.Options{}).Read(t.Context(), path)
		profiletest.WantError(t, err, message)
	}
}
