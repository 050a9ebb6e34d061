package main

import (
	"cmp"
	"debug/elf"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun/hpcruntest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

func TestExplorer(t *testing.T) {
	t.Parallel()
	b := browsertest.Start(t)
	for name, test := range map[string]func(*testing.T, *browsertest.Browser){
		"heat": explorerOnHeat, "ranks": explorerComparesRanks, "openmp": explorerOnOpenMP,
		"numbers": explorerFormatsNumbersAsText, "selection": explorerKeepsTheSelection, "search": explorerSearches,
		"diagnosis": explorerDiagnoses, "remarks": explorerShowsRemarks, "gpu": explorerCountsGPUCode,
		"time": explorerOnARange, "changes": explorerJudgesChangesAsText,
		"window": explorerInASmallWindow, "base": explorerOnALoopOfTheBase, "folder": explorerOpensAFolder,
		"loops": explorerWithoutAProfile, "markup": explorerKeepsMarkupAsText,
	} {
		t.Run(name, func(t *testing.T) { test(t, b.Tab(t)) })
	}
}

// A reportRow is a row of report --format json.
type reportRow struct {
	Depth, Line              int
	Kind, Name, Vector, Note string
	FullName                 string `json:"full_name"`
	Keys                     map[string]string
	Versions                 []struct{ Header string }
	Findings                 []struct {
		ID, Brief, Message, Advice string
		Line                       int
		Instructions               []string
	}
	Imbalance struct{ Saving float64 }
	Costs     []struct{ Own, Inclusive reportMeasure }
}

type reportMeasure struct {
	browsertest.Cost
	Base    float64
	Threads *browsertest.Cost
}

// An explored profile is the arguments of report, and the page that they give.
type explored struct {
	*browsertest.Browser
	t    *testing.T
	args []string
	page string
	// fragment opens the page as args restrict the report.
	fragment string
}

func explore(t *testing.T, b *browsertest.Browser, pageFlags []string, args ...string) explored {
	e := explored{Browser: b, t: t, args: args, page: filepath.Join(t.TempDir(), "page.html")}
	testenv.Run(t, "loopscope", slices.Concat(args, pageFlags, []string{"--format", "html", "-o", e.page})...)
	b.Open(e.page, "")
	return e
}

func (e explored) json(view ...string) (rows, hotPath []reportRow) {
	var doc struct {
		Rows    []reportRow
		HotPath []reportRow `json:"hot_path"`
	}
	out := testenv.Run(e.t, "loopscope", slices.Concat(e.args, view, []string{"--format", "json"})...)
	if err := json.Unmarshal([]byte(out), &doc); err != nil {
		e.t.Fatal(err)
	}
	return doc.Rows, doc.HotPath
}

func (e explored) expect(selector, want string) {
	e.t.Helper()
	if got := e.Text(selector); !strings.Contains(got, want) {
		e.t.Errorf("%s shows %q, without %q", selector, got, want)
	}
}

func (e explored) value(selector string) float64 {
	return browsertest.Eval[float64](e.Browser, fmt.Sprintf("Number(document.querySelector(%q).dataset.value)", selector))
}

// costs holds values by what they are the cost of.
type costs map[string][]float64

func (c costs) add(name string, value float64) {
	if math.Abs(value) > 1e-9 {
		c[name] = append(c[name], value)
		slices.Sort(c[name])
	}
}

var near = browsertest.Near

func (e explored) same(what string, got, want costs) {
	e.t.Helper()
	if len(got) != len(want) || len(want) == 0 {
		e.t.Errorf("%s: the page has %d rows, JSON %d", what, len(got), len(want))
	}
	for name := range want {
		if !slices.EqualFunc(got[name], want[name], near) {
			e.t.Errorf("%s, %s: the page has %v, JSON %v", what, name, got[name], want[name])
		}
	}
}

// paths names each row of a tree by the rows above it.
type paths []string

func (p *paths) next(depth int, name string) string {
	*p = append((*p)[:depth], strings.Trim(name, "<>"))
	return strings.Join(*p, " > ")
}

// allRows opens every row of a view.
func (e explored) allRows(view string, event int) []browsertest.Row {
	e.t.Helper()
	e.Open(e.page, "#fold=no&view="+view+e.fragment)
	e.Press(strings.Repeat("e", event))
	return e.AllRows()
}

// checkTable holds one column of a view against JSON.
func (e explored) checkTable(view, column string, event int, of func(own, inclusive reportMeasure) float64) {
	e.t.Helper()
	got, want := costs{}, costs{}
	var path paths
	for _, row := range e.allRows(view, event) {
		// Only the page opens the list's other rows into their parts.
		if view != "loops" || row.Depth == 0 {
			got.add(path.next(row.Depth, row.Name), row.Values[column])
		}
	}
	rows, _ := e.json("--view", view)
	for _, row := range rows {
		want.add(path.next(row.Depth, row.Name), of(row.Costs[event].Own, row.Costs[event].Inclusive))
	}
	e.same(view+" "+column, got, want)
}

func (e explored) checkViews(event int) {
	own := func(own, _ reportMeasure) float64 { return own.Value }
	inclusive := func(_, inclusive reportMeasure) float64 { return inclusive.Value }
	e.checkTable("loops", "self", event, own)
	e.checkTable("loops", "total", event, inclusive)
	e.checkTable("top-down", "total", event, inclusive)
	e.checkTable("bottom-up", "self", event, own)

	e.Press("4")
	got, want := costs{}, costs{}
	for _, row := range e.Rows() {
		if row.Depth == 0 && row.Kind == "procedure" {
			got.add("own", row.Values["self"])
			got.add("inclusive", row.Values["total"])
		}
	}
	procedures := map[string]bool{}
	rows, _ := e.json("--view", "top-down")
	for _, row := range rows {
		procedures[row.FullName] = procedures[row.FullName] || row.Kind == "procedure"
	}
	rows, _ = e.json("--sort", "symbol")
	for _, row := range rows {
		if procedures[row.Keys["symbol"]] {
			want.add("own", row.Costs[event].Own.Value)
			want.add("inclusive", row.Costs[event].Inclusive.Value)
		}
	}
	e.same("flat", got, want)
}

func heatArgs(profile string) []string {
	return []string{"report", profile, "--replace-path", "/demo=" + testenv.Fixture("heat")}
}

func explorerOnHeat(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, []string{"--source"}, heatArgs(testenv.Fixture("heat", "heat.m"))...)
	loops, _ := e.json("--view", "loops")
	hottest := loops[slices.IndexFunc(loops, func(row reportRow) bool { return row.Kind == "loop" })]

	// It opens on the hottest loop, with every pane following.
	e.expect("#answer", hottest.Name)
	e.expect(".row.selected [data-column=vector]", hottest.Vector)
	e.expect(".row.selected [data-column=versions]", fmt.Sprint(len(hottest.Versions)))
	e.expect("#source-lines .selected code", "for (int ")
	e.expect("#source-lines .selected:has(.bracket.first) .number", fmt.Sprint(hottest.Line))
	e.expect(".facts", " instructions, ")
	listed := 0.0
	for i := range len(hottest.Versions) {
		if i > 0 {
			e.Click(fmt.Sprintf("#versions button:nth-child(%d)", i+1))
		}
		listed += browsertest.Eval[float64](e.Browser, `[...document.querySelectorAll("#machine-body [data-value]")].reduce((sum, e) => sum + Number(e.dataset.value), 0)`)
	}
	if !near(listed, hottest.Costs[0].Own.Value) {
		t.Errorf("the instructions cost %v, and their loop %v", listed, hottest.Costs[0].Own.Value)
	}

	e.checkViews(0)
	checkFlameGraph(e)
	checkNavigation(e)
}

