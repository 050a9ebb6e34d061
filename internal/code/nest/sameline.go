package nest

import (
	"cmp"
	"debug/elf"
	"math/bits"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/loops"
)

// This file tells the versions of one source loop from different loops that
// share a line, as those of a macro or of a Fortran array statement do.

// These limits keep the work linear. Past them, the loops of a line count as versions.
const (
	maxLoopsOfLine = 64
	maxSearched    = 1024 // blocks, on the way from one loop to the others
)

// A lineLoop is one of the machine loops that stand on a line.
type lineLoop struct {
	*Loop
	columns []uint16 // of its code on that line, ascending
	reaches loopSet  // those that can run after it, in one iteration of the loop around
	group   loopSet  // those found to be of its source loop, itself included
}

// A loopSet has a bit for each of lineLoops.
type loopSet uint64

func (s loopSet) has(i int) bool { return s>>i&1 != 0 }

type lineLoops []lineLoop

// sourceLoopsOfLine divides loops with one position by their source loop.
func (n *Nest) sourceLoopsOfLine(nodes []inline.NodeID) [][]inline.NodeID {
	if len(nodes) == 1 || len(nodes) > maxLoopsOfLine || n.Analysis.Graph == nil {
		return [][]inline.NodeID{nodes}
	}
	all := make(lineLoops, len(nodes))
	for i, node := range nodes {
		all[i] = lineLoop{Loop: n.loopAt(node), group: 1 << i}
	}
	all.joinIf(func(x, y *lineLoop) bool { return n.shareBodyLine(x.Loop, y.Loop) })
	if all.areOne() {
		return [][]inline.NodeID{nodes}
	}
	for i := range all {
		all[i].columns = n.Columns(all[i].Ranges, all[i].Position.Line)
	}
	// All that a macro expands to has one column, so sharing only that proves nothing.
	all.joinIf(func(x, y *lineLoop) bool { return shareColumn(x, y) && max(len(x.columns), len(y.columns)) > 1 })
	if !all.areOne() {
		all.joinByFlow()
	}
	return all.groups()
}

// shareBodyLine reports whether two loops of one position both have code of some other line.
func (n *Nest) shareBodyLine(x, y *Loop) bool {
	others := n.Lines(y.Node)
	return slices.ContainsFunc(n.Lines(x.Node), func(at inline.Position) bool {
		_, shared := slices.BinarySearchFunc(others, at, byLine)
		return shared && at.Line != 0 && at != x.Position
	})
}

func shareColumn(x, y *lineLoop) bool {
	return slices.ContainsFunc(x.columns, func(column uint16) bool { return slices.Contains(y.columns, column) })
}

func columnsDiffer(x, y *lineLoop) bool {
	return len(x.columns) > 0 && len(y.columns) > 0 && !shareColumn(x, y)
}

// joinByFlow applies the definition: versions are consecutive parts of one
// iteration space, or alternatives, of which only one runs.
func (all lineLoops) joinByFlow() {
	n := all[0].Nest
	if counted, err := n.count(); !counted || err != nil { // Measure reports the error
		all.joinIf(func(x, y *lineLoop) bool { return !columnsDiffer(x, y) })
		return
	}
	for i := range all {
		all[i].reaches = all.reachedFrom(all[i].Loop)
	}
	// In an irreducible loop two may reach each other, and then neither comes first.
	for j := range all {
		for i := range j {
			if all[i].reaches.has(j) && all[j].reaches.has(i) {
				all[i].reaches &^= 1 << j
				all[j].reaches &^= 1 << i
			}
		}
	}
	order := all.inFlowOrder()
	var continued loopSet
	for at, later := range order {
		for _, earlier := range slices.Backward(order[:at]) { // the nearest first
			x, y := &all[earlier], &all[later]
			if x.reaches.has(later) && !continued.has(earlier) && !columnsDiffer(x, y) && all.inSeries(earlier, later) && continues(x.Loop, y.Loop) {
				all.join(x, y)
				continued |= 1 << earlier
				break
			}
		}
	}
	alternatives := func(x, y *lineLoop) bool {
		return !columnsDiffer(x, y) && !all.leadsTo(x.group, y.group) && !all.leadsTo(y.group, x.group)
	}
	// Where a loop could be the alternative of several, those that are most like it come first.
	all.joinIf(func(x, y *lineLoop) bool {
		return work(x.Facts) == work(y.Facts) && sameKindOfWork(x.Facts, y.Facts) && alternatives(x, y)
	})
	all.joinIf(func(x, y *lineLoop) bool { return sameKindOfWork(x.Facts, y.Facts) && alternatives(x, y) })
	all.joinIf(alternatives)
}

