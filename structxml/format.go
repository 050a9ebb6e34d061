package structxml

import (
	"slices"
	"sort"
	"strconv"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
)

// A formatter turns procedures into text. It appends to a buffer: building a
// document tree takes fifteen times as long.
type formatter struct {
	module  *Module
	label   string
	pretty  bool
	free    *parallel.FreeList[chunk]
	chunks  []*chunk
	out     []byte // the last of them, as it fills
	ids     idCounter
	escapes escapeCache
	groups  grouper

	p        *inline.Proc
	openFile inline.StringID
	depth    int
}

// maxIndent keeps the size of the output in line with the input, however deep the nest.
const maxIndent = 64

// A chunk is part of a batch's text. One procedure can give many megabytes,
// which a single buffer would copy each time that it grew.
type chunk []byte

const chunkSize, chunkSlack = 256 << 10, 32 << 10

func (f *formatter) startBatch(batch int) {
	f.ids.start(batch)
	f.chunks = nil
	f.nextChunk()
}

func (f *formatter) nextChunk() {
	if len(f.chunks) > 0 {
		*f.chunks[len(f.chunks)-1] = f.out
	}
	next := f.free.Get()
	f.chunks, f.out = append(f.chunks, next), slices.Grow((*next)[:0], chunkSize)
}

func (f *formatter) endBatch() []*chunk {
	if f.depth > 0 {
		f.close('F')
	}
	*f.chunks[len(f.chunks)-1] = f.out
	return f.chunks
}

// The append methods pass the buffer along rather than store it in f.out after each piece, so that it stays in registers.

func (f *formatter) appendIndent(out []byte) []byte {
	for range min(f.depth+1, maxIndent) {
		out = append(out, "  "...)
	}
	return out
}

// start begins an element, and returns f.out with that appended. Each attribute writer closes the quotes of the one before.
func (f *formatter) start(tag byte) []byte {
	if len(f.out) > chunkSize-chunkSlack {
		f.nextChunk()
	}
	out := f.out
	if f.pretty {
		out = f.appendIndent(out)
	}
	return f.ids.appendNext(append(out, '<', tag, ' ', 'i', '=', '"'))
}

func (f *formatter) open(out []byte) {
	f.out = append(out, "\">\n"...)
	f.depth++
}

func (f *formatter) close(tag byte) {
	if f.depth--; f.pretty {
		f.out = f.appendIndent(f.out)
	}
	f.out = append(f.out, '<', '/', tag, '>', '\n')
}

func appendLine(out []byte, line int32) []byte {
	return strconv.AppendInt(append(out, `" l="`...), int64(max(line, 0)), 10)
}

// appendText appends an attribute with a one-letter name.
func (f *formatter) appendText(out []byte, attribute byte, id inline.StringID, otherwise string) []byte {
	if out = append(out, '"', ' ', attribute, '=', '"'); id != 0 {
		return f.escapes.append(out, f.p.Strings, id)
	} else if otherwise != "" {
		return appendEscaped(out, otherwise)
	}
	return out
}

func appendOneByte(out []byte, addr uint64) []byte {
	return append(appendRange(append(out, `" v="{`...), addr, addr+1), '}')
}

func (f *formatter) proc(p *inline.Proc) {
	f.p = p
	if f.depth > 0 && f.openFile != p.File {
		f.close('F')
	}
	if f.depth == 0 {
		f.open(f.appendText(f.start('F'), 'n', p.File, f.label))
		f.openFile = p.File
	}
	out := f.appendText(f.start('P'), 'n', 0, p.Name)
	labelled := f.module.labels(p, f.label)
	if labelled {
		out = appendEscaped(append(out, ' '), f.label)
	}
	if p.LinkName != "" && (labelled || p.LinkName != p.Name) {
		out = appendEscaped(append(out, `" ln="`...), p.LinkName)
	}
	if p.SymbolIndex != 0 {
		out = strconv.AppendInt(append(out, `" s="`...), int64(p.SymbolIndex), 10)
	}
	f.open(appendOneByte(appendLine(out, p.Line), p.Entry))
	f.tree(&p.Tree)
	f.close('P')
}

