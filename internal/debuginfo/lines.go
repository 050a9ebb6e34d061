package debuginfo

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/cursor"
)

// A Row is one row of a line table. It owns the bytes up to the next row, so of
// several at one address only the last owns any.
type Row struct {
	Addr          uint64
	File          uint32 // see Unit.File
	Line          int32
	Discriminator uint32
	Column        uint16
	IsStmt        bool // a source statement begins here
}

// A sequence is a run of rows over adjacent bytes. Its last row only marks the end.
type sequence struct {
	inline.Range
	first, end int32
}

// A lineTable holds the rows of live code.
type lineTable struct {
	rows      []Row
	sequences []sequence    // disjoint, by address
	contexts  []lineContext // by row, in a cubin
}

// A program is the instructions of a line table, with the parameters from its header.
type program struct {
	start         int // of the header
	code          cursor.Cursor
	step          uint64
	defaultIsStmt bool
	lineBase      int8
	lineRange     uint8
	opcodeBase    uint8
	operandCounts []byte
	nameBase      uint64 // in a cubin
}

func (p *program) readParameters(c *cursor.Cursor, version uint16) {
	p.step = uint64(c.U8())
	if version >= 4 {
		c.U8() // operations per instruction: more than one only for VLIW
	}
	p.defaultIsStmt, p.lineBase, p.lineRange, p.opcodeBase = c.U8() != 0, int8(c.U8()), c.U8(), c.U8()
	if p.lineRange == 0 || p.opcodeBase == 0 {
		c.Fail("a line range or an opcode base of 0")
	}
	p.operandCounts = c.Bytes(uint64(p.opcodeBase - 1))
}

// The standard opcodes.
const (
	opExtended = iota
	opCopy
	opAdvancePC
	opAdvanceLine
	opSetFile
	opSetColumn
	opNegateStmt
	opSetBasicBlock
	opConstAddPC
	opFixedAdvancePC
)

// The extended opcodes.
const (
	opEndSequence      = 1
	opSetAddress       = 2
	opSetDiscriminator = 4
	opCubinInlined     = 0x90
	opCubinName        = 0x91
)

type advance struct{ addr, line int32 }

// A machine runs one program into a table.
type machine struct {
	*lineTable
	program
	info    *Info
	row     Row
	first   int // of the open sequence
	context lineContext
}

// run decodes a program. After an error the table has the sequences before the damage.
func (t *lineTable) run(d *Info, p program) error {
	*t = lineTable{t.rows[:0], t.sequences[:0], t.contexts[:0]}
	if p.code.Len() == 0 {
		return p.code.Err()
	}
	m := machine{lineTable: t, program: p, info: d}
	m.reset()
	m.execute()
	t.sequences = makeDisjoint(t.sequences, func(s *sequence) *inline.Range { return &s.Range })
	return m.code.Err()
}

func (m *machine) execute() {
	var special [256]advance
	for op := int(m.opcodeBase); op < len(special); op++ {
		adjusted := uint8(op) - m.opcodeBase
		special[op] = advance{int32(adjusted/m.lineRange) * int32(m.step), int32(m.lineBase) + int32(adjusted%m.lineRange)}
	}
	data, next := m.code.Data(), m.code.Offset()
	row, cubin := &m.row, m.info.isCubin()
	for next < len(data) {
		op := data[next]
		next++
		short := next < len(data) && data[next] < 0x80 // one byte holds the operand
		switch {
		case op >= m.opcodeBase:
			row.Addr += uint64(special[op].addr)
			row.Line += special[op].line
		case op == opSetColumn && short:
			row.Column = uint16(data[next])
			next++
			continue
		case op == opNegateStmt:
			row.IsStmt = !row.IsStmt
			continue
		case op != opCopy:
			m.code.Seek(uint64(next))
			m.setRegister(op, special[255].addr)
			next = m.code.Offset()
			continue
		}
		// Field by field: a wide copy would stall on the narrow stores above.
		m.rows = append(m.rows, Row{row.Addr, row.File, row.Line, row.Discriminator, row.Column, row.IsStmt})
		row.Discriminator = 0
		if cubin {
			m.contexts = append(m.contexts, m.context)
		}
	}
}

func (m *machine) setRegister(op uint8, constantStep int32) {
	c, row := &m.code, &m.row
	switch op {
	case opSetColumn:
		row.Column = uint16(min(c.ULEB(), 0xffff))
	case opAdvanceLine:
		row.Line += int32(c.SLEB())
	case opSetFile:
		row.File = uint32(c.ULEB())
	case opAdvancePC:
		row.Addr += c.ULEB() * m.step
	case opConstAddPC:
		row.Addr += uint64(constantStep)
	case opFixedAdvancePC:
		row.Addr += uint64(c.U16())
	case opExtended:
		m.extended()
	default:
		for range m.operandCounts[op-1] {
			c.ULEB()
		}
	}
}

