package report

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/view/stacks"
)

func build(t *testing.T, b *profile.Builder) *attribute.Result {
	own, _ := nest.NewOwn(nil)
	r, err := attribute.Build(t.Context(), b.Profile(), attribute.Options{Own: own})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func printed(t *testing.T, write func(io.Writer, *attribute.Result, Options) error, r *attribute.Result, o Options) string {
	var out bytes.Buffer
	if err := write(&out, r, o); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestNamesStayText(t *testing.T) {
	const name = "=cmd|\x1b[2J;\"a\",\nb"
	b := profile.NewBuilder(name, profile.Pprof)
	frame := b.Frame(profile.Frame{Kind: profile.Named, Module: b.Module(profile.Module{Path: name}), Name: name, File: name, Line: 3})
	b.Add(profile.Sample{Context: b.Context(profile.Context{Comm: name}), Node: b.Stack([]profile.FrameID{frame, frame}),
		Event: b.Event(profile.Event{Name: name, Unit: name}), Value: 1})
	r := build(t, b)
	keys, _ := table.ParseKeys(strings.Split(table.KeyNames, ","))
	for _, view := range []View{Summary, Loops, TopDown, BottomUp, Flat, Source} {
		o := Options{View: view, Keys: keys}
		if out := printed(t, Text, r, o); strings.Contains(out, "\x1b") || strings.Contains(out, ",\nb") {
			t.Errorf("%s: %q", view, out)
		}
		if out := printed(t, JSON, r, o); !json.Valid([]byte(out)) {
			t.Errorf("%s: %q", view, out)
		}
		records, err := csv.NewReader(strings.NewReader(printed(t, CSV, r, o))).ReadAll()
		if err != nil || len(records) < 2 {
			t.Fatalf("%s: %v, %q", view, err, records)
		}
		for _, record := range records {
			for _, cell := range record {
				if strings.HasPrefix(cell, "=") || strings.ContainsAny(cell, "\x1b\n") {
					t.Errorf("%s: the cell %q", view, cell)
				}
			}
		}
	}
	var folded bytes.Buffer
	if err := stacks.Folded(&folded, r, true); err != nil || strings.Count(folded.String(), ";") != 1 || strings.Count(folded.String(), "\n") != 1 {
		t.Errorf("folded: %v, %q", err, &folded)
	}
}

func TestInstructionsPerCycleNeedNoFlag(t *testing.T) {
	b := profile.NewBuilder("test", profile.Perf)
	node := b.Child(profile.Root, b.Named(b.Module(profile.Module{Path: "app"}), "work"))
	b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: node, Event: b.Event(profile.Event{Name: "cycles:u"}), Value: 400})
	b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: node, Event: b.Event(profile.Event{Name: "instructions:u"}), Value: 900})
	r := build(t, b)
	ratios, err := ParseRatios(r, nil)
	if out := printed(t, Text, r, Options{View: Summary, Ratios: ratios}); err != nil || !strings.Contains(out, " IPC ") || !strings.Contains(out, " 2.25  work") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestV8TicksAreSplitAsByTheTickProcessor(t *testing.T) {
	b := profile.NewBuilder("v8.log", profile.V8)
	node, script := b.Module(profile.Module{Path: "node"}), b.Module(profile.Module{Path: "[JavaScript]", Kind: profile.Generated})
	tick := func(state string, frame profile.FrameID, count float64) {
		b.Add(profile.Sample{Context: b.Context(profile.Context{State: state}), Node: b.Child(profile.Root, frame),
			Event: b.Event(profile.Event{Name: "ticks"}), Value: count})
	}
	tick("js", b.Named(script, "JS: *f a.js:1:1"), 10)
	tick("js", b.Named(node, "Builtins_Sort"), 4)
	tick("gc", b.Named(node, "Scavenge"), 3)
	tick("other", b.Missed(node, profile.NoSymbol), 2)
	tick("js", b.Missed(profile.NoModule, profile.NoMapping), 1)
	const want = "Split: JavaScript 10 (50.0%), C++ 7 (35.0%), GC 3 (15.0%), libraries 2 (10.0%), unaccounted 1 (5.0%)\n" +
		"States: js 15 (75.0%), gc 3 (15.0%), other 2 (10.0%)\n"
	if out := printed(t, Text, build(t, b), Options{View: Summary}); !strings.Contains(out, want) {
		t.Error(out)
	}
}

func TestEveryJSONFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reference", "report-json.md"))
	if err != nil {
		t.Fatal(err)
	}
	diagnosis, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "reference", "diagnosis.md"))
	if err != nil {
		t.Fatal(err)
	}
	page = append(page, diagnosis...)
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice:
			visit(of.Elem())
		case reflect.Struct:
			if of == reflect.TypeFor[facts.Facts]() { // the page refers to that of `loops`
				return
			}
			for i := range of.NumField() {
				name, _, _ := strings.Cut(of.Field(i).Tag.Get("json"), ",")
				if name == "-" {
					continue
				} else if name != "" && !bytes.Contains(page, []byte("`"+name+"`")) {
					t.Errorf("%s is not documented", name)
				}
				visit(of.Field(i).Type)
			}
		}
	}
	visit(reflect.TypeFor[document]())
}
