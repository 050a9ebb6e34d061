package banal

import (
	"github.com/loopscope/loopscope/internal/cfg"
	"github.com/loopscope/loopscope/internal/placement"
)

// RuleMeaning says in a sentence what evidence an inline.Loop's Rule stands for.
func RuleMeaning(rule string) string { return placement.Meaning(rule) }

// A placer finds each loop's inline frame and source line.
type placer struct{ placement.Placer }

// place returns the places by LoopID, valid until the next call. The analyzer's tree holds chains only.
func (p *placer) place(a *analyzer, graph *cfg.Graph) []placement.Place {
	return p.Place(&a.result, graph, a.unit)
}