func checkFlameGraph(e explored) {
	e.Open(e.page, "#view=flame&fold=no")
	got, want := costs{}, costs{}
	for _, frame := range browsertest.Eval[[]reportRow](e.Browser, `[...document.querySelectorAll("#flame .frame.loop")].map((e) =>
		({Name: e.title.split("\n")[0], Costs: [{Own: {Value: Number(e.dataset.value), Max: parseFloat(e.style.width) / 100}}]}))`) {
		if got.add(frame.Name, frame.Costs[0].Own.Value); math.Abs(frame.Costs[0].Own.Max-frame.Costs[0].Own.Value/e.value("#total")) > 1e-4 {
			e.t.Errorf("%s has the wrong width", frame.Name)
		}
	}
	rows, _ := e.json("--view", "top-down", "--threshold", "0.2")
	for _, row := range rows {
		if row.Kind == "loop" {
			want.add(row.Name, row.Costs[0].Inclusive.Value)
		}
	}
	e.same("flame graph", got, want)

	e.Click(`.frame[title^="energy"]`)
	e.Press(kb.ArrowDown, kb.Enter)
	e.expect(`.frame.selected[style*="width: 100%"]`, "loop at heat.c:25")
	e.Press(kb.Escape)
	e.expect(`.frame.selected:not([style*="width: 100%"])`, "loop at heat.c:25")
	e.Press("2")
	e.expect(".row.selected", "loop at heat.c:25")
}

