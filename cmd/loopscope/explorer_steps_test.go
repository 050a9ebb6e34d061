package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

func readFile(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func (e explored) holds(what, expression string) {
	e.t.Helper()
	if !browsertest.Eval[bool](e.Browser, "Boolean("+expression+")") {
		e.t.Errorf("it is not so that %s", what)
	}
}

// below returns the rows directly under the first top row of a name.
func (e explored) below(name string) (top browsertest.Row, below []browsertest.Row) {
	rows := e.Rows()
	i := slices.IndexFunc(rows, func(row browsertest.Row) bool { return row.Depth == 0 && row.Name == name })
	if i < 0 {
		e.t.Fatalf("there is no row %s", name)
	}
	for _, row := range rows[i+1:] {
		if row.Depth == 0 {
			break
		} else if row.Depth == 1 {
			below = append(below, row)
		}
	}
	return rows[i], below
}

func explorerKeepsTheSelection(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, []string{"--source"}, tideArgs("rank0")...)
	smoothing := fmt.Sprint("tide.cpp:", tideLine(t, "for (int j = 1;"))

	// A loop with several callers says so, and leads to each.
	e.Search(smoothing)
	e.Press(kb.Escape, "2")
	e.expect("#context-number", "1 of ")
	first := e.value("#context-cost")
	e.Press("c")
	e.expect("#context-number", "2 of ")
	e.expect(".row.selected", smoothing)
	if second := e.value("#context-cost"); second > first || first+second > e.value("#contexts-cost") || e.value("#contexts-cost") != e.value("#inclusive") {
		t.Errorf("the contexts cost %v and %v: %s", first, second, e.Text("#context"))
	}
	e.Press("5")
	e.expect("#context-number", "2 of ")

	// Back returns to the view before.
	browsertest.Eval[bool](b, "history.back(), true")
	e.Wait(`document.body.dataset.view === "top-down"`)
	e.expect("#context-number", "2 of ")

	// A function with no cost of its own has callers, and a hot path.
	e.Search("step")
	e.Press(kb.Escape, "3", kb.ArrowRight)
	e.expect(".row.selected .title", "step")
	if step, callers := e.below("step"); step.Values["self"] != 0 || len(callers) != 1 || callers[0].Values["total"] != step.Values["total"] {
		t.Errorf("%+v has the callers %+v", step, callers)
	}
	e.Press("1")
	e.expect("#context", "stephas no row")
	e.holds("no row is selected", `!document.querySelector(".row.selected")`)
	e.Press("h")
	e.expect("#details-body", "stir")

	// The flame graph zooms in on a frame that is too narrow to see.
	e.Press("1", kb.End, "5")
	e.expect(".frame.selected", strings.TrimPrefix(e.Text("#details-body .subject"), "loop at "))

	// The rows that are no loops open into their parts.
	for _, name := range []string{"OpenMP runtime", "outside loops"} {
		e.Press("1")
		e.Search(name)
		e.Press(kb.Enter)
		whole, parts := e.below(name)
		sum := 0.0
		for _, part := range parts {
			sum += part.Values["self"]
		}
		if sum == 0 || !near(sum, whole.Values["self"]) {
			t.Errorf("%+v opens into %+v", whole, parts)
		}
	}

	// The keyboard alone selects a line, and the loop around it.
	e.Search(smoothing)
	e.Press(kb.Escape)
	for i := 0; !browsertest.Eval[bool](b, `document.activeElement.id === "source-lines"`) && i < 30; i++ {
		e.Press(kb.Tab)
	}
	e.holds("focus shows", `getComputedStyle(document.querySelector("#source"), "::after").borderTopStyle === "solid"`)
	e.Press(kb.ArrowDown)
	e.expect("#source-lines .selected", "average(u, i, j)")
	e.expect("#details-title", "Line")
	e.Press(kb.Enter)
	e.expect(".row.selected", smoothing)

	// One key leads to the hottest instruction.
	e.Press("i")
	e.holds("the hottest instruction is selected", `(() => {
		const cost = (line) => Number(line.querySelector("[data-value]")?.dataset.value ?? 0);
		return cost(document.querySelector("#machine-body .selected")) === Math.max(...[...document.querySelectorAll("#machine-body .line")].map(cost));
	})()`)
	e.expect("#hottest", strings.Fields(e.Text("#machine-body .selected code"))[0])
}

