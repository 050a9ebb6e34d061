package unwind

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/op"
	"github.com/go-delve/delve/pkg/dwarf/regnum"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

const (
	steppedCode  = 0x1000
	steppedStack = 0x7000
)

// ruleAfter returns the rule some bytes into an x86-64 procedure with these instructions.
func ruleAfter(offset uint64, instructions []byte) (*Rule, error) {
	le := binary.LittleEndian
	cie := []byte{0xff, 0xff, 0xff, 0xff, 1, 0, 1, 0x78, regnum.AMD64_Rip,
		frame.DW_CFA_def_cfa, regnum.AMD64_Rsp, 8, frame.DW_CFA_offset | regnum.AMD64_Rip, 1}
	fde := append(le.AppendUint64(le.AppendUint64(make([]byte, 4), steppedCode), 0x1000), instructions...)
	data := append(le.AppendUint32(nil, uint32(len(cie))), cie...)
	data = append(le.AppendUint32(data, uint32(len(fde))), fde...)
	ix, _ := NewIndex(Sections{DebugFrame: data, Order: le, AddressSize: 8})
	return ix.Rule(steppedCode + offset)
}

// numberedStack has 0x100 in its first word, 0x101 in the next, and so on. The frame pointer points at the third.
func numberedStack() *Stepper {
	var stack []byte
	for i := range uint64(8) {
		stack = binary.LittleEndian.AppendUint64(stack, 0x100+i)
	}
	s := &Stepper{}
	s.Convention, _ = ConventionOf(elf.EM_X86_64)
	s.Start(steppedCode+0xb, steppedStack, stack)
	s.Set(s.FP, steppedStack+16)
	return s
}

func TestStep(t *testing.T) {
	const (
		fp, rip   = regnum.AMD64_Rbp, regnum.AMD64_Rip
		unchanged = steppedStack + 16
		advance   = frame.DW_CFA_advance_loc
	)
	pushed := []byte{frame.DW_CFA_def_cfa_offset, 16, frame.DW_CFA_offset | fp, 2}
	// A PLT entry has pushed a word from its eleventh byte on.
	plt := []byte{frame.DW_CFA_def_cfa_expression, 11, byte(op.DW_OP_breg7), 8, byte(op.DW_OP_breg16), 0, byte(op.DW_OP_lit15), byte(op.DW_OP_and),
		byte(op.DW_OP_lit11), byte(op.DW_OP_ge), byte(op.DW_OP_lit3), byte(op.DW_OP_shl), byte(op.DW_OP_plus)}
	for _, c := range []struct {
		name         string
		instructions []byte
		outcome      Outcome
		pc, fp       uint64
	}{
		{"at the entry", nil, Stepped, 0x100, unchanged},
		{"after a push", pushed, Stepped, 0x101, 0x100},
		{"before a later row", append([]byte{frame.DW_CFA_advance_loc2, 0, 1}, pushed...), Stepped, 0x100, unchanged},
		{"at the start of a row", append([]byte{advance | 0xb}, pushed...), Stepped, 0x101, 0x100},
		{"restored", append(pushed[:4:4], frame.DW_CFA_restore|fp), Stepped, 0x101, unchanged},
		{"restored to the CIE's rule", []byte{frame.DW_CFA_undefined, rip, frame.DW_CFA_restore | rip}, Stepped, 0x100, unchanged},
		{"popped, with the rule left standing", append(pushed[:4:4], frame.DW_CFA_def_cfa_offset, 8), Stepped, 0x100, unchanged},
		{"remembered", append(pushed[:4:4], frame.DW_CFA_remember_state, frame.DW_CFA_def_cfa_offset, 8, frame.DW_CFA_restore_state), Stepped, 0x101, 0x100},
		{"signed return address", []byte{cfaNegateSigned}, Stepped, 0x100, unchanged},
		{"a value, not a place", []byte{frame.DW_CFA_val_offset, fp, 0x40}, Stepped, 0x100, steppedStack + 8 - 0x40*8},
		{"an operand with the byte of DW_OP_implicit_value", []byte{frame.DW_CFA_val_expression, fp, 3, byte(op.DW_OP_breg7), 0x9e, 1}, Stepped, 0x100, steppedStack + 158},
		{"a branch into an operand", []byte{frame.DW_CFA_def_cfa_expression, 12, byte(op.DW_OP_skip), 1, 0, byte(op.DW_OP_const8u), 0x9e, 0xff, 0xff, 0xff, 0xff, 0xff, 0x7f, 0}, Lost, 0, 0},
		{"an expression from the frame address", []byte{frame.DW_CFA_expression, fp, 2, byte(op.DW_OP_plus_uconst), 8}, Stepped, 0x100, 0x102},
		{"a realigned frame", []byte{frame.DW_CFA_def_cfa_expression, 2, byte(op.DW_OP_breg6), 8, frame.DW_CFA_expression, fp, 2, byte(op.DW_OP_breg6), 0x78}, Stepped, 0x102, 0x101},
		{"a word by a register", []byte{frame.DW_CFA_val_expression, fp, 3, byte(op.DW_OP_breg6), 8, byte(op.DW_OP_deref)}, Stepped, 0x100, 0x103},
		{"a PLT", plt, Stepped, 0x101, unchanged},
		{"no caller", []byte{frame.DW_CFA_undefined, rip}, Outermost, 0, 0},
		{"beyond the dump", []byte{frame.DW_CFA_def_cfa_offset, 72}, Lost, 0, 0},
		{"an unknown register", []byte{frame.DW_CFA_def_cfa_register, 3}, Lost, 0, 0},
		{"division by zero", []byte{frame.DW_CFA_def_cfa_expression, 3, byte(op.DW_OP_lit1), byte(op.DW_OP_lit0), byte(op.DW_OP_div)}, Lost, 0, 0},
	} {
		rule, err := ruleAfter(0xb, c.instructions)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		s := numberedStack()
		if outcome := s.Step(rule); outcome != c.outcome || outcome == Stepped && (s.PC != c.pc || s.registers[fp] != register{c.fp, true}) {
			t.Errorf("%s: outcome %d at %#x with the frame pointer %#x", c.name, outcome, s.PC, s.registers[fp].value)
		}
	}
}

