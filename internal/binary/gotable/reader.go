package gotable

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
)

// A Reader builds inline trees. It is one goroutine's scratch space, and the zero value is ready.
type Reader struct {
	table   *Table
	strings *inline.Strings
	mapPath func(string) string
	tree    *inline.Tree

	// Of the function at hand.
	function            function
	files, lines, calls column
	fileIDs             map[int32]inline.StringID
	nodes               map[int32]inline.NodeID // by the number of an inlined call
	pending             []pendingCall
}

type pendingCall struct {
	number int32
	inline.Call
}

// Chains fills tree with a statement for every byte of ranges, which are sorted
// and disjoint, each under its inline chain. MapPath rewrites source paths.
func (r *Reader) Chains(t *Table, ranges []inline.Range, strings *inline.Strings, mapPath func(string) string, tree *inline.Tree) {
	r.table, r.strings, r.mapPath, r.tree = t, strings, mapPath, tree
	tree.Reset()
	for _, piece := range ranges {
		for i := t.after(piece.Start); piece.Start < piece.End; i++ {
			if i < t.count {
				r.start(t.function(i))
			} else {
				r.start(function{Range: inline.Range{Start: piece.End, End: piece.End}})
			}
			piece.Start = r.sweep(piece)
		}
	}
}

func (r *Reader) start(f function) {
	t := r.table
	if t.attachments == nil {
		f.calls = 0
	}
	r.function, r.fileIDs, r.nodes = f, map[int32]inline.StringID{}, map[int32]inline.NodeID{}
	r.files, r.lines, r.calls = t.readColumn(r.files, &f, f.files), t.readColumn(r.lines, &f, f.lines), t.readColumn(r.calls, &f, f.calls)
}

// sweep adds the piece's statements up to the end of the function, and returns where they end.
func (r *Reader) sweep(piece inline.Range) uint64 {
	for end := min(piece.End, r.function.End); piece.Start < end; {
		stmt := inline.Stmt{Range: inline.Range{Start: piece.Start, End: min(end, r.function.Start)}}
		if piece.Start >= r.function.Start {
			file, line, call := r.files.at(piece.Start), r.lines.at(piece.Start), r.calls.at(piece.Start)
			stmt.End, stmt.Node = min(end, file.end, line.end, call.end), r.node(call.value, r.fileID(file.value))
			if line.value > 0 {
				stmt.File, stmt.Line = r.fileID(file.value), line.value
			}
		}
		r.tree.AddStmt(stmt)
		piece.Start = stmt.End
	}
	return piece.Start
}

func (r *Reader) fileID(number int32) inline.StringID {
	id, known := r.fileIDs[number]
	if !known {
		if name := r.table.fileName(&r.function, number); name != "" {
			id = r.strings.Intern(r.mapPath(name))
		}
		r.fileIDs[number] = id
	}
	return id
}

// node adds a call's chain to the tree, as far as it is not there. The table
// does not say where a callee is declared: it is the file that its code is in.
func (r *Reader) node(number int32, file inline.StringID) inline.NodeID {
	r.pending = r.pending[:0]
	for number >= 0 && r.nodes[number] == inline.Root {
		call, ok := r.table.inlinedCall(r.table.attachments, &r.function, number)
		parent := r.calls.at(call.site).value
		if !ok || parent >= number { // a call is listed after the one that it is in
			break
		}
		name, siteFile := r.strings.Intern(r.table.name(call.name)), r.fileID(r.files.at(call.site).value)
		r.pending = append(r.pending, pendingCall{number, inline.Call{
			File: siteFile, Line: max(r.lines.at(call.site).value, 0), Callee: name, Name: name, DeclFile: file, DeclLine: call.line,
		}})
		number, file = parent, siteFile
	}
	node := r.nodes[number]
	for _, call := range slices.Backward(r.pending) {
		node = r.tree.AddCall(node, call.Call)
		r.nodes[call.number] = node
	}
	return node
}