// tree walks by the nodes' own links, since nests can be deep.
func (f *formatter) tree(t *inline.Tree) {
	f.groups.reset(f.p)
	f.stmts(inline.Root, f.p.File)
	for node := t.FirstChild(inline.Root); node != inline.Root; {
		f.stmts(node, f.openNode(t, node))
		next := t.FirstChild(node)
		for ; next == inline.Root && node != inline.Root; node = t.Parent(node) {
			if _, isLoop := t.Loop(node); isLoop {
				f.close('L')
			} else {
				f.close('A')
				f.close('A')
			}
			next = t.NextSibling(node)
		}
		node = next
	}
}

// openNode returns the file that statements directly in the node are taken to be in.
func (f *formatter) openNode(t *inline.Tree, node inline.NodeID) inline.StringID {
	if loop, ok := t.Loop(node); ok {
		out := f.appendText(appendLine(f.start('L'), loop.Line), 'f', loop.File, f.label)
		if loop.Irreducible {
			out = append(out, `" irreducible="1`...)
		}
		f.open(appendOneByte(out, loop.Header))
		return loop.File
	}
	call, _ := t.Call(node)
	f.openAlien(call.File, call.Line, 0, "")
	f.openAlien(call.DeclFile, call.DeclLine, call.Name, UnknownFile)
	return call.DeclFile
}

func (f *formatter) openAlien(file inline.StringID, line int32, name inline.StringID, otherwise string) {
	out := f.appendText(appendLine(f.start('A'), line), 'f', file, UnknownFile)
	f.open(append(f.appendText(out, 'n', name, otherwise), `" v="{}`...))
}

// stmts writes one S for each line of a node, and a lone A around those of each other file.
func (f *formatter) stmts(node inline.NodeID, scopeFile inline.StringID) {
	keys, current := f.groups.sorted(node, scopeFile), uint32(0)
	for len(keys) > 0 {
		first := f.groups.stmt(keys[0])
		if keys[0].file != current {
			if current != 0 {
				f.close('A')
			}
			f.openAlien(first.File, first.Line, 0, fileChange)
			current = keys[0].file
		}
		keys = f.stmtOrCall(keys)
	}
	if current != 0 {
		f.close('A')
	}
}

// stmtOrCall writes the element that starts at keys[0], and returns the keys after it.
func (f *formatter) stmtOrCall(keys []stmtKey) []stmtKey {
	first := keys[0]
	run := f.groups.stmt(first).Range
	if first.isCall() {
		f.call(run, first.line())
		return keys[1:]
	}
	out := append(appendLine(f.start('S'), first.line()), `" v="{`...)
	for keys = keys[1:]; len(keys) > 0 && keys[0].place == first.place && keys[0].file == first.file; keys = keys[1:] {
		if next := f.groups.stmt(keys[0]).Range; next.Start == run.End {
			run.End = next.End
		} else {
			out, run = append(appendRange(out, run.Start, run.End), ' '), next
		}
	}
	f.out = append(appendRange(out, run.Start, run.End), "}\"/>\n"...)
	return keys
}

func (f *formatter) call(r inline.Range, line int32) {
	i := sort.Search(len(f.p.Calls), func(i int) bool { return f.p.Calls[i].End > r.Start })
	out := append(appendRange(append(appendLine(f.start('C'), line), `" v="{`...), r.Start, r.End), '}')
	if call := f.p.Calls[i]; call.HasTarget {
		out = strconv.AppendUint(append(out, `" t="0x`...), call.Target, 16)
	}
	f.out = append(f.appendText(out, 'd', 0, f.p.Calls[i].Device), "\"/>\n"...)
}
