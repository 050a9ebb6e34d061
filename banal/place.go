package banal

import (
	"github.com/loopscope/loopscope/internal/cfg"
	"github.com/loopscope/loopscope/loops"
)

const ruleBackEdge = "back-edge"

// RuleMeaning says in a sentence what evidence an inline.Loop's Rule stands for.
func RuleMeaning(rule string) string {
	if rule == ruleBackEdge {
		return "the branch that repeats the loop is on this line"
	}
	return ""
}

// A placer finds each loop's inline frame and source line.
type placer struct {
	places []place
}

// place returns the places by LoopID, valid until the next call. The analyzer's tree holds chains only.
func (p *placer) place(a *analyzer, graph *cfg.Graph) []place {
	p.places = zeroed(p.places, len(graph.Loops.Loops))
	for loop := range p.places {
		for edge := range graph.Loops.BackEdges(loops.LoopID(loop)) {
			stmt, _ := a.result.Tree.Find(graph.Blocks[edge.From].Last)
			p.places[loop] = place{stmt.Node, stmt.File, stmt.Line, ruleBackEdge}
		}
	}
	return p.places
}
