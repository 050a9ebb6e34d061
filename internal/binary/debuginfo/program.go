package debuginfo

import (
	"cmp"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/cursor"
)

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
	nameBase      uint64     // in a cubin
	files         *fileTable // which the program may add to, before DWARF 5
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
	opDefineFile       = 3
	opSetDiscriminator = 4
	opCubinInlined     = 0x90
	opCubinName        = 0x91
)

// An advance is what an opcode that adds a row does first.
type advance struct{ addr, line int32 }

// A machine runs one program into a table.
type machine struct {
	*lineTable
	program
	info     *Info
	row      Row
	first    int // of the open sequence
	context  lineContext
	advances [256]advance
}

// run decodes a program. After an error the table has the sequences before the damage.
func (t *lineTable) run(d *Info, p program) error {
	*t = lineTable{t.rows[:0], t.sequences[:0], t.contexts[:0], 0}
	if p.code.Len() == 0 {
		return p.code.Err()
	}
	// A row takes three bytes or more, as a rule. Growing by steps would touch five times the memory.
	if expected := min(p.code.Len()/3, 1<<22); cap(t.rows) < expected {
		t.rows = make([]Row, 0, expected+expected/2)
	}
	m := machine{lineTable: t, program: p, info: d}
	m.reset()
	m.execute()
	t.sequences = makeDisjoint(t.sequences, func(s *sequence) *inline.Range { return &s.Range }, func(a, b sequence) int {
		return cmp.Or(compareStarts(a.Range, b.Range), cmp.Compare(a.first, b.first))
	})
	return m.code.Err()
}

// execute takes the commonest instructions straight from the bytes, and leaves the others to the cursor.
func (m *machine) execute() {
	m.tabulate()
	data, next := m.code.Data(), m.code.Offset()
	row, cubin := &m.row, m.info.isCubin()
	for next < len(data) {
		op := data[next]
		next++
		switch rest := data[next:]; {
		case op >= m.opcodeBase || op == opCopy:
			row.Addr += uint64(m.advances[op].addr)
			row.Line += m.advances[op].line
			m.rows = append(m.rows, Row{})
			added := &m.rows[len(m.rows)-1] // field by field: a wide copy would stall on narrow stores
			added.Addr, added.File, added.Line = row.Addr, row.File, row.Line
			added.Discriminator, added.Column, added.IsStmt = row.Discriminator, row.Column, row.IsStmt
			row.Discriminator = 0
			if cubin {
				m.contexts = append(m.contexts, m.context)
			}
		case op == opSetColumn && len(rest) > 0 && rest[0] < 0x80:
			row.Column, next = uint16(rest[0]), next+1
		case op == opNegateStmt:
			row.IsStmt = !row.IsStmt
		case op == opExtended && len(rest) > 2 && rest[0] == 2 && rest[1] == opSetDiscriminator && rest[2] < 0x80:
			row.Discriminator, next = uint32(rest[2]), next+3
		case op == opAdvanceLine && len(rest) > 0 && rest[0] < 0x80:
			row.Line, next = row.Line+int32(int8(rest[0]<<1)>>1), next+1
		default:
			m.code.Seek(uint64(next))
			m.setRegister(op)
			next = m.code.Offset()
		}
	}
}

func (m *machine) tabulate() {
	special := advance{line: int32(m.lineBase)}
	for op := int(m.opcodeBase); op < len(m.advances); op++ {
		m.advances[op] = special
		if special.line++; special.line == int32(m.lineBase)+int32(m.lineRange) {
			special.addr, special.line = special.addr+int32(m.step), int32(m.lineBase)
		}
	}
}

func (m *machine) setRegister(op uint8) {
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
		row.Addr += uint64(m.advances[255].addr)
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
	case op == opDefineFile && m.files != nil:
		m.files.define(c)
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
		if covered.Start == 0 {
			m.discardedEnd = max(m.discardedEnd, covered.End)
		}
	}
	m.first = len(m.rows)
	if m.info.isCubin() {
		m.contexts = append(m.contexts, lineContext{})[:m.first]
	}
}
