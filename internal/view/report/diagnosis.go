package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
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
	if o.Diagnose == nil || len(loops) == 0 {
		return nil
	}
	return o.Diagnose(loops)
}

// findingColumn gives each loop's first finding, if any of the rows has one.
func (p *printer) findingColumn(rows []table.Row) []column {
	brief := func(row table.Row) string { return p.clip(p.r.Scopes[row.Scope].Diagnosis.Brief()) }
	if !slices.ContainsFunc(rows, func(row table.Row) bool { return brief(row) != "" }) {
		return nil
	}
	return []column{{head: "finding", left: true, cell: brief}}
}

// diagnosis prints the hottest loops in full.
func (p *printer) diagnosis() error {
	t := table.Loops(p.r, table.Options{})
	loops := slices.DeleteFunc(t.Rows, func(row table.Row) bool { return !table.IsLoop(p.r, row) || p.r.Scopes[row.Scope].BaseOnly })
	hot := slices.DeleteFunc(slices.Clone(loops), func(row table.Row) bool { return t.Share(p.r, row) < p.o.Threshold })
	if err := p.o.diagnose(p.r, hot); err != nil {
		return err
	}
	event := &p.r.Events[0]
	for _, row := range hot {
		scope, value := &p.r.Scopes[row.Scope], row.Cells[0].Own.Value
		p.say("")
		p.say(strings.TrimSuffix(fmt.Sprintf("%s (%s %s)  %s in %s, %s", percent(value, event.Whole()), brief(event, value, event.Whole()), unitHead(event),
			p.describe(row), p.holder(row.Scope), p.vector(row.Scope)), ", "))
		lines := []string{"not analysed: that takes the binary, and code for x86-64 or AArch64"}
		if scope.Diagnosis != nil {
			lines = nestview.Options{Full: p.o.Full}.DiagnosisLines(scope.Diagnosis)
		}
		for _, line := range lines {
			p.say("  " + line)
		}
	}
	if more := len(loops) - len(hot); more > 0 {
		p.say("")
		p.say(fmt.Sprintf("Not shown: %s with under %g%% of the cost each; see --threshold", text.Count(more, "loop"), p.o.Threshold))
	} else if len(loops) == 0 {
		p.say("")
		p.say("No loop has any of the cost.")
	}
	return nil
}