func checkNavigation(e explored) {
	e.Open(e.page, "#fold=no")
	e.Press("H")
	_, hotPath := e.json()
	e.expect(".row.selected", hotPath[len(hotPath)-1].Name)

	e.Search("AVERAGE")
	e.expect(".row.selected.match", "average")
	e.Wait(`location.hash.includes("AVERAGE")`)
	before := e.Text("#details-body")
	e.Open(e.page, browsertest.Eval[string](e.Browser, "location.hash"))
	e.expect("#details-body", before)
	e.expect(".row.selected", "inlined at heat.c:14")

	e.Open(e.page, "#view=loops&at=no.such.row&sort=nothing&event=none")
	e.Click("#table-head [data-column=total] button")
	e.Click("#table-head [data-column=total] button")
	if !slices.IsSortedFunc(e.Rows(), func(a, b browsertest.Row) int { return cmp.Compare(a.Values["total"], b.Values["total"]) }) {
		e.t.Error("a second click does not sort from the least up")
	}
}

func explorerComparesRanks(t *testing.T, b *browsertest.Browser) {
	ranks := filepath.Join(t.TempDir(), "ranks")
	if err := hpcruntest.Replicate(ranks, testenv.Fixture("heat", "heat.m"), 10, nil); err != nil {
		t.Fatal(err)
	}
	e := explore(t, b, nil, append(heatArgs(ranks), "--base", testenv.Fixture("heat", "heat.m"))...)
	e.expect("#spread h3", "by rank")
	e.expect(".row.selected .change.more", "▲")
	e.checkTable("loops", "self-change", 0, func(own, _ reportMeasure) float64 { return own.Value - own.Base })
	e.checkTable("top-down", "total-change", 0, func(_, all reportMeasure) float64 { return all.Value - all.Base })

	// Without --source there is none, until the reader supplies it.
	e.Open(e.page, "")
	e.expect("#source-notice", "--source")
	e.expect("#machine-body", "--source")
	if text := strings.TrimSpace(e.Text(".lines .line code")); text != "" {
		t.Errorf("the page shows %q", text)
	}
	e.PickFolder(testenv.Fixture("heat"))
	e.Wait(`document.querySelector("#source-lines .selected code").textContent.includes("for (int ")`)

	e = explore(t, b, nil, append(heatArgs(testenv.Fixture("heat", "heat.m")), "--base", ranks)...)
	e.Press("5")
	e.expect(".frame.root.less", "▼")
}

func explorerWithoutAProfile(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, []string{"--source", "--source-dir", testenv.Fixture("heat")}, "loops", testenv.Fixture("heat", "heat"))
	text := testenv.Run(t, "loopscope", e.args...)
	e.expect("#summary", "no profile")
	e.Search("relax_row")
	e.expect(".row", "loop at heat.c:13")
	e.expect("#versions", "vector body")
	e.expect("#machine-body .line code", "addpd")
	if facts := strings.ReplaceAll(e.Text(".fact"), "\n", "; "); facts == "" || !strings.Contains(text, facts) {
		t.Errorf("the page's facts are %q, and those of the text:\n%s", facts, text)
	}
	e.Press(kb.Enter)
	e.expect(".row[aria-expanded=true]", "relax_row")
}

func explorerKeepsMarkupAsText(t *testing.T, b *browsertest.Browser) {
	const markup = `</script><img src=x onerror=console.log(1)><!--{{.Data}}`
	dir := t.TempDir()
	file, binary, samples := filepath.Join(dir, markup+".c"), filepath.Join(dir, "<b>&amp;.so"), filepath.Join(dir, "samples")
	code := fmt.Sprintf("void f(volatile int *p) __asm__(\"\\\"%s\\\"\");\nvoid f(volatile int *p) {\n  while (*p) // %[1]s\n    --*p;\n}\n", markup)
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	check(os.MkdirAll(filepath.Dir(file), 0o755))
	check(os.WriteFile(file, []byte(code), 0o644))
	testenv.Run(t, "gcc", "-O1", "-g", "-shared", "-nostdlib", "-o", binary, file)
	object, err := elf.Open(binary)
	check(err)
	defer object.Close()
	var addresses []byte
	for offset := range object.Section(".text").Size {
		addresses = fmt.Appendf(addresses, "%#x\n", object.Section(".text").Addr+offset)
	}
	check(os.WriteFile(samples, addresses, 0o644))

	e := explore(t, b, []string{"--source"}, "report", samples, "--binary", binary, "--no-demangle")
	e.expect("#source-lines", "// "+markup)
	e.expect("#contents-body", file)
	e.expect("#details-body", "<b>&amp;.so")
	for _, key := range "12345" {
		e.Press(string(key), "H")
		if browsertest.Eval[int](e.Browser, `document.querySelectorAll("img, script").length`) != 4 {
			t.Errorf("view %c has elements that came from names", key)
		}
	}
	e.expect(".frame.procedure", markup)
}