func explorerSearches(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, nil, tideArgs("rank0")...)
	call := fmt.Sprint("tide.cpp:", tideLine(t, "stir(u, weight)"))
	for _, c := range []struct{ view, query, want string }{
		{"3", "finish", "finish"}, {"3", "AVERAGE", "average"}, {"2", call, "called at " + call},
		{"4", "explorer/tide.cpp smooth", "smooth"}, {"4", "libgomp", "libgomp"},
		{"3", fmt.Sprint("tide.cpp:", tideLine(t, "sum += u[k]")), fmt.Sprint("tide.cpp:", tideLine(t, "sum += u[k]"))},
	} {
		e.Press(c.view)
		e.Search(c.query)
		e.expect("#found", "1 of ")
		e.expect(".row.selected.match", c.want)
	}

	// The list of loops finds the rows that hold an inlined function, a line or a module.
	e.Press("1")
	for query, want := range map[string]string{
		"average": fmt.Sprint("tide.cpp:", tideLine(t, "for (int j = 1;")), "libgomp": "OpenMP runtime",
		fmt.Sprint("tide.cpp:", tideLine(t, "sum += u[k]")): fmt.Sprint("tide.cpp:", tideLine(t, "k < n;")),
	} {
		e.Search(query)
		e.expect(".row.selected", want)
	}
	e.Press(kb.Escape)
	before := e.Text("#context b")
	e.Search("stir")
	e.Search("stir!")
	e.expect("#found", "0 results")
	e.expect("#context b", before)

	e.Search("tide.cpp scalar")
	rows := e.Rows()
	if len(rows) < 2 || slices.ContainsFunc(rows, func(row browsertest.Row) bool { return row.Text["vector"] != "scalar" }) {
		t.Errorf("the scalar loops are %+v", rows)
	}
	e.Press("n")
	e.expect("#found", "2 of ")
	e.expect(".row.selected", rows[1].Name)
	e.Press(kb.Escape)
	e.holds("the search has ended", `document.querySelector("#search").value + document.querySelector("#found").textContent === ""`)
}

func explorerInASmallWindow(t *testing.T, b *browsertest.Browser) {
	b.Resize(1024, 700)
	e := explore(t, b, []string{"--source"}, tideArgs("rank0")...)
	e.Click("#table-head [data-column=vector] button")
	e.expect(".row:first-child [data-column=vector]", "-bit")
	e.Click("#table-head [data-column=self] button")
	e.Click("#table-head [data-column=self] button")
	e.holds("sorting shows the first rows", `document.querySelector("#table").scrollTop === 0`)

	e.holds("loops keep their lines", `[...document.querySelectorAll(".name.loop .title")].every((e) => e.scrollWidth <= e.clientWidth)`)

	e.Search("-bit")
	e.holds("instructions are whole", `[...document.querySelectorAll("#machine-body .line code")].every((code) =>
		code.getBoundingClientRect().right <= document.querySelector("#machine").getBoundingClientRect().right)`)
	e.holds("costs stay as the source scrolls", `(() => {
		const pane = document.querySelector("#source-lines");
		pane.scrollLeft = 1000;
		return pane.scrollLeft > 0 && pane.querySelector(".selected .gutter").getBoundingClientRect().left === pane.getBoundingClientRect().left;
	})()`)
}

func explorerOnALoopOfTheBase(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, []string{"--source"}, tideArgs("rank0", "--base", "base")...)
	e.Search("damp")
	e.expect(".row.selected", "gone")
	e.expect("#source-lines", "Only the base run has")
	e.expect("#machine-body", "Only the base run has")
	e.expect("#details-body", "of the base run")
	e.checkTable("loops", "total-change", 0, func(_, all reportMeasure) float64 { return all.Value - all.Base })
}

func explorerOpensAFolder(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, nil, tideArgs("rank0")...)
	text := readFile(t, testenv.Fixture("explorer", "tide.cpp"))
	pick := func(folder, text, notice string) {
		t.Helper()
		dir := filepath.Join(t.TempDir(), folder)
		if err := os.Mkdir(dir, 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, "tide.cpp"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		e.PickFolder(dir)
		e.Wait(`document.querySelector("#source-notice").textContent.includes("` + folder + `/tide.cpp")`)
		e.expect("#source-notice", notice)
		e.expect("#source-notice button", "Another folder")
	}
	pick("short", text[:500], "but the program has code from line")
	pick("old", "int a;\nint b;\n"+text, "may be another version")
	pick("long", text+strings.Repeat("// more\n", 20_000)+"// the end\n", "It fits")
	browsertest.Eval[int](b, `document.querySelector("#source-lines").scrollTop = 1e7`)
	e.Wait(`document.querySelector("#source-lines").textContent.includes("// the end")`)
	e.expect("#line-1", "A run with three phases")
}
