package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/view/nestview"
)

// diagnose asks for the diagnoses of the loops among some rows.
func (o Options) diagnose(r *attribute.Result, rows []table.Row) error {
	var loops []attribute.ScopeID
	for _, row := range rows {
		if table.IsLoop(r, row) {
			loops = append(loops, row.Scope)
		}
	}
	if o.Diagnose == nil {
		return nil
	}
	for _, b := range r.Bypasses() {
		loops = append(loops, b.Loop)
	}
	return o.Diagnose(loops)
}

// bypassed returns the vector loops that have a finding because the cost is beside them.
func (o Options) bypassed(r *attribute.Result) []attribute.Bypass {
	if o.Diagnose == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(r.Bypasses()), func(b attribute.Bypass) bool {
		d := r.Scopes[b.Loop].Diagnosis
		return d == nil || len(d.Findings) == 0 || d.Findings[0].ID != findings.VectorUnused
	})
}

// addBypassed gives those of them a row that have no cost of their own.
func (o Options) addBypassed(r *attribute.Result, t *table.Table) {
	for _, b := range o.bypassed(r) {
		if b.Unseen && table.Percent(b.Value, r.Events[0].Whole()) >= o.Threshold {
			t.Rows = append(t.Rows, table.Row{Scope: b.Loop, Cells: make([]table.Cell, len(r.Events))})
		}
	}
}

// rateColumn gives a thread's rate of arithmetic in each loop, if any of the rows has one.
func (p *printer) rateColumn(rows []table.Row) []column {
	rate := func(row table.Row) string {
		if m := p.r.Scopes[row.Scope].Measured; m != nil && m.FLOPs != nil {
			gigaflops := m.FLOPs.Value / 1e9
			return strconv.FormatFloat(gigaflops, 'f', max(0, 1-int(math.Floor(math.Log10(max(gigaflops, 0.01))))), 64)
		}
		return ""
	}
	return columnIfUsed(column{head: "GFLOP/s", cell: rate}, rows)
}

func columnIfUsed(c column, rows []table.Row) []column {
	if !slices.ContainsFunc(rows, func(row table.Row) bool { return c.cell(row) != "" }) {
		return nil
	}
	return []column{c}
}

// findingColumn gives each loop's first finding, if any of the rows has one.
func (p *printer) findingColumn(rows []table.Row) []column {
	bypassed := p.o.bypassed(p.r)
	brief := func(row table.Row) string {
		words := p.r.Scopes[row.Scope].Diagnosis.Brief()
		if i := slices.IndexFunc(bypassed, func(b attribute.Bypass) bool { return b.Holder == row.Scope }); words == "" && i >= 0 && row.Class == table.OfScope {
			words = p.r.Scopes[bypassed[i].Loop].Diagnosis.Brief() + " at " + p.r.Where(bypassed[i].Loop)
		}
		return p.clip(words)
	}
	return columnIfUsed(column{head: "finding", left: true, cell: brief}, rows)
}

// diagnosis prints the hottest loops in full.
func (p *printer) diagnosis() error {
	t := table.Loops(p.r, table.Options{})
	loops := slices.DeleteFunc(t.Rows, func(row table.Row) bool { return !table.IsLoop(p.r, row) || p.r.Scopes[row.Scope].BaseOnly })
	hot := slices.DeleteFunc(slices.Clone(loops), func(row table.Row) bool { return t.Share(p.r, row) < p.o.Threshold })
	if err := p.o.diagnose(p.r, hot); err != nil {
		return err
	}
	more := len(loops) - len(hot)
	for _, b := range p.o.bypassed(p.r) { // such a loop is as hot as the code beside it
		if table.Percent(b.Value, p.r.Events[0].Whole()) >= p.o.Threshold && !slices.ContainsFunc(hot, func(row table.Row) bool { return row.Scope == b.Loop }) {
			hot = append(hot, table.Row{Scope: b.Loop, Cells: []table.Cell{{Own: table.Measure{Amount: b.Amount}}}})
		}
	}
	slices.SortStableFunc(hot, func(a, b table.Row) int { return cmp.Compare(b.Cells[0].Own.Value, a.Cells[0].Own.Value) })
	event := &p.r.Events[0]
	for _, row := range hot {
		scope, value := &p.r.Scopes[row.Scope], row.Cells[0].Own.Value
		p.say("")
		p.say(strings.TrimSuffix(fmt.Sprintf("%s (%s %s)  %s in %s, %s", percent(value, event.Whole()), brief(event, value, event.Whole()), unitHead(event),
			p.describe(row), p.holder(row.Scope), p.vector(row.Scope)), ", "))
		lines := []string{"not analysed: that takes the binary, code for x86-64 or AArch64, and at most 16 levels of loops inside"}
		if scope.Diagnosis != nil {
			lines = nestview.Options{Full: p.o.Full}.DiagnosisLines(scope.Diagnosis, scope.Measured)
		}
		for _, line := range lines {
			p.say("  " + line)
		}
	}
	if more > 0 {
		p.say("")
		p.say(fmt.Sprintf("Not shown: %s with under %g%% of the cost each; see --threshold", text.Count(more, "loop"), p.o.Threshold))
	} else if len(hot) == 0 {
		p.say("")
		p.say("No loop has any of the cost.")
	}
	return nil
}
