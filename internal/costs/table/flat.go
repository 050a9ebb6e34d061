package table

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// A location is a point of the code: a scope, and the line within it if that is known.
type location struct {
	scope attribute.ScopeID
	at    attribute.Position
}

// A flatRow is the nodes that have the same values for the keys that concern code.
type flatRow struct {
	selection
	first location
}

// A flattener sorts the nodes of a tree into rows.
type flattener struct {
	r     *attribute.Result
	keys  []Key
	rows  ordered[string, flatRow]
	known map[location]int
}

// Flat sums costs by the values of some keys.
func Flat(r *attribute.Result, keys []Key, o Options) *Table {
	f := flattener{r: r, keys: keys, known: map[location]int{}}
	f.assignNodes()
	var groups ordered[string, attribute.Thread]
	m := newGroupAggregator(r, func(thread attribute.Thread) int32 {
		group := groups.number(identity(keys, func(k Key) Value { return k.ofThread(thread) }))
		groups.values[group] = thread
		return int32(group)
	})
	t := &Table{Keys: keys}
	for _, row := range f.rows.values {
		m.measureGroups(row.selection, func(group int32, cells []Cell) {
			// A frame that is no code is worth a row only for cost of its own.
			if isCode(r, row.first.scope) || slices.ContainsFunc(cells, hasOwn) {
				t.Rows = append(t.Rows, f.row(row.first, groups.values[group], cells))
			}
		})
	}
	t.cut(r, o.Threshold)
	return t
}

func isCode(r *attribute.Result, id attribute.ScopeID) bool {
	return r.Scopes[id].Kind != attribute.KindMarker && r.Scopes[id].Kind != attribute.KindUnknown
}

func (f *flattener) row(l location, thread attribute.Thread, cells []Cell) Row {
	row := Row{Class: OfKeys, Scope: l.scope, At: l.at, Cells: cells, Values: make([]Value, len(f.keys))}
	for i, key := range f.keys {
		if row.Values[i] = key.ofThread(thread); !key.concernsThread() {
			row.Values[i] = key.ofCode(f.r, l)
		}
	}
	return row
}

// assignNodes charges each node to its own row, and each subtree to the rows of
// the calls and loops that lead to it.
func (f *flattener) assignNodes() {
	r := f.r
	byLine := slices.Contains(f.keys, Line)
	for n, costly := range costlyNodes(r) {
		n := attribute.NodeID(n)
		node := r.Nodes[n]
		scope := &r.Scopes[node.Scope]
		switch {
		case node.Site != attribute.NoScope:
			f.at(f.locate(node.Site)).inclusive.add(n, node.End)
		case scope.Kind == attribute.KindInline:
			f.at(location{scope.Parent, scope.Call}).inclusive.add(n, node.End)
		case scope.Parent == attribute.NoScope && node.Parent != attribute.Root:
			f.at(f.locate(r.Nodes[node.Parent].Scope)).inclusive.add(n, node.End)
		}
		if scope.Kind == attribute.KindLoop && !byLine {
			f.at(f.locate(node.Scope)).inclusive.add(n, node.End)
		}
		if costly {
			row := f.at(f.locate(node.Scope))
			row.own.add(n, n+1)
			row.inclusive.add(n, n+1)
		}
	}
}

// locate gives the location of a scope's own code. Only a line has a line.
func (f *flattener) locate(id attribute.ScopeID) location {
	scope := &f.r.Scopes[id]
	if scope.Kind == attribute.KindLine {
		return location{id, scope.Position}
	}
	return location{id, attribute.Position{File: scope.File}}
}

func (f *flattener) at(l location) *flatRow {
	i, known := f.known[l]
	if !known {
		count := len(f.rows.keys)
		i = f.rows.number(identity(f.keys, func(k Key) Value { return k.ofCode(f.r, l) }))
		f.known[l] = i
		if i == count {
			f.rows.values[i].first = l
		}
	}
	return &f.rows.values[i]
}

func identity(keys []Key, value func(Key) Value) string {
	var id strings.Builder
	for _, key := range keys {
		v := value(key)
		id.WriteString(v.Full)
		id.WriteByte(0)
		id.WriteString(v.tag)
		id.WriteByte(0)
	}
	return id.String()
}
