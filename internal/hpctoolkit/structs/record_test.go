package structs

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestADamagedFileIsWrittenAgain(t *testing.T) {
	l, _ := heatLab(t)
	l.fill(Options{}, Current)
	edit(t, l.structs("heat.hpcstruct"), `l="25"`, `l="35"`)
	l.fill(Options{}, Written)
	l.fill(Options{}, Current)
}

func TestCleanKeepsTheOnlyRecordOfABuild(t *testing.T) {
	later := time.Now().Add(time.Hour)
	for _, c := range []struct {
		byHpcstruct bool
		change      func(binary string) error
		reason      string
	}{
		{false, os.Remove, "is not found"},
		{false, func(binary string) error { return os.WriteFile(binary, fixture(t, "perf/tasks"), 0o666) }, "another build"},
		{false, func(binary string) error { return os.Chtimes(binary, later, later) }, ""},
		{true, func(string) error { return nil }, ""},
		{true, func(binary string) error { return os.WriteFile(binary, fixture(t, "perf/tasks"), 0o666) }, "has changed"},
		{true, func(binary string) error { return os.Chtimes(binary, later, later) }, "has changed"},
	} {
		l, binary := heatLab(t)
		if c.byHpcstruct {
			put(t, l.structs("heat.hpcstruct"), fixture(t, "heat/heat.hpcstruct"))
			edit(t, l.structs("heat.hpcstruct"), `"/demo/heat"`, `"`+binary+`"`)
		}
		must(t, c.change(binary))
		_, left, err := Clean(t.Context(), l.dir, Options{})
		must(t, err)
		if kept := c.reason != ""; kept != (len(l.files()) == 1) || kept && !strings.Contains(left[0].Reason, c.reason) {
			t.Errorf("left %q, want one that says %q", left, c.reason)
		}
		if _, _, err := Clean(t.Context(), l.dir, Options{Force: true}); err != nil || len(l.files()) > 0 {
			t.Errorf("--force left %q: %v", l.files(), err)
		}
	}
}
