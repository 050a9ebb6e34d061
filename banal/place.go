package banal

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/code/cfg"
	"github.com/loopscope/loopscope/internal/code/placement"
)

// RuleMeaning says in a sentence what evidence an inline.Loop's Rule stands for.
func RuleMeaning(rule string) string { return placement.Meaning(rule) }

// A placer finds each loop's inline frame and source line.
type placer struct{ placement.Placer }

// place returns the places by LoopID, valid until the next call. The analyzer's tree holds chains only.
func (p *placer) place(a *analyzer, graph *cfg.Graph) []placement.Placement {
	return p.Place(&a.result, graph, a.unit, placedCode{a})
}

// A placedCode reads for the placer what the analyzer does not keep. A graph that is built for loops alone lists no calls.
type placedCode struct{ *analyzer }

func (f placedCode) LexicalBlocks() []debuginfo.Block {
	return f.reader.Blocks(f.unit, f.result.Entry)
}

func (f placedCode) Calls(r inline.Range, matches func(link string) bool) bool {
	code, decoder := f.flow.program.At(r.Start), f.Decoder()
	for pc := r.Start; pc < r.End && len(code) > 0; {
		inst := decoder.Decode(code, pc)
		if inst.Flow.IsCall() && matches(f.flow.program.Callee(inst.Target).Name) {
			return true
		}
		pc, code = pc+uint64(inst.Len), code[inst.Len:]
	}
	return false
}
