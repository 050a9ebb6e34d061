package cfg

import (
	"sort"

	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A procedure may cost baseBudget steps and budgetPerByte for each of its
// bytes. A step is an instruction, an edge or a table entry looked at.
const (
	baseBudget    = 1 << 23
	budgetPerByte = 32
	linkCost      = 8 // for an edge from a table, which takes memory too
	maxSize       = 1 << 30
)

// A Builder builds graphs, and allocates only to grow. The zero Builder is
// ready for use, by one goroutine at a time.
type Builder struct {
	*Image
	proc   Procedure
	parts  []part
	size   pos
	entry  pos
	budget int

	// What the sweep finds.
	transfers []transfer // by position
	starts    bitset     // of instructions, and size
	nops      bitset
	anchors   []pos // instruction starts that a plain sweep misses, sorted
	garbled   bool  // some opcode is unknown
	returns   bool  // some instruction is a return

	// Where control can go.
	targets bitset // of branches and links
	pads    bitset // the targets that only exceptions reach
	detours []Detour
	links   []link          // the edges that no instruction states
	leaks   bool            // some jump goes to foreign code that is no named entry
	resumes map[uint64]bool // by callee: the answer of everResumes

	leaders rankedSet // the starts of blocks
	blocks  []block   // by BlockID
	edges   []loops.Edge
	linked  []loops.BlockID // by BlockID: one more than the last block with an edge to it
	strays  []link          // edges into the middle of a swept instruction
	roots   []loops.BlockID

	cycles  cycleTest
	tables  tableFinder
	orphans orphanage
	visits  []uint64 // of an excursion

	graph  Graph
	finder loops.Finder
}

// A part is one range of the procedure, as far as the file has its bytes.
type part struct {
	addr uint64
	code []byte
	base pos
}

func (p *part) end() pos { return p.base + pos(len(p.code)) }

// A link is an edge from the instruction at from.
type link struct{ from, to pos }

// Build returns the graph of a procedure. It is valid until b is used again.
func (b *Builder) Build(im *Image, proc Procedure) *Graph { return b.build(im, proc, false) }

// BuildIfLooping is Build for callers who want only loops. It leaves out Calls
// and Undecoded, and if the jumps plainly form no cycle it stops after decoding, with no blocks.
func (b *Builder) BuildIfLooping(im *Image, proc Procedure) *Graph { return b.build(im, proc, true) }

func (b *Builder) build(im *Image, proc Procedure, onlyIfLooping bool) *Graph {
	b.Image, b.proc, b.anchors = im, proc, b.anchors[:0]
	if !b.layOut() {
		return b.empty(b.size > maxSize)
	}
	for b.budget >= 0 {
		b.graph.Partial = false
		b.sweep()
		if b.garbled && b.proc.Loose {
			return b.empty(false)
		}
		if shape := b.aim(); onlyIfLooping && (shape == forward || shape == direct && !b.mayCycle()) {
			return b.empty(false)
		}
		if b.budget < 0 {
			break
		}
		b.connect()
		b.resolveTables()
		b.findLoops()
		if b.budget >= 0 && !b.addAnchors() {
			if b.graph.Calls, b.graph.Undecoded = b.graph.Calls[:0], 0; !onlyIfLooping {
				b.listCalls()
			}
			return &b.graph
		}
	}
	return b.empty(true)
}

func (b *Builder) empty(overBudget bool) *Graph {
	g := &b.graph
	g.Reset(0, nil)
	*g = Graph{Graph: g.Graph, Blocks: g.Blocks[:0], Calls: g.Calls[:0], Loops: b.finder.Find(&g.Graph), OverBudget: overBudget}
	return g
}

// layOut lays the ranges end to end, and reports whether there is code to build on.
func (b *Builder) layOut() bool {
	b.parts, b.size, b.graph.OverBudget = b.parts[:0], 0, false
	for _, r := range b.proc.Ranges {
		// In an object file, a range can run on through several sections.
		for addr := r.Start; addr < r.End; {
			code := b.program.At(addr)
			if code = code[:min(uint64(len(code)), r.End-addr)]; len(code) == 0 {
				break
			} else if len(code) > maxSize-int(b.size) {
				b.size = maxSize + 1
				return false
			}
			b.addPart(addr, code)
			addr += uint64(len(code))
		}
	}
	b.budget = baseBudget + budgetPerByte*int(b.size)
	if b.size == 0 {
		return false
	}
	b.entry = max(b.posOf(b.proc.Entry), 0)
	return true
}

func (b *Builder) addPart(addr uint64, code []byte) {
	if n := len(b.parts); n > 0 && b.parts[n-1].addr+uint64(len(b.parts[n-1].code)) == addr &&
		len(b.program.At(b.parts[n-1].addr)) >= len(b.parts[n-1].code)+len(code) {
		last := &b.parts[n-1] // control can fall from a range into one that touches it
		last.code = last.code[:len(last.code)+len(code)]
	} else {
		b.parts = append(b.parts, part{addr, code, b.size})
	}
	b.size += pos(len(code))
}

// posOf returns the position of addr, or nowhere if the procedure does not own it.
func (b *Builder) posOf(addr uint64) pos {
	p := &b.parts[len(b.parts)-1]
	if addr < p.addr && len(b.parts) > 1 {
		p = &b.parts[sort.Search(len(b.parts)-1, func(i int) bool { return b.parts[i+1].addr > addr })]
	}
	if offset := addr - p.addr; offset < uint64(len(p.code)) {
		return p.base + pos(offset)
	}
	return nowhere
}

func (b *Builder) partOf(at pos) *part {
	if last := &b.parts[len(b.parts)-1]; at >= last.base {
		return last
	}
	return &b.parts[sort.Search(len(b.parts), func(i int) bool { return b.parts[i].end() > at })]
}

func (b *Builder) addrOf(at pos) uint64 {
	p := b.partOf(at)
	return p.addr + uint64(at-p.base)
}

func (b *Builder) listCalls() {
	g := &b.graph
	for id, blk := range b.blocks {
		for _, t := range b.transfers[blk.firstTransfer:blk.endTransfer] {
			switch {
			case t.flow == isa.Invalid:
				g.Undecoded++
			case t.flow.IsCall(), t.leaves:
				g.Calls = append(g.Calls, Call{g.Blocks[id].Start + uint64(t.at-blk.start), t.target, t.flow})
			}
		}
	}
}
