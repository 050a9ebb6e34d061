package dataflow

import "github.com/loopscope/loopscope/internal/code/processor"

// maxDistance is how many passes back a load looks for the store of its data. A longer
// distance leaves so many passes to overlap that the chain seldom sets the bound.
const maxDistance = 8

// Bound bounds the cycles of one pass; its Chain holds indexes into Body. It reports false
// for a loop with loops inside, and where every pass makes a call or runs an unknown instruction.
func (l *Loop) Bound(m *processor.Model) (processor.Bound, bool) {
	if len(l.inner) > 0 {
		return processor.Bound{}, false
	}
	body := make([]processor.Step, len(l.Body))
	for i, s := range l.Body {
		body[i] = processor.Step{Instruction: &s.Instruction, Conditional: s.Conditional}
	}
	return m.Bound(body, l.MemoryDependences())
}

// MemoryDependences finds the loads of the Body that surely read what one of its stores wrote.
func (l *Loop) MemoryDependences() (found []processor.MemoryDependence) {
	type walk struct{ start, step Value }
	walks, lastStore := make([]walk, len(l.Body)), map[walk]int{}
	for i, s := range l.Body {
		if !s.Memory.Accessed() {
			continue
		}
		if walks[i].start = s.address; l.Address(s) <= Linear {
			walks[i] = walk{l.first(s.address), l.changeOf(s.address).step}
		}
		if s.Memory.Store {
			lastStore[walks[i]] = i
		}
	}
	storedBefore := map[walk]int{}
	for i, s := range l.Body {
		if store, ok := storedBefore[walks[i]]; ok && s.Memory.Load {
			found = append(found, processor.MemoryDependence{Store: store, Load: i})
		} else if s.Memory.Load && l.Address(s) <= Linear {
			for distance, w := 1, walks[i]; distance <= maxDistance; distance++ {
				w.start = l.procedure.add(w.start, w.step)
				if store, ok := lastStore[w]; ok {
					found = append(found, processor.MemoryDependence{Store: store, Load: i, Distance: distance})
					break
				}
			}
		}
		if s.Memory.Store {
			storedBefore[walks[i]] = i
		}
	}
	return found
}
