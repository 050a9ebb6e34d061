package banal

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
)

// An Analysis is a procedure's structure with the machine code that it was found in.
type Analysis struct {
	Proc   *inline.Proc
	Binary *Binary
	// Graph is the one that the loops were found in. It is nil if there are none, and may lack Calls.
	Graph *Graph
}

// Clone returns a copy that stays valid after the visit that gave a.
func (a Analysis) Clone() Analysis {
	if a.Proc = a.Proc.Clone(); a.Graph != nil {
		graph := *a.Graph
		graph.Graph, graph.Blocks, graph.Calls = graph.Clone(), slices.Clone(graph.Blocks), slices.Clone(graph.Calls)
		graph.Loops = graph.Loops.Clone(&graph.Graph)
		a.Graph = &graph
	}
	return a
}

// BatchAnalyses is Batch for callers who go on to read the loops' instructions.
func (p *Plan) BatchAnalyses(i int, visit func(Analysis) error) error {
	return p.runBatch(i, withLoops, func(a *analyzer) error { return visit(Analysis{&a.result, a.Binary, a.graph}) })
}
