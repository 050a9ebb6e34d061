package callers

import (
	"encoding/binary"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"github.com/go-delve/delve/pkg/dwarf/op"
	"github.com/go-delve/delve/pkg/dwarf/regnum"

	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// spillingStep leads out of an AArch64 frame that holds one SVE register, a frame pointer and a return address.
func spillingStep(t *testing.T, code uint64) *Step {
	le := binary.LittleEndian
	cie := []byte{0xff, 0xff, 0xff, 0xff, 1, 0, 4, 0x78, regnum.ARM64_LR, frame.DW_CFA_def_cfa, regnum.ARM64_SP, 0}
	fde := append(le.AppendUint64(le.AppendUint64(make([]byte, 4), code), 4),
		frame.DW_CFA_def_cfa_expression, 8, byte(op.DW_OP_breg31), 16, byte(op.DW_OP_bregx), ARM64VectorLength, 0,
		byte(op.DW_OP_lit8), byte(op.DW_OP_mul), byte(op.DW_OP_plus), frame.DW_CFA_offset|regnum.ARM64_LR, 1)
	data := append(le.AppendUint32(nil, uint32(len(cie))), cie...)
	data = append(le.AppendUint32(data, uint32(len(fde))), fde...)
	index, _ := unwind.NewIndex(unwind.Sections{DebugFrame: data, Order: le, AddressSize: 8})
	rule, err := index.Rule(code)
	if err != nil {
		t.Fatal(err)
	}
	return &Step{way: byRule, Rule: rule}
}

func TestAFrameOfSVERegistersNeedsTheVectorLength(t *testing.T) {
	const code, sp = 0x1000, 0x7000
	var stack perfdata.Buffer
	for i := range uint64(16) {
		stack.U64(0x100 + i)
	}
	for _, c := range []struct{ sampled, given, caller uint64 }{{0, 0, 0}, {0, 4, 0x105}, {8, 0, 0x109}, {8, 4, 0x109}} {
		attr := perfdata.Attr{UserRegs: 1<<regnum.ARM64_SP | 1<<regnum.ARM64_PC}
		var regs perfdata.Buffer
		if regs.U64(sp, code); c.sampled != 0 {
			attr.UserRegs |= 1 << ARM64VectorLength
			regs.U64(c.sampled)
		}
		w := NewWalker(ProcessorNamed("aarch64"))
		w.VectorLength = c.given
		w.Start(&perfdata.Sample{Attr: &attr, ABI: perfdata.ABI64, Regs: perfdata.Words(regs), Stack: stack})
		var caller uint64
		w.Walk(spillingStep(t, code), func(pc uint64, _ bool) *Step { caller = pc; return nil })
		if caller != c.caller {
			t.Errorf("with lengths %d in the sample and %d in the walker the caller is %#x, want %#x", c.sampled, c.given, caller, c.caller)
		}
	}
}
