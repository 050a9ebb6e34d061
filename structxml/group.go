package structxml

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/inline"
)

// A grouper puts a procedure's statements in the order of the file: by node,
// then by source file, then by line, then by address.
type grouper struct {
	stmts  []inline.Stmt
	split  []inline.Stmt // backs stmts when calls had to be cut out
	keys   []stmtKey     // grouped by node
	ends   []int32       // by node, into keys
	isCall []bool        // by statement; empty for CPU code

	counts   []int32
	unsorted []stmtKey
	files    map[inline.StringID]uint32
}

type stmtKey struct {
	file  uint32 // 0 for the scope's own; the others by their first address, since IDs depend on timing
	place uint32 // twice the line, plus 1 for a call instruction
	index int32
}

func (k stmtKey) line() int32  { return int32(k.place >> 1) }
func (k stmtKey) isCall() bool { return k.place&1 != 0 }

func (g *grouper) stmt(k stmtKey) *inline.Stmt { return &g.stmts[k.index] }

func (g *grouper) reset(p *inline.Proc) {
	g.stmts, g.isCall = p.Tree.Stmts(), g.isCall[:0]
	if len(p.Calls) > 0 {
		g.cutOutCalls(p.Calls)
	}
	g.ends = slices.Grow(g.ends[:0], p.Tree.Len()+1)[:p.Tree.Len()+1]
	g.keys = slices.Grow(g.keys[:0], len(g.stmts))[:len(g.stmts)]
	clear(g.ends)
	for i := range g.stmts {
		g.ends[g.stmts[i].Node+1]++
	}
	for node := 1; node < len(g.ends); node++ {
		g.ends[node] += g.ends[node-1]
	}
	// Each node's start moves up to its end as it fills.
	for i := range g.stmts {
		s := &g.stmts[i]
		key := stmtKey{file: uint32(s.File), place: uint32(max(s.Line, 0)) << 1, index: int32(i)}
		if i < len(g.isCall) && g.isCall[i] {
			key.place++
		}
		g.keys[g.ends[s.Node]] = key
		g.ends[s.Node]++
	}
}

// cutOutCalls makes each call instruction a statement of its own, since ranges must not overlap.
func (g *grouper) cutOutCalls(calls []inline.MachineCall) {
	g.split = g.split[:0]
	add := func(s inline.Stmt, end uint64, isCall bool) uint64 {
		if s.End = min(s.End, end); s.Start < s.End {
			g.split, g.isCall = append(g.split, s), append(g.isCall, isCall)
		}
		return max(s.Start, s.End)
	}
	for _, s := range g.stmts {
		for ; len(calls) > 0 && calls[0].Start < s.End; calls = calls[1:] {
			s.Start = add(s, calls[0].Start, false)
			s.Start = add(s, calls[0].End, true)
		}
		add(s, s.End, false)
	}
	g.stmts = g.split
}

// sorted returns a node's statements. It must be called once for a node.
func (g *grouper) sorted(node inline.NodeID, scopeFile inline.StringID) []stmtKey {
	var start int32
	if node != inline.Root {
		start = g.ends[node-1]
	}
	keys := g.keys[start:g.ends[node]]
	if len(g.files) > 0 {
		clear(g.files)
	}
	for i := range keys {
		if file := inline.StringID(keys[i].file); file == scopeFile || file == 0 && keys[i].line() == 0 {
			keys[i].file = 0
		} else {
			keys[i].file = g.rankOf(file)
		}
	}
	if len(keys) > 12 && g.sortByCounting(keys) {
		return keys
	}
	if len(keys) > 1 {
		slices.SortFunc(keys, compareKeys)
	}
	return keys
}

func compareKeys(a, b stmtKey) int {
	if x, y := uint64(a.file)<<32|uint64(a.place), uint64(b.file)<<32|uint64(b.place); x != y {
		return cmp.Compare(x, y)
	}
	return int(a.index - b.index)
}

// sortByCounting sorts the usual case, lines that lie close together in one file, or reports that this is not it.
func (g *grouper) sortByCounting(keys []stmtKey) bool {
	low, high := keys[0].place, keys[0].place
	for _, key := range keys {
		if low, high = min(low, key.place), max(high, key.place); key.file != 0 {
			return false
		}
	}
	if uint64(high-low) > 32*uint64(len(keys)) {
		return false
	}
	starts := slices.Grow(g.counts[:0], int(high-low)+2)[:high-low+2]
	clear(starts)
	for _, key := range keys {
		starts[key.place-low+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	g.counts, g.unsorted = starts, append(g.unsorted[:0], keys...)
	for _, key := range g.unsorted {
		keys[starts[key.place-low]] = key
		starts[key.place-low]++
	}
	return true
}

func (g *grouper) rankOf(file inline.StringID) uint32 {
	rank, ok := g.files[file]
	if !ok {
		if g.files == nil {
			g.files = map[inline.StringID]uint32{}
		}
		rank = uint32(len(g.files) + 1)
		g.files[file] = rank
	}
	return rank
}
