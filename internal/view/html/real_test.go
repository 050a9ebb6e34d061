package html

import (
	"slices"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/costs/pipeline"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

// tide is two ranks of an OpenMP program.
func tide(t *testing.T) *attribute.Result {
	finder := &modules.Finder{Options: banal.Options{ReplacePaths: []banal.Replacement{{Old: "/tmp/demo", New: testenv.Fixture("explorer")}}}}
	t.Cleanup(func() { finder.Close() })
	steps := pipeline.Pipeline{Finder: finder, Attribution: attribute.Options{Own: new(nest.Own), KeepOrigin: true}}
	r, err := steps.Run(t.Context(), []string{testenv.Fixture("explorer", "rank0.data"), testenv.Fixture("explorer", "rank1.data")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// A pruned page has lost most contexts of the recursion, but its loops and lines keep their cost and spread.
func prunedPageKeepsLoopsAndLines(t *testing.T, b *browsertest.Browser) {
	r := tide(t)
	path, _ := writePage(t, newSubject(r, true), 60)
	b.Open(path, "")
	if b.Text("#notes p") == "" {
		t.Fatal("nothing was pruned")
	}
	has := func(views []browsertest.Selection, title string, cell table.Cell) bool {
		cost := func(m table.Measure) browsertest.Cost {
			return browsertest.Cost{Value: m.Value, Min: m.Spread.Min, Mean: m.Spread.Mean, Max: m.Spread.Max}
		}
		return !slices.ContainsFunc(views, func(s browsertest.Selection) bool {
			return s.Title != title || !s.Own.Near(cost(cell.Own)) || !s.Inclusive.Near(cost(cell.Inclusive))
		})
	}
	loops := b.Loops()
	for _, row := range table.Loops(r, table.Options{Threshold: 1}).Rows {
		isShown := func(views []browsertest.Selection) bool { return has(views, r.Title(row.Scope), row.Cells[0]) }
		if table.IsLoop(r, row) && row.Cells[0].Own.Value > 0 && !slices.ContainsFunc(loops, isShown) {
			t.Errorf("no loop is %s with the cost %v", r.Title(row.Scope), row.Cells[0].Own.Value)
		}
	}
	b.Search("stir")
	for _, row := range table.Source(r, table.Options{Threshold: 1}).Rows {
		if row.At.File != testenv.Fixture("explorer", "tide.cpp") || row.Cells[0].Inclusive.Value == 0 {
			continue
		}
		if views := b.Line(int(row.At.Line)); !has(views, row.At.String(), row.Cells[0]) {
			t.Errorf("%s costs %v, but the page has %+v", row.At, row.Cells[0].Inclusive.Value, views)
		}
	}
}
