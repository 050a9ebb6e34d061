package structxml

import (
	"slices"
	"sort"
	"strconv"
	"strings"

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

func (f *formatter) indent() {
	if f.pretty {
		for range min(f.depth+1, maxIndent) {
			f.out = append(f.out, "  "...)
		}
	}
}

// start begins an element. Each attribute writer closes the quotes of the one before.
func (f *formatter) start(tag byte) {
	if len(f.out) > chunkSize-chunkSlack {
		f.nextChunk()
	}
	f.indent()
	f.out = f.ids.appendNext(append(f.out, '<', tag, ' ', 'i', '=', '"'))
}

func (f *formatter) open() {
	f.out = append(f.out, "\">\n"...)
	f.depth++
}

func (f *formatter) close(tag byte) {
	f.depth--
	f.indent()
	f.out = append(f.out, '<', '/', tag, '>', '\n')
}

func (f *formatter) line(line int32) {
	f.out = appendDecimal(append(f.out, `" l="`...), uint32(max(line, 0)))
}

// text writes an attribute with a one-letter name.
func (f *formatter) text(attribute byte, id inline.StringID, otherwise string) {
	if f.out = append(f.out, '"', ' ', attribute, '=', '"'); id != 0 {
		f.out = f.escapes.append(f.out, f.p.Strings, id)
	} else if otherwise != "" {
		f.out = appendEscaped(f.out, otherwise)
	}
}

func (f *formatter) oneByte(addr uint64) {
	f.out = append(appendRange(append(f.out, `" v="{`...), addr, addr+1), '}')
}

func (f *formatter) proc(p *inline.Proc) {
	f.p = p
	if f.depth > 0 && f.openFile != p.File {
		f.close('F')
	}
	if f.depth == 0 {
		f.start('F')
		f.text('n', p.File, f.label)
		f.open()
		f.openFile = p.File
	}
	f.start('P')
	f.text('n', 0, p.Name)
	labelled := f.module.Library && !strings.HasSuffix(p.Name, f.label)
	if labelled {
		f.out = appendEscaped(append(f.out, ' '), f.label)
	}
	if p.LinkName != "" && (labelled || p.LinkName != p.Name) {
		f.out = appendEscaped(append(f.out, `" ln="`...), p.LinkName)
	}
	if p.SymbolIndex != 0 {
		f.out = strconv.AppendInt(append(f.out, `" s="`...), int64(p.SymbolIndex), 10)
	}
	f.line(p.Line)
	f.oneByte(p.Entry)
	f.open()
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
		f.start('L')
		f.line(loop.Line)
		f.text('f', loop.File, f.label)
		if loop.Irreducible {
			f.out = append(f.out, `" irreducible="1`...)
		}
		f.oneByte(loop.Header)
		f.open()
		return loop.File
	}
	call, _ := t.Call(node)
	f.openAlien(call.File, call.Line, 0, "")
	f.openAlien(call.DeclFile, call.DeclLine, call.Name, unknownFile)
	return call.DeclFile
}

func (f *formatter) openAlien(file inline.StringID, line int32, name inline.StringID, otherwise string) {
	f.start('A')
	f.line(line)
	f.text('f', file, unknownFile)
	f.text('n', name, otherwise)
	f.out = append(f.out, `" v="{}`...)
	f.open()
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
	f.start('S')
	f.line(first.line())
	out := append(f.out, `" v="{`...)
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
	f.start('C')
	f.line(line)
	f.out = append(appendRange(append(f.out, `" v="{`...), r.Start, r.End), '}')
	if call := f.p.Calls[i]; call.HasTarget {
		f.out = appendHex(append(f.out, `" t="0x`...), call.Target)
	}
	f.text('d', 0, f.p.Calls[i].Device)
	f.out = append(f.out, "\"/>\n"...)
}
