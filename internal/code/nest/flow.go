package nest

import (
	"fmt"
	"sync"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/loops"
)

// flow ties a nest's loops to the blocks of its control-flow graph.
type flow struct {
	once   sync.Once
	graph  *banal.Graph
	err    error
	loopOf []*Loop // by BlockID
}

// Graph returns the procedure's blocks and edges; the nest must have a Binary.
// It is the graph that the loops were found in. One is built only for a
// procedure that has no loops, or that was read from a structure file.
func (n *Nest) Graph() (*banal.Graph, error) {
	f := &n.flow
	f.once.Do(func() {
		if proc, ok := n.Binary.ProcAt(n.Proc.Entry); !ok {
			f.err = fmt.Errorf("%s: no procedure is at %#x", n.Binary.Path(), n.Proc.Entry)
		} else if f.graph == nil {
			f.graph, f.err = n.Binary.Graph(proc)
		}
		if f.err != nil {
			return
		}
		f.loopOf = make([]*Loop, len(f.graph.Blocks))
		for id, block := range f.graph.Blocks {
			if loop := n.LoopAt(block.Start); loop != nil {
				f.loopOf[id], loop.blocks = loop, append(loop.blocks, loops.BlockID(id))
			}
		}
	})
	return f.graph, f.err
}

// LoopOf returns the innermost loop that holds a block of Graph, or nil.
func (n *Nest) LoopOf(block loops.BlockID) *Loop { return n.flow.loopOf[block] }

// Blocks returns the loop's own blocks in its nest's Graph, by address, or nil if there is no graph.
func (l *Loop) Blocks() []loops.BlockID {
	if _, err := l.Nest.Graph(); err != nil {
		return nil
	}
	return l.blocks
}

// Contains reports whether inner is l or lies inside it. Inner may be nil.
func (l *Loop) Contains(inner *Loop) bool {
	for inner != nil && inner.Depth > l.Depth {
		inner = inner.Parent
	}
	return inner == l
}