// inSeries reports whether two loops, of which the first reaches the second, have no
// alternative on the way. A remainder follows no other body, and no other loop stands in for it.
func (all lineLoops) inSeries(first, second int) bool {
	for i := range all {
		alternativeTo := func(j int) bool { return i != j && !all[i].reaches.has(j) && !all[j].reaches.has(i) }
		if all[i].reaches.has(second) && alternativeTo(first) || all[first].reaches.has(i) && alternativeTo(second) {
			return false
		}
	}
	return true
}

// continues reports whether next looks like the rest of the iterations of first.
func continues(first, next *Loop) bool {
	if !sameKindOfWork(first.Facts, next.Facts) {
		return false
	}
	if !first.Innermost || !next.Innermost {
		return first.Innermost == next.Innermost && first.Facts.Instructions > 3*next.Facts.Instructions/2 // unroll-and-jam
	}
	return isVector(first) && narrower(next, first) || unrollsStores(first, next) || unrollsStores(next, first)
}

// unrollsStores is a stricter test of unrolling than roles need, since any loop may have twice the arithmetic of another.
func unrollsStores(body, rest *Loop) bool {
	times := timesUnrolled(body, rest)
	many, one := body.Facts.Stores-body.Facts.StackStores, rest.Facts.Stores-rest.Facts.StackStores
	paired := body.Nest.Binary.Machine() == elf.EM_AARCH64 && 2*many == times*one
	return times > 1 && (many == times*one || paired)
}

func sameKindOfWork(x, y *facts.Facts) bool { return x.KindOfWork() == y.KindOfWork() }

// reachedFrom searches on from a loop, as far as the end of an iteration of the loop around it.
func (all lineLoops) reachedFrom(from *Loop) (reached loopSet) {
	n, around := from.Nest, from.Parent
	graph, err := n.Graph()
	if err != nil {
		return 0
	}
	header, _ := graph.BlockAt(from.Header)
	seen := map[loops.BlockID]bool{header: true}
	for queue := []loops.BlockID{header}; len(queue) > 0 && len(seen) < maxSearched; queue = queue[1:] {
		for _, block := range graph.Succs(queue[0]) {
			start, at := graph.Blocks[block].Start, n.LoopOf(block)
			if seen[block] || around != nil && (start == around.Header || !around.Contains(at)) {
				continue
			}
			seen[block], queue = true, append(queue, block)
			if at != nil && at.Position == from.Position && at != from {
				if i := slices.IndexFunc(all, func(l lineLoop) bool { return l.Loop == at }); i >= 0 {
					reached |= 1 << i
				}
			}
		}
	}
	return reached
}

// inFlowOrder returns the indices with each loop before those that it reaches.
func (all lineLoops) inFlowOrder() []int {
	order := make([]int, len(all))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int {
		return bits.OnesCount64(uint64(all[j].reaches)) - bits.OnesCount64(uint64(all[i].reaches))
	})
	return order
}

func (all lineLoops) leadsTo(from, to loopSet) bool {
	for i := range all {
		if from.has(i) && all[i].reaches&to != 0 {
			return true
		}
	}
	return false
}

func (all lineLoops) areOne() bool { return bits.OnesCount64(uint64(all[0].group)) == len(all) }

func (all lineLoops) joinIf(same func(x, y *lineLoop) bool) {
	for j := range all {
		for i := range j {
			if !all[i].group.has(j) && same(&all[i], &all[j]) {
				all.join(&all[i], &all[j])
			}
		}
	}
}

func (all lineLoops) join(x, y *lineLoop) {
	both := x.group | y.group
	for i := range all {
		if both.has(i) {
			all[i].group = both
		}
	}
}

// groups returns the source loops from left to right, or else in the order in which they run.
func (all lineLoops) groups() (groups [][]inline.NodeID) {
	order := all.inFlowOrder()
	if !slices.ContainsFunc(all, func(l lineLoop) bool { return len(l.columns) == 0 }) {
		slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(all[i].columns[0], all[j].columns[0]) })
	}
	index := map[loopSet]int{}
	for _, i := range order {
		if _, known := index[all[i].group]; !known {
			index[all[i].group], groups = len(groups), append(groups, nil)
		}
		groups[index[all[i].group]] = append(groups[index[all[i].group]], all[i].Node)
	}
	return groups
}
