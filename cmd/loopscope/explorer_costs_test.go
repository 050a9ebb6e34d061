package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

// tideArgs reports on recordings of an OpenMP program with two threads and two events.
func tideArgs(recordings ...string) []string {
	args := []string{"report", "--replace-path", "/tmp/demo=" + testenv.Fixture("explorer")}
	for _, name := range recordings {
		if !strings.HasPrefix(name, "-") {
			name = testenv.Fixture("explorer", name+".data")
		}
		args = append(args, name)
	}
	return args
}

// tideLine finds a line of the program by its text.
func tideLine(t *testing.T, text string) int {
	lines := strings.Split(readFile(t, testenv.Fixture("explorer", "tide.cpp")), "\n")
	return 1 + slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, text) })
}

// The page sums in the browser. Here every sum is held to the report's.
func explorerOnOpenMP(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, []string{"--source"}, tideArgs("rank0")...)
	e.checkSelections(0)
	e.checkViews(0)
	e.checkHotPath()

	e = explore(t, b, []string{"--source"}, tideArgs("rank0", "rank1")...)
	e.expect("#spread h3", "by rank")
	e.checkBalance()
	e.checkSelections(0)
	e.checkSelections(1)
	e.checkViews(1)
	e.checkHotPath()
}

// Dragging over the timeline gives what --time gives.
func explorerOnARange(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, []string{"--source"}, tideArgs("rank0")...)
	whole := e.value("#total")
	e.Press("6")
	e.expect("#timeline-grain", "2 threads in intervals of")
	e.expect("#timeline-legend", fmt.Sprint("tide.cpp:", tideLine(t, "j < i * weight")))
	e.expect("#timeline-legend", "waiting")
	e.Drag("#timeline-track", 0.7, 0.2)
	option := strings.Fields(e.Text("#range code"))
	if part := e.value("#total"); len(option) != 2 || part == 0 || part >= whole {
		t.Fatalf("%v has %v of %v", option, part, whole)
	}
	e.Wait(`location.hash.includes("time=")`)
	e.Press(kb.Escape)
	if e.value("#total") != whole {
		t.Error("Esc does not return to the whole run")
	}
	e.Drag("#timeline-track", 0.97, 0.97)
	e.expect(".row.selected", fmt.Sprint("tide.cpp:", tideLine(t, "k < n;")))

	e.args, e.fragment = append(e.args, option...), "&time="+option[1]
	e.checkSelections(0)
	e.checkViews(0)
	e.checkHotPath()

	e = explore(t, b, []string{"--source"}, tideArgs("rank0", "rank1")...)
	e.args, e.fragment = append(e.args, "--time", "0.2,0.8"), "&time=0.2,0.8"
	e.checkSelections(0)
	e.checkTable("loops", "self", 1, func(own, _ reportMeasure) float64 { return own.Value })
}

func TestExplorerInFirefox(t *testing.T) {
	t.Parallel()
	firefox := browsertest.StartFirefox(t)
	e := explored{t: t, args: tideArgs("rank0"), page: t.TempDir() + "/page.html"}
	testenv.Run(t, "loopscope", append(tideArgs("rank0"), "--source", "--format", "html", "-o", e.page)...)
	e.args = append(e.args, "--time", "0.1,0.2")
	e.checkLoops(firefox.Loops(e.page, "#view=timeline&time=0.1,0.2"), 0)
}

func hasCosts(shown browsertest.Selection, row reportRow, event int) bool {
	return shown.Title == row.Name && shown.Own.Near(row.Costs[event].Own.Cost) && shown.Inclusive.Near(row.Costs[event].Inclusive.Cost)
}