func TestStepsWithoutRules(t *testing.T) {
	if s := numberedStack(); s.StepStub() != Stepped || s.PC != 0x100 {
		t.Errorf("a stub returns to %#x", s.PC)
	}
	if s := numberedStack(); s.StepFramePointer() != Stepped || s.PC != 0x103 || s.StepFramePointer() != Lost {
		t.Errorf("the frame pointer leads to %#x", s.PC)
	}
}

func FuzzStep(f *testing.F) {
	f.Add([]byte{frame.DW_CFA_remember_state, frame.DW_CFA_def_cfa_expression, 3, byte(op.DW_OP_breg7), 8, byte(op.DW_OP_deref)})
	f.Add([]byte{frame.DW_CFA_restore_state})
	f.Fuzz(func(t *testing.T, instructions []byte) {
		if rule, err := ruleAfter(0xb, instructions); err == nil {
			if s := numberedStack(); s.Step(rule) == Stepped && s.registers[s.SP].value < steppedStack {
				t.Error("stepped down the stack")
			}
		}
	})
}

var (
	dumpedRow  = regexp.MustCompile(`^\s+0x([0-9a-f]+): CFA=\w+([+-]\d+)?(: .*)?$`)
	dumpedSlot = regexp.MustCompile(`\b(?:R\w+|[WX]\d+|LR|FP)=\[CFA([+-]\d+)?\]`)
)

// Every row of a C library must have LLVM's frame size and saved general registers.
func TestRulesEqualLLVMs(t *testing.T) {
	for _, path := range []string{"/lib/x86_64-linux-gnu/libc.so.6", "/usr/aarch64-linux-gnu/lib/libc.so.6"} {
		testenv.Need(t, path)
		ix, rows := indexOfFile(t, path), 0
		for line := range strings.Lines(testenv.Run(t, "llvm-dwarfdump-19", "--eh-frame", path)) {
			m := dumpedRow.FindStringSubmatch(strings.TrimRight(line, "\n"))
			if m == nil || strings.Contains(line, "DW_OP") {
				continue
			}
			addr, _ := strconv.ParseUint(m[1], 16, 64)
			want := m[2]
			for _, slot := range dumpedSlot.FindAllStringSubmatch(m[3], -1) {
				want += " " + slot[1]
			}
			rule, err := ix.Rule(addr)
			if err != nil || rule.String() != want {
				t.Errorf("%s at %#x: %q (%v), want %q", path, addr, rule, err, want)
			}
			rows++
		}
		if rows < 10000 {
			t.Errorf("%s: only %d rows", path, rows)
		}
	}
}

func (r *Rule) String() string {
	signed := func(n int64) string { return strings.TrimSuffix(fmt.Sprintf("%+d", n), "+0") }
	out := signed(r.cfa.Offset)
	for _, saved := range r.saved {
		if saved.Rule == frame.RuleOffset && saved.number < 32 {
			out += " " + signed(saved.Offset)
		}
	}
	return out
}

func indexOfFile(t *testing.T, path string) *Index {
	file, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	section := file.Section(".eh_frame")
	data, _ := section.Data()
	ix, err := NewIndex(Sections{EHFrame: data, EHFrameAddr: section.Addr, Order: file.ByteOrder, AddressSize: 8})
	if err != nil {
		t.Fatal(err)
	}
	return ix
}
