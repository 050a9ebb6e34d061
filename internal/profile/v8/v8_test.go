package v8

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

type stacks = map[string]float64

const preamble = `v8-version,11,3,244,8,-node.38,0
shared-library,/bin/node,0x400000,0x401000,0
shared-library,/bin/node,0x400000,0x409000,0
code-creation,Builtin,2,0,0x408000,256,InterpreterEntryTrampoline
code-creation,JS,10,1,0x1000,256,main /my app/a.js:3:14,0x9000,~
code-creation,LoadIC,3,1,0x2000,256,x
code-creation,BytecodeHandler,0,1,0x3000,256,Add
`

const main = "[JavaScript]:JS: ~main /my app/a.js:3:14"

func read(t *testing.T, log string, o profile.Options) *profile.Profile {
	t.Helper()
	p, err := Read(t.Context(), "log", strings.NewReader(log), o)
	if err != nil || !Is([]byte(log)) {
		t.Fatalf("not read or not recognised: %v", err)
	}
	return p
}

func TestCodeIsTrackedOverTime(t *testing.T) {
	p := read(t, preamble+`tick,0x1010,1,0,0x0,0
code-move,0x1000,0x5000
tick,0x1010,2,0,0x0,0
tick,0x5010,3,0,0x0,0
code-creation,RegExp,4,1,0x50f0,32,a\x2C\u00e9\\
tick,0x5010,4,0,0x0,0
tick,0x5100,5,0,0x0,0
code-delete,0x50f0
tick,0x5100,6,0,0x0,0
code-creation,RegExp,4,1,0x50f0,32,a\x2C\u00e9\\
tick,0x5100,7,0,0x0,0
code-creation,JS,13,1,0x6000,32, node:fs:1:1,0x9100,*
tick,0x6000,8,0,0x0,0
`, profile.Options{})
	profiletest.WantStacks(t, p, stacks{
		main: 2, "<no mapping>": 3, `[JavaScript]:RegExp: a,é\`: 1, `[JavaScript]:RegExp: a,é\ {1}`: 1,
		"[JavaScript]:JS: *<anonymous> node:fs:1:1": 1,
	})
	if first, last := p.Frames[0], p.Frames[len(p.Frames)-1]; first.File != "/my app/a.js" || first.Line != 3 || last.File != "node:fs" {
		t.Errorf("frames %+v and %+v", first, last)
	}
}

const ticks = `tick,0x402010,1,0,0x0,1,0x402000,0x408011,0xdead,0x1010
tick,0x402020,2,1,0x403000,6,0x1010
tick,0x2010,3,0,0x1020,0,overflow
tick,0x3010,4,0,0x402000,0,-0x2000
tick,0xdead,5,0,0x0,0,0x1010
`

func TestOptions(t *testing.T) {
	collecting, callback, cache, unknown := main+";node+0x8010;node+0x2000;node+0x2010", main+";node+0x3000", main+";[JavaScript]:LoadIC: x", main+";<no mapping>"
	for _, c := range []struct {
		options profile.Options
		want    stacks
	}{
		{profile.Options{}, stacks{collecting: 1, callback: 1, cache: 1, main: 1, unknown: 1}},
		{profile.Options{FoldIC: true}, stacks{collecting: 1, callback: 1, main: 2, unknown: 1}},
		{profile.Options{IgnoreUnknown: true}, stacks{collecting: 1, callback: 1, cache: 1, main: 1}},
		{profile.Options{State: "gc"}, stacks{collecting: 1}},
		{profile.Options{State: "external"}, stacks{callback: 1}},
	} {
		for _, log := range []string{preamble + ticks, "\ufeff" + strings.ReplaceAll(preamble+ticks, "\n", "\r\n\r\n"), strings.ReplaceAll(preamble+"profiler,begin,1\n"+ticks, "\n", "\r")} {
			profiletest.WantStacks(t, read(t, log, c.options), c.want)
		}
	}
}

func TestFaults(t *testing.T) {
	profiletest.WantWarning(t, read(t, preamble+ticks+"tick,0x10", profile.Options{}), "left out 1 row that cannot be read, from line 13")
	profiletest.WantWarning(t, read(t, preamble+"profiler,begin,1000\n"+ticks+"tick,0x10,1,0,0x0,0,0x1", profile.Options{}), "cut short: these are the 5 ticks")
	profiletest.WantWarning(t, read(t, preamble+"profiler,begin,1000\n"+ticks, profile.Options{}), "")
	_, err := Read(t.Context(), "log", strings.NewReader("code-creation,Stub,0xf540a100,474,\"CEntryStub\"\n"), profile.Options{})
	profiletest.WantError(t, err, "log:1: not a row of a V8 tick log")
	_, err = Read(t.Context(), "log", strings.NewReader(preamble), profile.Options{State: "GC"})
	profiletest.WantError(t, err, "want one of js, gc")
}

func FuzzRead(f *testing.F) {
	f.Add(preamble + ticks + "code-move,0x1000,0x2010\nsfi-move,0x9000,0x9100\n")
	f.Fuzz(func(t *testing.T, log string) {
		if p, err := Read(t.Context(), "log", strings.NewReader(log), profile.Options{}); err == nil {
			profiletest.Check(t, p)
		}
	})
}

var (
	processedTotals = regexp.MustCompile(`\((\d+) ticks, \d+ unaccounted, (\d+) excluded\)`)
	processedRow    = regexp.MustCompile(`(?m)^ *(\d+) +[\d.]+% +[\d.]+% +(.*)$`)
)

// processedByNode returns the ticks that node --prof-process keeps, in all and by JavaScript function.
func processedByNode(t *testing.T, log string, options ...string) map[string]int64 {
	// Without nm it finds no native symbols, which is much faster.
	out := testenv.Run(t, "node", append(append([]string{"--prof-process", "--nm=true"}, options...), log)...)
	number := func(s string) int64 { n, _ := strconv.ParseInt(s, 10, 64); return n }
	totals := processedTotals.FindStringSubmatch(out)
	counts := map[string]int64{"": number(totals[1]) - number(totals[2])}
	_, section, _ := strings.Cut(out, "[JavaScript]:")
	section, _, _ = strings.Cut(section, "[C++]:")
	for _, row := range processedRow.FindAllStringSubmatch(section, -1) {
		counts[row[2]] = number(row[1])
	}
	return counts
}

func TestTicksEqualNodes(t *testing.T) {
	path := filepath.Join(t.TempDir(), "v8.log")
	testenv.Run(t, "node", "--prof", "--no-logfile-per-isolate", "--logfile="+path, testenv.Fixture("v8", "work.js"), "2")
	log, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, state := range []string{"", "js", "gc", "compiler", "other", "external"} {
		p, err := Read(t.Context(), path, bytes.NewReader(log), profile.Options{State: state})
		if err != nil {
			t.Fatal(err)
		}
		profiletest.WantWarning(t, p, "")
		got := map[string]int64{"": 0}
		for _, s := range p.Samples {
			if leaf := p.Stack(s.Node)[0]; leaf.Kind == profile.Named {
				got[leaf.Name] += s.Count
			}
			got[""] += s.Count
		}
		want := processedByNode(t, path, strings.Fields(strings.TrimSuffix("--"+state, "--"))...)
		if diff := cmp.Diff(want, got); diff != "" || state == "" && len(want) < 4 {
			t.Errorf("state %q, %d functions (-node +ours):\n%s", state, len(want)-1, diff)
		}
	}
}