func (m *machine) extended() {
	c := &m.code
	length := c.ULEB()
	if length == 0 || length > uint64(c.Len()) {
		c.Skip(length)
		return
	}
	end := uint64(c.Offset()) + length
	switch op := c.U8(); {
	case op == opSetDiscriminator:
		m.row.Discriminator = uint32(c.ULEB())
	case op == opEndSequence:
		m.endSequence()
		m.reset()
	case op == opSetAddress:
		addr := c.Uint(int(length - 1))
		if addr < m.row.Addr && len(m.rows) > m.first {
			m.endSequence() // rows must ascend to be searched
		}
		m.row.Addr = addr
	case op == opCubinInlined && m.info.isCubin():
		m.context.caller = 0
		if number := c.ULEB(); number > 0 && number <= uint64(len(m.rows)-m.first) {
			m.context.caller = int32(m.first) + int32(number)
		}
		m.context.name = m.nameBase + c.ULEB()
	case op == opCubinName && m.info.isCubin():
		m.context.name = m.nameBase + c.ULEB()
	}
	c.Seek(end)
}

func (m *machine) reset() {
	m.row, m.context = Row{File: 1, Line: 1, IsStmt: m.defaultIsStmt}, lineContext{}
}

func (m *machine) endSequence() {
	m.rows = append(m.rows, m.row)
	if covered := (inline.Range{Start: m.rows[m.first].Addr, End: m.row.Addr}); m.info.isLive(covered) {
		m.sequences = append(m.sequences, sequence{covered, int32(m.first), int32(len(m.rows))})
	} else {
		m.rows = m.rows[:m.first]
	}
	m.first = len(m.rows)
	if m.info.isCubin() {
		m.contexts = append(m.contexts, lineContext{})[:m.first]
	}
}

// makeDisjoint sorts items by address and trims them. Of those that start
// together, as folded functions do, the first listed keeps the bytes.
func makeDisjoint[T any](items []T, rangeOf func(*T) *inline.Range) []T {
	sort.SliceStable(items, func(i, j int) bool { return rangeOf(&items[i]).Start < rangeOf(&items[j]).Start })
	kept, end := 0, uint64(0)
	for i := range items {
		r := rangeOf(&items[i])
		if r.Start = max(r.Start, end); r.Start < r.End {
			end = r.End
			items[kept] = items[i]
			kept++
		}
	}
	return items[:kept]
}

// overlapping yields, for each sequence that meets r, the bytes that they
// share and the index of the row that owns the first of them.
func (t *lineTable) overlapping(r inline.Range) iter.Seq2[inline.Range, int] {
	return func(yield func(inline.Range, int) bool) {
		i := sort.Search(len(t.sequences), func(i int) bool { return t.sequences[i].End > r.Start })
		for _, s := range t.sequences[i:] {
			shared := inline.Range{Start: max(s.Start, r.Start), End: min(s.End, r.End)}
			if shared.Start >= shared.End {
				return
			}
			rows := t.rows[s.first+1 : s.end-1]
			owner := int(s.first) + sort.Search(len(rows), func(i int) bool { return rows[i].Addr > shared.Start })
			if !yield(shared, owner) {
				return
			}
		}
	}
}

// RowAt returns the row that owns addr.
func (t *lineTable) RowAt(addr uint64) (Row, bool) {
	for _, owner := range t.overlapping(inline.Range{Start: addr, End: addr + 1}) {
		return t.rows[owner], true
	}
	return Row{}, false
}

// RowsIn returns the rows that start within r, those that own no bytes
// included. It looks only in the sequence that holds r.Start.
func (t *lineTable) RowsIn(r inline.Range) []Row {
	i := sort.Search(len(t.sequences), func(i int) bool { return t.sequences[i].End > r.Start })
	if i == len(t.sequences) {
		return nil
	}
	rows := t.rows[t.sequences[i].first : t.sequences[i].end-1]
	byAddr := func(row Row, addr uint64) int { return cmp.Compare(row.Addr, addr) }
	from, _ := slices.BinarySearchFunc(rows, r.Start, byAddr)
	count, _ := slices.BinarySearchFunc(rows[from:], r.End, byAddr)
	return rows[from : from+count]
}
