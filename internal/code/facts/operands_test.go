package facts

import (
	"fmt"
	"math/bits"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/code/facts/factstest"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// listedOperands is what LLVM's text shows of an instruction's operands.
type listedOperands struct {
	registers   []isa.Reg
	result      isa.Reg // in the place of the destination
	hasMemory   bool
	base, index isa.Reg
	shift       uint8
	disp        int64
	scaledDisp  bool // in vectors
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // an absent one is 0
	return n
}

var (
	x86Name    = regexp.MustCompile(`%(\w+)`)
	x86Address = regexp.MustCompile(`(-?\d*)\((?:%(\w+))?(?:,%(\w+)(?:,(\d))?)?\)`)
	x86Result  = regexp.MustCompile(`, %(\w+)( \{[^,]*)?$`)
	x86Bank    = regexp.MustCompile(`^(?:([xyz]mm|k|r)(\d+)[dwb]?|[re]?([abcd])[xlh]|[re]?(sp|bp|si|di)l?)$`)
	// These have a register last that they do not write.
	x86NoResult = regexp.MustCompile(`^(cmp[bwlq]|test|bt[wlq]|v?u?comi|v?ptest |vtest|k(or)?test|v?pcmp[ei]str|v?maskmov(q|dqu)|out)`)
)

func x86Register(name string) isa.Reg {
	switch m := x86Bank.FindStringSubmatch(name); {
	case m == nil:
		return isa.Zero
	case m[1] == "k":
		return isa.MaskReg(uint32(number(m[2])))
	case m[1] == "r":
		return isa.GPR(uint32(number(m[2])))
	case m[1] != "":
		return isa.VectorReg(uint32(number(m[2])))
	default:
		return isa.GPR(uint32(slices.Index([]string{"a", "c", "d", "b", "sp", "bp", "si", "di"}, m[3]+m[4])))
	}
}

func x86Operands(line factstest.Line) (o listedOperands) {
	for _, m := range x86Name.FindAllStringSubmatch(line.Text, -1) {
		o.registers = append(o.registers, x86Register(m[1]))
	}
	if m := x86Result.FindStringSubmatch(line.Text); m != nil && !x86NoResult.MatchString(line.Text) {
		o.result = x86Register(m[1])
	}
	// String and stack instructions have two places in memory, and the model only one.
	if m := x86Address.FindStringSubmatch(line.Text); m != nil && !strings.Contains(line.Text, "%es:") && !isa.HasPrefix(line.Text, "push", "pop") {
		o.hasMemory, o.base, o.index, o.disp = true, x86Register(m[2]), x86Register(m[3]), number(m[1])
		if m[4] != "" && o.index != isa.Zero {
			o.shift = uint8(bits.TrailingZeros64(uint64(number(m[4]))))
		}
		if m[2] == "rip" {
			o.disp += int64(line.Addr) + int64(len(line.Code))
		}
	}
	return o
}

var (
	a64Name     = regexp.MustCompile(`\b(?:([xwvzpqdshb])(\d+)|w?sp)\b`)
	a64Address  = regexp.MustCompile(` \[(\w+)[.sd]*(?:, (?:#(-?\d+)|(\w+)[.sd]*(?:, \w+(?: #(\d))?)?))?(, mul vl)?\]`)
	a64NoResult = regexp.MustCompile(`^(st|f?c?cm[pn]e? [^p]|tst|[ct]bn?z|bl?r|ret|prf|ptest|cterm|wrffr|msr|sys|swp|ld(add|clr|eor|set|[su]m)|rmif|setf|rprfm|rcw)`)
)

func a64Register(name string) isa.Reg {
	switch m := a64Name.FindStringSubmatch(name); {
	case m == nil:
		return isa.Zero
	case m[1] == "":
		return isa.GPR(31)
	case m[1] == "x" || m[1] == "w":
		return isa.GPR(uint32(number(m[2])))
	case m[1] == "p":
		return isa.MaskReg(uint32(number(m[2])))
	default:
		return isa.VectorReg(uint32(number(m[2])))
	}
}

func a64Operands(line factstest.Line) (o listedOperands) {
	_, operands, _ := strings.Cut(line.Text, " ")
	operands, _, _ = strings.Cut(operands, "<")
	for _, name := range a64Name.FindAllString(operands, -1) {
		o.registers = append(o.registers, a64Register(name))
	}
	if first, _, _ := strings.Cut(operands, ","); !a64NoResult.MatchString(line.Text) {
		o.result = a64Register(first)
	}
	if m := a64Address.FindStringSubmatch(line.Text); m != nil {
		o.hasMemory, o.base, o.index, o.disp = true, a64Register(m[1]), a64Register(m[3]), number(m[2])
		o.shift, o.scaledDisp = uint8(number(m[4])), m[5] != ""
	}
	return o
}

// eightBitFloat matches the extensions whose indexed operand the model takes from too many bits.
var eightBitFloat = regexp.MustCompile(`^(luti|fcvtn v\d+\.(8|16)b|(fmlal[lbt]+|fdot) .*b\[)`)

// withoutLock drops the prefix that LLVM takes for an instruction of its own.
func withoutLock(line factstest.Line) []byte {
	if strings.HasPrefix(line.Text, "lock ") {
		return line.Code[1:]
	}
	return line.Code
}

// tiedResults tells for each line whether LLVM has its first register a second
// time among its operands, as it has a result that is also read.
func (a target) tiedResults(t *testing.T, lines []factstest.Line) []bool {
	var input strings.Builder
	for _, line := range lines {
		fmt.Fprintf(&input, "[% #x]\n", withoutLock(line))
	}
	cmd := exec.Command("llvm-mc-19", "--disassemble", "--show-inst", "-triple="+a.triple, "-mattr="+a.features)
	cmd.Stdin = strings.NewReader(input.String())
	out, err := cmd.Output()
	insts := strings.Split(string(out), "<MCInst ")[1:]
	if len(insts) != len(lines) {
		t.Fatalf("LLVM shows %d instructions of %d: %v", len(insts), len(lines), err)
	}
	tied := make([]bool, len(lines))
	for i, inst := range insts {
		if _, rest, ok := strings.Cut(inst, "<MCOperand "); ok {
			first, rest, _ := strings.Cut(rest, ">")
			tied[i] = strings.Contains(rest, first+">")
		}
	}
	return tied
}

// operandFault returns how an instruction's operands differ from LLVM's, or "".
func operandFault(triple string, in *isa.Instruction, line factstest.Line, tied bool) string {
	want := a64Operands(line)
	if triple == "x86_64" {
		want = x86Operands(line)
	}
	if in.Op == isa.OpNone && in.Flow <= isa.Nop || eightBitFloat.MatchString(line.Text) {
		return ""
	}
	used := in.Reads.Union(in.Writes)
	used.Add(in.Merges)
	for _, r := range want.registers {
		if r != isa.Zero && !used.Has(r) && in.Op != isa.OpConstant {
			return fmt.Sprint("register ", r, " is missing")
		}
	}
	for r := range (isa.Regs{Vector: used.Vector}).All() { // none is implicit, but in a list that LLVM gives as a range
		if r != isa.X87 && !slices.Contains(want.registers, r) && !in.Flow.IsCall() && !strings.Contains(line.Text, " - ") {
			return fmt.Sprint("register ", r, " is not named")
		}
	}
	if want.result != isa.Zero && !in.Writes.Has(want.result) {
		return "the result is not written"
	}
	m, named := &in.Memory, 0
	for _, r := range want.registers {
		count(&named, r == want.result)
	}
	// LLVM puts a base that is updated first, and does not tie the result of a masked move in its store form.
	if reads := in.Reads.Has(want.result) || in.Merges == want.result; want.result != isa.Zero && named == 1 && reads != tied &&
		!in.Writes.Has(m.Base) && !strings.Contains(line.Text, ", #0") && (!reads || triple != "x86_64" || !want.result.IsGPR() && !strings.Contains(line.Text, "{%k")) {
		return fmt.Sprint("the result is read: ", reads)
	}
	if want.scaledDisp {
		want.disp *= int64(m.Bytes) / int64(max(m.Interleave, 1))
	}
	if want.hasMemory && (m.Accessed() || in.Op == isa.OpAddress) &&
		(m.Base != want.base || m.Index.Reg != want.index || m.Index.Shift != want.shift || m.Disp != want.disp) {
		return fmt.Sprintf("the address is not %+v", want)
	}
	return ""
}
