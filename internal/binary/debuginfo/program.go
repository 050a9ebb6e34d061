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

// An advance is what an opcode does before it adds a row.
type advance struct {
	addr, line int32
	addsRow    bool
}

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

func (m *machine) execute() {
	m.tabulate()
	cubin := m.info.isCubin()
	for m.code.Len() > 0 {
		if !cubin && m.opcodeBase > opFixedAdvancePC {
			m.executeCommon()
		}
		if op := m.code.U8(); op < m.opcodeBase && op != opCopy {
			m.setRegister(op)
		} else {
			m.row.Addr += uint64(m.advances[op].addr)
			m.row.Line += m.advances[op].line
			m.rows, m.row.Discriminator = append(m.rows, m.row), 0
			if cubin {
				m.contexts = append(m.contexts, m.context)
			}
		}
	}
}

// executeCommon takes the commonest instructions straight from the bytes, and stops before any other,
// or near the end of the program or of the room for rows. It tests for them in the order in
// which assemblers write those of one row, so that each has a branch of its own to predict.
func (m *machine) executeCommon() {
	const longestRow = 32
	data, next, rows, row := m.code.Data(), m.code.Offset(), m.rows, &m.row
	for len(data)-next >= longestRow && len(rows) < cap(rows) {
		code, at := (*[longestRow]byte)(data[next:]), 0
		if code[0] == opSetFile && code[1] < 0x80 {
			row.File, at = uint32(code[1]), 2
		}
		if code[at] == opSetColumn && code[at+1] < 0x80 {
			row.Column, at = uint16(code[at+1]), at+2
		}
		if code[at] == opExtended && code[at+1] == 2 && code[at+2] == opSetDiscriminator && code[at+3] < 0x80 {
			row.Discriminator, at = uint32(code[at+3]), at+4
		}
		if code[at] == opNegateStmt {
			row.IsStmt, at = !row.IsStmt, at+1
		}
		if code[at] == opAdvanceLine {
			if low, high := int32(code[at+1]), int32(code[at+2]); low < 0x80 {
				row.Line, at = row.Line+low<<25>>25, at+2
			} else if high < 0x80 {
				row.Line, at = row.Line+(high<<7|low&0x7f)<<18>>18, at+3
			}
		}
		if code[at] == opConstAddPC {
			row.Addr, at = row.Addr+uint64(m.advances[255].addr), at+1
		}
		advance := &m.advances[code[at]]
		if next += at; !advance.addsRow {
			break
		}
		addr, line := row.Addr+uint64(advance.addr), row.Line+advance.line
		next, rows = next+1, rows[:len(rows)+1]
		added := &rows[len(rows)-1] // field by field: a wide copy would stall on narrow stores
		added.Addr, added.File, added.Line = addr, row.File, line
		added.Discriminator, added.Column, added.IsStmt = row.Discriminator, row.Column, row.IsStmt
		row.Addr, row.Line, row.Discriminator = addr, line, 0
	}
	m.rows = rows
	m.code.Seek(uint64(next))
}

func (m *machine) tabulate() {
	m.advances[opCopy].addsRow = true
	special := advance{line: int32(m.lineBase), addsRow: true}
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
	case opNegateStmt:
		row.IsStmt = !row.IsStmt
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
