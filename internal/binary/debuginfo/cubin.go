package debuginfo

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
)

// A lineContext is the inline frame of a cubin's row. With -lineinfo there are
// no entries, and the line table itself says what was inlined where.
type lineContext struct {
	caller int32  // 1 plus the index of the call site's row, which is an earlier one; 0 if not inlined
	name   uint64 // of the inlined function, in .debug_str
}

// sweepContexts is sweepRows for rows that have their own chains.
func (r *Reader) sweepContexts(shared inline.Range, owner int) {
	u := r.unit
	for at := shared.Start; at < shared.End; owner++ {
		if end := min(u.rows[owner+1].Addr, shared.End); end > at {
			stmt := u.stmtOf(&u.rows[owner], inline.Range{Start: at, End: end})
			stmt.Node, at = r.rowNode(int32(owner)), end
			r.tree.AddStmt(stmt)
		}
	}
}

// rowNode adds a row's chain to the tree, as far as it is not there.
func (r *Reader) rowNode(index int32) inline.NodeID {
	u := r.unit
	if r.rowNodes == nil {
		r.rowNodes = map[int32]inline.NodeID{}
	}
	r.pending = r.pending[:0]
	for ; u.contexts[index].caller != 0 && r.rowNodes[index] == inline.Root; index = u.contexts[index].caller - 1 {
		r.pending = append(r.pending, index)
	}
	node := r.rowNodes[index]
	for _, index := range slices.Backward(r.pending) {
		context := u.contexts[index]
		site := u.rows[context.caller-1]
		callee := r.namedCallee(&Declaration{link: lazyText{&u.main, value{context.name, classStrp}}, File: u.File(u.rows[index])})
		node = r.tree.AddCall(node, callee.at(u.File(site), max(site.Line, 0)))
		r.rowNodes[index] = node
	}
	return node
}
