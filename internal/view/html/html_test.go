package html

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

// Whatever the limit, each node that is kept has its inclusive cost, and each that is not coarse has it by rank.
func TestPruningKeepsSums(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		r := randomResult(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(2, 300).Draw(t, "size"), rapid.IntRange(2, 9).Draw(t, "ranks"))
		limit := rapid.IntRange(1, 320).Draw(t, "limit")
		e := newEncoder(newSubject(r, true), limit)
		if kept := len(r.Nodes) - e.tree.pruned; kept != min(limit, len(r.Nodes)) {
			t.Fatalf("kept %d of %d nodes", kept, len(r.Nodes))
		}
		for i, event := range e.data.Events {
			total, byRank := slices.Clone(event.Own), make([]float64, len(e.tree.nodes))
			for k, node := range event.Spread.Node {
				if event.Spread.Member[k] == 1 {
					byRank[node] += event.Spread.Value[k]
				}
			}
			for id := len(total) - 1; id > 0; id-- {
				total[e.tree.nodes[id].parent] += total[id]
				byRank[e.tree.nodes[id].parent] += byRank[id]
			}
			for id, node := range e.tree.nodes {
				var want, wantOfRank float64
				for _, c := range r.Events[i].Between(node.from, r.Nodes[node.from].End) {
					if want += c.Value; c.Thread == 1 {
						wantOfRank += c.Value
					}
				}
				if !node.isRemainder && (total[id] != want || e.data.Nodes.Coarse[id] == 0 && byRank[id] != wantOfRank) {
					t.Fatalf("node %d costs %v, and %v in rank 1; want %v and %v", node.from, total[id], byRank[id], want, wantOfRank)
				}
			}
		}
	})
}

func writePage(t testing.TB, s *subject, limit int) (path string, size int) {
	t.Helper()
	var page bytes.Buffer
	if err := s.write(t.Context(), &page, Options{}, limit); err != nil {
		t.Fatal(err)
	}
	path = filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(path, page.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	return path, page.Len()
}

func TestInABrowser(t *testing.T) {
	b := browsertest.Start(t)
	for name, test := range map[string]func(*testing.T, *browsertest.Browser){
		"large": largeTrees, "pruned": prunedPageKeepsLoopsAndLines, "empty": emptyProfile, "ranks": timelineOfAThousandRanks,
		"roofline": rooflineIsToScale,
	} {
		t.Run(name, func(t *testing.T) { test(t, b.Tab(t)) })
	}
}

func largeTrees(t *testing.T, b *browsertest.Browser) {
	r := randomResult(1, 200_000, 4)
	path, size := writePage(t, newSubject(r, true), maxNodes)
	if size >= 10_000_000 {
		t.Errorf("the page has %d bytes", size)
	}
	b.Open(path, "#view=top-down&fold=no")
	if notes := b.Text("#notes p"); notes != "" {
		t.Errorf("a tree of this size should be whole, but: %s", notes)
	}
	b.Press("*", kb.End)
	if rows, drawn := browsertest.Eval[int](b, `+document.querySelector("#table").ariaRowCount`), strings.Count(b.Text(".row"), "\n"); rows < 10_000 || drawn > 60 {
		t.Errorf("%d of %d rows are drawn", drawn, rows)
	}

	r = randomResult(2, 3000, 40)
	path, _ = writePage(t, newSubject(r, true), 150)
	total := r.Events[0].Total.Value
	for view, column := range map[string]string{"loops": "self", "top-down": "total", "bottom-up": "self", "flat": "self"} {
		b.Open(path, "#view="+view)
		sum, remainders := 0.0, 0
		for _, row := range b.Rows() {
			if sum += row.Values[column]; row.Kind == "remainder" {
				remainders++
			}
		}
		if sum != total || remainders != 1 {
			t.Errorf("%s: the rows add up to %v of %v, with %d remainders", view, sum, total, remainders)
		}
	}
	for _, fold := range []string{"yes", "no"} {
		b.Open(path, "#view=top-down&fold="+fold)
		b.Press("*")
		checkSums(t, b.Rows())
	}
}

// BenchmarkLargePage times, in the browser, the opening of 200,000 scopes and a jump of the scroll bar among them.
func BenchmarkLargePage(b *testing.B) {
	browser := browsertest.Start(b)
	path, size := writePage(b, newSubject(randomResult(1, 200_000, 4), true), maxNodes)
	var opening, scrolling float64
	for b.Loop() {
		browser.Open(path, "")
		opening += browsertest.Eval[float64](browser, `new Promise((done) => requestAnimationFrame(() => done(performance.now())))`)
		browser.Press("2", kb.Home, "*")
		scrolling += browsertest.Eval[float64](browser, `(async () => {
			const table = document.querySelector("#table"), frames = 100, start = performance.now();
			for (let i = 1; i <= frames; i++) {
				table.scrollTop = (table.scrollHeight * i) / frames;
				await new Promise(requestAnimationFrame);
			}
			return (performance.now() - start) / frames;
		})()`)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(size)/1e6, "MB")
	b.ReportMetric(opening/float64(b.N), "ms-to-open")
	b.ReportMetric(scrolling/float64(b.N), "ms/frame")
}

func emptyProfile(t *testing.T, b *browsertest.Browser) {
	r := randomResult(1, 1, 1)
	path, _ := writePage(t, newSubject(r, true), maxNodes)
	b.Open(path, "")
	b.Press("hHci*nfse", kb.ArrowDown, kb.Enter, "3h4h5h", kb.ArrowDown, kb.Enter, "1")
	if got := b.Text("#table .empty"); got != "This event has no cost here." {
		t.Errorf("the table says %q", got)
	}
}

// checkSums checks that each open row is the sum of its children, as all costs lie in leaves.
func checkSums(t *testing.T, rows []browsertest.Row) {
	for i, row := range rows {
		sum := 0.0
		for _, below := range rows[i+1:] {
			if below.Depth <= row.Depth {
				break
			} else if below.Depth == row.Depth+1 {
				sum += below.Values["total"]
			}
		}
		if sum != 0 && sum != row.Values["total"] {
			t.Errorf("%s costs %v, but its children %v", row.Name, row.Values["total"], sum)
		}
	}
}

func TestExcerptTakesOnlyWhatIsCovered(t *testing.T) {
	text := strings.Split("secret\nf() {\n  // why\n  a;\n}\n\ng() {\n}\nsecret\n"+strings.Repeat("secret\n", 40)+"  far;\nsecret", "\n")
	got := fmt.Sprintf("%v", excerpt(text, [][]int32{{4, 2, 50, 4}, {7}, {999}}, regexp.MustCompile(closingLine)))
	if want := "[{2 [f() {   // why   a; }  g() { }]} {50 [  far;]}]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
