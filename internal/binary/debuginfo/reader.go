package debuginfo

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
)

// A Reader builds inline trees. The zero value is ready; it serves one goroutine and one Info.
type Reader struct {
	namer
	info *Info
	unit *Unit
	tree *inline.Tree
	err  error

	functions []int32
	instances []instance
	pending   []int32
	ranges    []inline.Range
	blocks    []Block
	painter   painter
	rowNodes  map[int32]inline.NodeID // in a cubin
}

// An instance is one inlined call of the procedure at hand.
type instance struct {
	origin reference
	file   uint64
	line   int32
	parent int32
	node   inline.NodeID // Root until a statement needs it
}

// Declaration describes the function whose code holds addr.
func (r *Reader) Declaration(u *Unit, addr uint64) (decl Declaration, found bool, err error) {
	owners := u.ownersIn(inline.Range{Start: addr, End: addr + 1})
	if len(owners) == 0 {
		return decl, false, nil
	}
	r.info = u.info
	decl, err = u.info.declaration(u.entries, reference{u.entries.source, u.outline.functions[owners[0].function].offset})
	return decl, err == nil, err
}

// Chains fills tree with a statement for every byte of ranges, which are sorted
// and disjoint, each under its exact inline chain. Nodes are added in the
// order of their first byte. After an error the tree is not to be used.
func (r *Reader) Chains(u *Unit, ranges []inline.Range, tree *inline.Tree) error {
	r.info, r.unit, r.tree, r.err = u.info, u, tree, nil
	r.instances, r.functions = r.instances[:0], r.functions[:0]
	clear(r.rowNodes)
	tree.Reset()
	r.painter.start(ranges)
	for _, piece := range ranges {
		for _, owner := range u.ownersIn(piece) {
			r.functions = append(r.functions, owner.function)
		}
	}
	slices.Sort(r.functions)
	for _, function := range slices.Compact(r.functions) {
		if err := r.readInstances(function); err != nil {
			return err
		}
	}
	r.painter.finish()
	for i, piece := range ranges {
		r.sweep(piece, r.painter.shift(i))
	}
	return r.err
}

func (r *Reader) readInstances(function int32) error {
	u, f := r.unit.entries, r.unit.outline.functions[function]
	shift := int32(len(r.instances)) - f.firstInline
	var e entry
	for _, call := range r.unit.outline.inlines[f.firstInline:f.endInline] {
		if call.function != function {
			r.instances = append(r.instances, instance{}) // keeps the numbering
			continue
		}
		err := u.decode(call.offset, &e)
		if err == nil {
			r.ranges, err = u.appendRanges(r.ranges[:0], &e)
		}
		if err != nil {
			return err
		}
		for _, claimed := range r.ranges {
			r.painter.add(claimed, int32(len(r.instances)))
		}
		found := instance{origin: u.next(&e), parent: none, file: noFileNumber, line: lineNumber(e.number(slotCallLine))}
		if e.has(slotCallFile) {
			found.file = e.number(slotCallFile)
		}
		if e.has(slotName) && found.origin.source == nil {
			found.origin = reference{u.source, call.offset}
		}
		if call.parent != none {
			found.parent = call.parent + shift
		}
		r.instances = append(r.instances, found)
	}
	return nil
}

// noFileNumber is needed since 0 is a real file in DWARF 5.
const noFileNumber = 1<<64 - 1

// node adds an instance's chain to the tree, as far as it is not there. File is that of its code.
func (r *Reader) node(index int32, file inline.StringID) inline.NodeID {
	r.pending = r.pending[:0]
	for ; index != none && r.instances[index].node == inline.Root; index = r.instances[index].parent {
		r.pending = append(r.pending, index)
	}
	node := inline.Root
	if index != none {
		node = r.instances[index].node
	}
	for i, index := range slices.Backward(r.pending) {
		call := &r.instances[index]
		callee, err := r.callee(r.unit.entries, call.origin)
		if err != nil {
			r.err = err
		}
		if callee.file == 0 && callee.line != 0 { // Go gives a declaration's line alone
			if callee.file = file; i > 0 {
				callee.file = r.unit.fileTable.id(r.instances[r.pending[i-1]].file)
			}
		}
		node = r.tree.AddCall(node, callee.at(r.unit.fileTable.id(call.file), call.line))
		call.node = node
	}
	return node
}

func (c callee) at(file inline.StringID, line int32) inline.Call {
	return inline.Call{File: file, Line: line, Callee: c.key, Name: c.name, DeclFile: c.file, DeclLine: c.line}
}

// sweep walks the rows of one range side by side with the painted instances.
func (r *Reader) sweep(piece inline.Range, shift uint64) {
	u, at := r.unit, piece.Start
	byContext := len(u.contexts) > 0 && len(r.instances) == 0
	for shared, owner := range u.overlapping(piece) {
		r.emit(inline.Stmt{Range: inline.Range{Start: at, End: shared.Start}}, shift)
		if at = shared.End; byContext {
			r.sweepContexts(shared, owner)
		} else {
			r.sweepRows(shared, u.rows[owner:], shift)
		}
	}
	r.emit(inline.Stmt{Range: inline.Range{Start: at, End: piece.End}}, shift)
}

// sweepRows emits the statements of bytes that one sequence covers. Its first row owns the first of them.
func (r *Reader) sweepRows(shared inline.Range, rows []Row, shift uint64) {
	for at := shared.Start; at < shared.End; {
		for rows[1].Addr <= at {
			rows = rows[1:]
		}
		// Most rows only change the column, or own no bytes.
		row := &rows[0]
		for rows = rows[1:]; rows[0].Addr < shared.End; rows = rows[1:] {
			if rows[1].Addr > rows[0].Addr && (rows[0].Line != row.Line || rows[0].File != row.File) {
				break
			}
		}
		end := min(max(rows[0].Addr, at), shared.End) // in a damaged table, addresses can wrap around
		r.emit(r.unit.stmtOf(row, inline.Range{Start: at, End: end}), shift)
		at = end
	}
}

func (u *Unit) stmtOf(row *Row, bytes inline.Range) inline.Stmt {
	if row.Line <= 0 {
		return inline.Stmt{Range: bytes}
	}
	return inline.Stmt{Range: bytes, File: u.fileTable.id(uint64(row.File)), Line: row.Line}
}

// emit adds a statement, cut wherever its inline chain changes.
func (r *Reader) emit(stmt inline.Stmt, shift uint64) {
	for end := stmt.End; stmt.Start < end; stmt.Start = stmt.End {
		owner, until := r.painter.at(stmt.Start - shift)
		stmt.End, stmt.Node = min(end-shift, until)+shift, inline.Root
		if owner != none {
			if stmt.Node = r.instances[owner].node; stmt.Node == inline.Root {
				stmt.Node = r.node(owner, stmt.File)
			}
		}
		r.tree.AddStmt(stmt)
	}
}
