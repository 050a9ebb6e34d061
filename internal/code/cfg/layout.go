package cfg

import "sort"

// A procedure may cost baseBudget steps and budgetPerByte for each of its
// bytes. A step is an instruction, an edge or a table entry looked at.
const (
	baseBudget    = 1 << 23
	budgetPerByte = 32
	linkCost      = 8 // for an edge from a table, which takes memory too
	maxSize       = 1 << 30
)

// A layout gives each byte of a procedure a position, so that sets of them can be bitsets.
type layout struct {
	*Image
	proc   Procedure
	parts  []part
	size   pos
	entry  pos
	budget int // the steps that are left
}

// A part is one range of the procedure, as far as the file has its bytes.
type part struct {
	addr uint64
	code []byte
	base pos
}

func (p *part) end() pos { return p.base + pos(len(p.code)) }

// layOut lays the ranges end to end, and reports whether there is code to build on.
func (l *layout) layOut(im *Image, proc Procedure) bool {
	l.Image, l.proc, l.parts, l.size = im, proc, l.parts[:0], 0
	for _, r := range l.proc.Ranges {
		// In an object file, a range can run on through several sections.
		for addr := r.Start; addr < r.End; {
			code := l.program.At(addr)
			if code = code[:min(uint64(len(code)), r.End-addr)]; len(code) == 0 {
				break
			} else if len(code) > maxSize-int(l.size) {
				l.size = maxSize + 1
				return false
			}
			l.addPart(addr, code)
			addr += uint64(len(code))
		}
	}
	l.budget = baseBudget + budgetPerByte*int(l.size)
	if l.size == 0 {
		return false
	}
	l.entry = max(l.posOf(l.proc.Entry), 0)
	return true
}

func (l *layout) addPart(addr uint64, code []byte) {
	if n := len(l.parts); n > 0 && l.parts[n-1].addr+uint64(len(l.parts[n-1].code)) == addr &&
		len(l.program.At(l.parts[n-1].addr)) >= len(l.parts[n-1].code)+len(code) {
		last := &l.parts[n-1] // control can fall from a range into one that touches it
		last.code = last.code[:len(last.code)+len(code)]
	} else {
		l.parts = append(l.parts, part{addr, code, l.size})
	}
	l.size += pos(len(code))
}

// posOf returns the position of addr, or nowhere if the procedure does not own it.
func (l *layout) posOf(addr uint64) pos {
	p := &l.parts[len(l.parts)-1]
	if addr < p.addr && len(l.parts) > 1 {
		p = &l.parts[sort.Search(len(l.parts)-1, func(i int) bool { return l.parts[i+1].addr > addr })]
	}
	if offset := addr - p.addr; offset < uint64(len(p.code)) {
		return p.base + pos(offset)
	}
	return nowhere
}

func (l *layout) partOf(at pos) *part {
	if last := &l.parts[len(l.parts)-1]; at >= last.base {
		return last
	}
	return &l.parts[sort.Search(len(l.parts), func(i int) bool { return l.parts[i].end() > at })]
}

func (l *layout) addrOf(at pos) uint64 {
	p := l.partOf(at)
	return p.addr + uint64(at-p.base)
}
