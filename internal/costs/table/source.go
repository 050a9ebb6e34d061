package table

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// Source lists the lines whose inclusive cost reaches the threshold, in order
// within each file, and the files by their own cost. What has no line in this
// build comes last.
func Source(r *attribute.Result, o Options) *Table {
	t := Flat(r, []Key{Line}, Options{})
	byInclusive := Table{ByInclusive: true}
	weight := map[string]float64{}
	for i := range t.Rows {
		row := &t.Rows[i]
		if row.At.Line == 0 || r.Scopes[row.Scope].BaseOnly {
			row.At = attribute.Position{}
			for e := range row.Cells {
				row.Cells[e].Inclusive = row.Cells[e].Own
			}
		}
		weight[row.At.File] += row.Cells[0].Own.Value
	}
	weight[""] = -1
	t.Rows = slices.DeleteFunc(t.Rows, func(row Row) bool {
		return byInclusive.Share(r, row) < o.Threshold || row.At.File == "" && !slices.ContainsFunc(row.Cells, hasOwn)
	})
	slices.SortStableFunc(t.Rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(weight[b.At.File], weight[a.At.File]),
			strings.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
	})
	return t
}
