package banal

import (
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
)

// An Analysis is a procedure's structure with the machine code that it was found in.
type Analysis struct {
	Proc   *inline.Proc
	Binary *Binary
	// Graph is the one that the loops were found in. It is nil if there are none, and may lack Calls.
	Graph *Graph
	// Debug is what the debug information says of it. It is set only with a Graph.
	Debug Function

	rows []debuginfo.Row // of the line table, by address; only with a Graph
}

// A Function has the Producer and the Language of a procedure's unit. Its method Locals reads its variables.
type Function = debuginfo.Function

// Columns returns the columns that some code has on a line, ascending. It needs a Graph.
func (a Analysis) Columns(code []inline.Range, line int32) (columns []uint16) {
	for _, r := range code {
		i := sort.Search(len(a.rows), func(i int) bool { return a.rows[i].Addr >= r.Start })
		for ; i < len(a.rows) && a.rows[i].Addr < r.End; i++ {
			row := a.rows[i]
			ownsBytes := i+1 == len(a.rows) || a.rows[i+1].Addr > row.Addr
			if row.Line == line && row.Column != 0 && ownsBytes {
				columns = append(columns, row.Column)
			}
		}
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Clone returns a copy that stays valid after the visit that gave a.
func (a Analysis) Clone() Analysis {
	if a.Proc = a.Proc.Clone(); a.Graph != nil {
		graph := *a.Graph
		graph.Graph, graph.Blocks, graph.Calls = graph.Clone(), slices.Clone(graph.Blocks), slices.Clone(graph.Calls)
		graph.Loops = graph.Loops.Clone(&graph.Graph)
		a.Graph, a.rows = &graph, slices.Clone(a.rows)
	}
	return a
}

// BatchAnalyses is Batch for callers who go on to read the loops' instructions.
func (p *Plan) BatchAnalyses(i int, visit func(Analysis) error) error {
	return p.runBatch(i, withLoops, func(a *analyzer) error {
		var function Function
		if a.rows = a.rows[:0]; a.graph != nil {
			function = a.unit.FunctionAt(a.proc.Entry())
			for _, r := range a.proc.Ranges() {
				a.rows = append(a.rows, a.unit.RowsIn(r)...)
			}
		}
		return visit(Analysis{&a.result, a.Binary, a.graph, function, a.rows})
	})
}