// checkLoops wants each loop of the report, with its cost and spread in every view.
func (e explored) checkLoops(loops [][]browsertest.Selection, event int) {
	e.t.Helper()
	rows, _ := e.json("--view", "loops")
	rows = slices.DeleteFunc(rows, func(row reportRow) bool { return row.Kind != "loop" || row.Costs[event].Inclusive.Value == 0 })
	if len(loops) != len(rows) || len(rows) == 0 {
		e.t.Errorf("the page has %d loops, JSON %d", len(loops), len(rows))
	}
	for _, row := range rows {
		i := slices.IndexFunc(loops, func(views []browsertest.Selection) bool { return hasCosts(views[0], row, event) })
		if i < 0 {
			e.t.Errorf("the page has no %s that costs %+v", row.Name, row.Costs[event])
			continue
		}
		for _, shown := range loops[i] {
			if !hasCosts(shown, row, event) || shown.View != "flame" && !near(shown.RowsOwn, shown.Own.Value) {
				e.t.Errorf("%s costs %+v, but the page has %+v", row.Name, row.Costs[event], shown)
			}
		}
		loops = slices.Delete(loops, i, i+1)
	}
}

// checkSelections selects every loop and every costly line of the program.
func (e explored) checkSelections(event int) {
	e.t.Helper()
	e.Open(e.page, "#"+e.fragment)
	e.Press(strings.Repeat("e", event))
	e.checkLoops(e.Loops(), event)

	e.Press("2")
	e.Search("main tide.cpp")
	e.Wait(`document.querySelector("#source-title").textContent.startsWith("tide.cpp")`)
	lines, _ := e.json("--view", "source")
	checked := 0
	for _, row := range lines {
		cost := row.Costs[event]
		if !strings.HasPrefix(row.Name, "tide.cpp:") || cost.Inclusive.Value == 0 {
			continue
		}
		checked++
		for _, shown := range e.Line(row.Line) {
			if !hasCosts(shown, row, event) || !near(shown.Beside[0], cost.Own.Value) || !near(shown.Beside[1], cost.Inclusive.Value) {
				e.t.Errorf("%s costs %+v, but the page has %+v", row.Name, cost, shown)
			}
		}
	}
	if checked == 0 {
		e.t.Error("no line has a cost")
	}
}

// checkHotPath follows it with every frame, as JSON does, and with folded ones, as the text does.
func (e explored) checkHotPath() {
	e.t.Helper()
	_, path := e.json()
	last := path[len(path)-1]
	e.Open(e.page, "#fold=no"+e.fragment)
	e.Press("H")
	e.expect(".row.selected .title", last.Name)
	e.expect(fmt.Sprintf(".row.selected[aria-level='%d']", len(path)), last.Name)
	if got := e.value(".row.selected [data-column=total] [data-value]"); !near(got, last.Costs[0].Inclusive.Value) {
		e.t.Errorf("the hot path ends with a cost of %v, not %v", got, last.Costs[0].Inclusive.Value)
	}

	_, text, _ := strings.Cut(testenv.Run(e.t, "loopscope", e.args...), "Hot path\n")
	text, _, _ = strings.Cut(strings.TrimSpace(text), "\n\n")
	e.Press("fH")
	if want := e.Text("#context b"); !strings.Contains(text[strings.LastIndex(text, "\n")+1:], want) {
		e.t.Errorf("the page's hot path ends in %s, and the text's is\n%s", want, text)
	}
}

func (e explored) checkBalance() {
	e.t.Helper()
	got, want := costs{}, costs{}
	for _, row := range e.Rows() {
		got.add(row.Name, row.Values["saving"])
	}
	rows, _ := e.json("--view", "imbalance")
	for _, row := range rows {
		if row.Kind == "loop" {
			want.add(row.Name, row.Imbalance.Saving)
		}
	}
	e.same("imbalance", got, want)

	rows, _ = e.json("--view", "loops")
	hottest := rows[slices.IndexFunc(rows, func(row reportRow) bool { return row.Kind == "loop" })]
	if got, want := e.value("[data-series=threads] [data-figure=max]"), hottest.Costs[0].Own.Threads.Max; !near(got, want) {
		e.t.Errorf("the slowest thread has %v, not %v", got, want)
	}
}

