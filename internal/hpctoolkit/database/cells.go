package database

import (
	"fmt"
	"math/bits"
	"slices"
)

// A cellID numbers a pair of a context and a metric in which some thread may have a
// value. Cells are in order of context and then metric, so a parent's precedes its child's.
type cellID int32

type cell struct {
	context ContextID
	metric  MetricID
	parent  cellID // that of the same metric in the context's parent, or noCell
	within  bool   // no call leads here from the parent
	isLoop  bool
}

const noCell cellID = -1

// A grid holds the cells of a database.
type grid struct {
	*Database
	cells        []cell
	first        []cellID // by ContextID, and one more
	idsPerMetric int
}

func newGrid(db *Database) *grid {
	g := &grid{Database: db, first: make([]cellID, len(db.Contexts)+1), idsPerMetric: db.idsPerMetric()}
	g.visitCells(func(c ContextID, _ MetricID) { g.first[c+1]++ })
	for c := range db.Contexts {
		g.first[c+1] += g.first[c]
	}
	g.cells = make([]cell, g.first[len(db.Contexts)])
	next := slices.Clone(g.first)
	g.visitCells(func(c ContextID, m MetricID) {
		context := &db.Contexts[c]
		g.cells[next[c]] = cell{c, m, noCell, context.Relation == Within && context.Parent != Global, context.Kind == InLoop}
		next[c]++
	})
	for id := g.first[Global+1]; int(id) < len(g.cells); id++ {
		c := &g.cells[id]
		c.parent = g.find(db.Contexts[c.context].Parent, c.metric)
	}
	return g
}

// visitCells visits the measured contexts and their ancestors, metric by metric.
func (g *grid) visitCells(visit func(ContextID, MetricID)) {
	visited := slices.Repeat([]MetricID{-1}, len(g.Contexts))
	for m := range MetricID(len(g.Measured)) {
		for _, c := range g.Measured[m] {
			for ; visited[c] != m; c = g.Contexts[c].Parent {
				visited[c] = m
				visit(c, m)
			}
		}
	}
}

func (g *grid) find(c ContextID, m MetricID) cellID {
	for id := g.first[c]; id < g.first[c+1]; id++ {
		if g.cells[id].metric == m {
			return id
		}
	}
	return noCell
}

// A row is one thread's values in one cell. That of a scope which the metric lacks is 0.
type row struct {
	cell    cellID
	values  [scopeCount]float64
	lexical float64 // what the summaries take for lexicalScope; see Database.ThreadsKeepInnerLoops
}

// A propagator sums one thread after another up the tree, in time that follows the thread's own cells.
type propagator struct {
	*grid
	values [][scopeCount]float64 // by cellID; all zero between threads
	marked []uint64              // a bit for each cell
	words  []int32               // those of marked that are not zero
}

func (g *grid) newPropagator() *propagator {
	return &propagator{grid: g, values: make([][scopeCount]float64, len(g.cells)), marked: make([]uint64, len(g.cells)/64+1)}
}

// propagate returns a thread's rows in order of their cells, in the space of earlier ones.
func (p *propagator) propagate(rows []row, costs []Cost) ([]row, error) {
	for _, cost := range costs {
		if cost.Value == 0 {
			continue
		}
		id := p.find(cost.Context, cost.Metric)
		if id == noCell {
			return nil, fmt.Errorf("context %d is not listed as having a cost of %s", cost.Context, p.Metrics[cost.Metric].Name)
		}
		v := &p.values[id]
		v[functionScope], v[lexicalScope], v[executionScope] = v[functionScope]+cost.Value, v[lexicalScope]+cost.Value, v[executionScope]+cost.Value
		if !cost.Below {
			v[pointScope] += cost.Value
		}
		p.mark(id)
	}
	slices.Sort(p.words)
	count := 0
	for _, word := range p.words {
		count += bits.OnesCount64(p.marked[word])
	}
	rows = slices.Grow(rows[:0], count)
	for _, word := range slices.Backward(p.words) {
		for p.marked[word] != 0 {
			highest := bits.Len64(p.marked[word]) - 1
			p.marked[word] &^= 1 << highest
			rows = append(rows, p.finish(cellID(word)*64+cellID(highest)))
		}
	}
	p.words = p.words[:0]
	slices.Reverse(rows)
	return rows, nil
}

// mark marks a cell and those above it.
func (p *propagator) mark(id cellID) {
	for ; id != noCell && p.marked[id/64]&(1<<(id%64)) == 0; id = p.cells[id].parent {
		if p.marked[id/64] == 0 {
			p.words = append(p.words, int32(id/64))
		}
		p.marked[id/64] |= 1 << (id % 64)
	}
}

// finish takes the values of a cell whose children are finished, and adds them to its parent's.
// Until then lexicalScope holds the exclusive cost outside inner loops, which only a loop keeps.
func (p *propagator) finish(id cellID) row {
	c, v := &p.cells[id], p.values[id]
	p.values[id] = [scopeCount]float64{}
	if c.parent != noCell {
		parent := &p.values[c.parent]
		parent[executionScope] += v[executionScope]
		if c.within {
			parent[functionScope] += v[functionScope]
		}
		if c.within && !c.isLoop {
			parent[lexicalScope] += v[lexicalScope]
		}
	}
	if !c.isLoop {
		v[lexicalScope] = v[functionScope]
	}
	metric := &p.Metrics[c.metric]
	if !metric.Inclusive {
		v[executionScope] = 0
	}
	if !metric.Exclusive {
		v[functionScope], v[lexicalScope] = 0, 0
	}
	r := row{id, v, v[lexicalScope]}
	if p.ThreadsKeepInnerLoops {
		r.values[lexicalScope] = v[functionScope]
	}
	return r
}
