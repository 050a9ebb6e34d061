package banal

import (
	"fmt"
	"maps"
	"slices"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/names"
)

// A doubt is why one procedure's loops may be incomplete. Ordinary programs
// have some, so only a caller who asked for a trace hears of them.
type doubt struct {
	name      string
	partial   bool
	undecoded int
}

func (a *analyzer) recordDoubt(graph *Graph) {
	if a.options.Trace == nil || !graph.Partial && graph.Undecoded == 0 {
		return
	}
	a.log.mu.Lock()
	defer a.log.mu.Unlock()
	if a.log.doubts == nil {
		a.log.doubts = map[uint64]doubt{}
	}
	a.log.doubts[a.result.Entry] = doubt{detach(names.Short(a.result.Name)), graph.Partial, graph.Undecoded}
}

func (l *log) describeDoubts() (notes []string) {
	var partial, garbled []string
	undecoded := 0
	for _, entry := range slices.Sorted(maps.Keys(l.doubts)) {
		d := l.doubts[entry]
		place := fmt.Sprintf("%s at %#x", d.name, entry)
		if d.partial {
			partial = append(partial, place)
		}
		if undecoded += d.undecoded; d.undecoded > 0 {
			garbled = append(garbled, place)
		}
	}
	if len(partial) > 0 {
		notes = append(notes, fmt.Sprintf("the targets of indirect jumps were inferred in %s, first: %s",
			text.Count(len(partial), "procedure"), partial[0]))
	}
	if len(garbled) > 0 {
		notes = append(notes, fmt.Sprintf("could not decode %s in %s, first: %s",
			text.Count(undecoded, "instruction"), text.Count(len(garbled), "procedure"), garbled[0]))
	}
	return notes
}