// Shares have the digits of the text, and amounts are its seconds to three digits.
func explorerFormatsNumbersAsText(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, nil, append(tideArgs("rank0"), "--event", "cpu-clock")...)
	text := strings.Split(testenv.Run(t, "loopscope", append(e.args, "--view", "loops")...), "\n")
	units := map[string]float64{"s": 1, "ms": 1e-3, "µs": 1e-6}
	for _, row := range e.Rows() {
		own, inclusive := strings.Split(row.Text["self"], "|"), strings.Split(row.Text["total"], "|")
		if row.Values["self"] == 0 {
			continue
		}
		digits, unit, _ := strings.Cut(own[0], " ")
		amount, _ := strconv.ParseFloat(digits, 64)
		if !slices.ContainsFunc(text, func(line string) bool {
			cells := append(strings.Fields(line), "", "", "")
			seconds, _ := strconv.ParseFloat(cells[0], 64)
			return strings.Contains(line, strings.TrimPrefix(row.Name, "loop at ")) && cells[1] == own[1] && cells[2] == inclusive[1] &&
				fmt.Sprintf("%.3g", seconds) == fmt.Sprintf("%.3g", amount*units[unit])
		}) {
			t.Errorf("no line of the text has %s with %q and %q", row.Name, own, inclusive)
		}
	}
	// Go rounds a tie to even.
	for part := range 32 {
		got := browsertest.Eval[string](b, fmt.Sprintf(`import("#format.js").then(({percent}) => percent(%d, 32))`, part))
		if want := fmt.Sprintf("%.1f%%", 100*float64(part)/32); got != want {
			t.Errorf("%d of 32 is %s, not %s", part, got, want)
		}
	}
}

// Every change in the page has the verdict and the interval that the text gives it.
func explorerJudgesChangesAsText(t *testing.T, b *browsertest.Browser) {
	// Under its own name, the second recording would be another rank.
	again := filepath.Join(t.TempDir(), "rank0.data")
	if err := os.Symlink(testenv.Fixture("explorer", "rank1.data"), again); err != nil {
		t.Fatal(err)
	}
	for _, runs := range [][]string{nil, {"--repeats", again}} {
		e := explore(t, b, nil, slices.Concat(tideArgs("rank0"), runs, []string{"--base", testenv.Fixture("explorer", "base.data"), "--event", "cpu-clock"})...)
		for view, column := range map[string]string{"loops": "self", "top-down": "total", "bottom-up": "self"} {
			got, want := map[string]int{}, map[string]int{}
			for _, row := range e.allRows(view, 0) {
				if cells := strings.Split(row.Text[column+"-change"], "|"); len(cells) == 3 && (view != "loops" || row.Depth == 0) {
					got[fmt.Sprintf("%.6f %s %s", row.Values[column]/1e9, cells[1], cells[2])]++
				}
			}
			text := testenv.Run(t, "loopscope", slices.Concat(e.args, []string{"--view", view, "--full", "--threshold", "0"})...)
			for _, cells := range changeCells.FindAllStringSubmatch(text, -1) {
				if cells[1] != "0.000000" || cells[2] != "0.000000" {
					want[cells[1]+" "+cells[3]+" "+cells[4]]++
				}
			}
			if diff := cmp.Diff(want, got); diff != "" || len(want) == 0 {
				t.Errorf("%v, %s (-text +page):\n%s", runs, view, diff)
			}
		}
		e.Open(e.page, "")
		e.checkClearChanges()
		e.Search(fmt.Sprint("tide.cpp:", tideLine(t, "for (int j = 1;")))
		e.expect(".row.selected [data-column=code]", "128-bit, was scalar")
		e.expect("#details-body", "128-bit, was scalar")
	}
}

// checkClearChanges wants the page to lead with the changes that the text leads with.
func (e explored) checkClearChanges() {
	e.t.Helper()
	text := testenv.Run(e.t, "loopscope", e.args...)
	first := regexp.MustCompile(`(?m)^ *[-+][0-9.]+ +[0-9.]+ +(\S+)`).FindStringSubmatch(text)
	if first == nil {
		e.expect("#answer", "No loop or procedure has clearly changed")
		return
	}
	e.expect("#changes button:first-child .share", first[1])
	e.Click("#changes button")
	e.expect("#own .share", first[1])
}

// changeCells finds in a row of the text its cost, the base's, the change and its interval.
var changeCells = regexp.MustCompile(`(?m)^ *([0-9.]+)(?: +[0-9.]+%)+ +([0-9.]+) +(\S+) +(\S+%\.\.\S*)?`)
