package dataflow

// Feeds finds the loads that a loop's addresses and conditions are worked out from. Unlike
// FromData, it leaves out what is only summed from data, reloaded, or returned by a call.
type Feeds struct {
	loop  *Loop
	loads map[Value]*Stream // by address
	known map[symbolID]feed
}

type feed struct {
	stream *Stream
	small  bool // it has only a few thousand values
}

// smallIndex is the greatest index of a table that surely stays in the cache.
const smallIndex = 1<<12 - 1

// Feeds starts a search.
func (l *Loop) Feeds() *Feeds {
	f := &Feeds{l, map[Value]*Stream{}, map[symbolID]feed{}}
	for _, stream := range l.Streams {
		for _, s := range stream.Steps {
			for _, address := range s.halves() {
				if !stream.Store && stream.Pattern != Invariant {
					f.loads[address] = stream
				}
			}
		}
	}
	return f
}

// Index returns the stream that a step's address comes from, or nil. It is nil too for a look-up in a small table.
func (f *Feeds) Index(s *Step) *Stream {
	if found := f.of(s.address); !found.small {
		return found.stream
	}
	return nil
}

// Condition returns the stream that decides a branch, or nil.
func (f *Feeds) Condition(branch *Step) *Stream { return f.of(branch.result).stream }

func (f *Feeds) of(values ...Value) (found feed) {
	for _, v := range values {
		for _, t := range f.loop.procedure.terms(v) {
			part, ok := f.known[t.symbol]
			if !ok && f.loop.changeOf(t.symbol.value()).Variation == FromData {
				f.known[t.symbol] = feed{} // ends a cycle
				part = f.ofSymbol(f.loop.procedure.symbols[t.symbol])
				f.known[t.symbol] = part
			}
			if found.stream == nil || found.small && part.stream != nil {
				found = part
			}
		}
	}
	return found
}

func (f *Feeds) ofSymbol(s symbol) feed {
	switch {
	case s.kind == loaded:
		return feed{f.loads[s.args[0]], s.bytes == 1}
	case s.kind == masked && s.args[1].form == 0 && uint64(s.args[1].offset) <= smallIndex:
		return feed{f.of(s.args[0]).stream, true}
	case s.kind != carried:
		return f.of(s.args...)
	case s.loop == f.loop && s.args[1].form > 0 && f.loop.procedure.symbols[s.args[1].form].kind == loaded: // in the pass before
		return f.of(s.args[1])
	}
	return feed{}
}
