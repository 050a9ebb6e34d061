package amdgpu

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func number(text string) uint64 {
	n, _ := strconv.ParseInt(strings.TrimSuffix(strings.TrimPrefix(text, "lit("), ")"), 0, 64) // anything else fails the comparison
	return uint64(n)
}

// A listing follows llvm-objdump's text, and the register arithmetic in it.
type listing struct{ computed uint64 }

func (l *listing) expect(words []string, pc uint64) (isa.Flow, uint64) {
	last := number(words[len(words)-1])
	relative := pc + 4 + 4*uint64(int16(last))
	computed := l.computed
	l.computed = 0
	switch op := words[0]; {
	case op == "s_getpc_b64":
		l.computed = pc + 4
	case op == "s_sext_i32_i16", op == "s_delay_alu", strings.HasPrefix(op, "s_wait"):
		l.computed = computed
	case (op == "s_add_u32" || op == "s_add_co_u32") && computed != 0:
		l.computed = computed + uint64(uint32(last))
	case (op == "s_addc_u32" || op == "s_add_co_ci_u32") && computed != 0:
		l.computed = computed + last<<32
	case op == "s_setpc_b64" && computed != 0:
		return isa.Jump, computed
	case op == "s_swappc_b64" && computed != 0:
		return isa.Call, computed
	case op == "s_swappc_b64":
		return isa.IndirectCall, 0
	case op == "s_setpc_b64", op == "s_endpgm":
		return isa.Return, 0
	case op == "s_branch":
		return isa.Jump, relative
	case strings.HasPrefix(op, "s_cbranch_"):
		return isa.Branch, relative
	case op == "s_trap" && last == 2:
		return isa.Trap, 0
	case op == "s_nop", op == "s_code_end":
		return isa.Nop, 0
	}
	return isa.Next, 0
}

// LOOPSCOPE_TEST_HSACO names a directory of code objects to take in place of the fixtures.
func TestEveryInstructionIsObjdumps(t *testing.T) {
	row := regexp.MustCompile(`(?m)^\t(\S.*?)\s*// ([0-9A-F]+):((?: [0-9A-F]{8})+)`)
	paths, _ := filepath.Glob(filepath.Join(cmp.Or(os.Getenv("LOOPSCOPE_TEST_HSACO"), testenv.Fixture("amdgpu")), "*.hsaco"))
	seen := map[isa.Flow]int{}
	for _, path := range paths {
		file, err := objfile.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		name, d := New(file.Flags, file.At)
		if strings.HasSuffix(path, "gfx1030.hsaco") && d == nil {
			continue
		} else if !strings.HasSuffix(path, name+".hsaco") {
			t.Fatalf("%s is for %s", path, name)
		}
		var l listing
		for _, m := range row.FindAllStringSubmatch(testenv.Run(t, testenv.NewestLLVMTool("llvm-objdump"), "-d", path), -1) {
			pc := number("0x" + m[2])
			want := isa.Inst{Len: uint8(4 * len(strings.Fields(m[3])))}
			want.Flow, want.Target = l.expect(strings.Fields(m[1]), pc)
			if got := d.Decode(file.At(pc), pc); got != want {
				t.Errorf("%s %#x %s: %+v, want %+v", filepath.Base(path), pc, m[1], got, want)
			}
			seen[want.Flow]++
			checkClasses(t, d, file.At(pc), m[1])
		}
	}
	t.Log(seen)
	for _, flow := range []isa.Flow{isa.Next, isa.Branch, isa.Jump, isa.Return} {
		if seen[flow] == 0 {
			t.Errorf("the listings have no %v", flow)
		}
	}
}

// checkClasses holds an instruction's classes to its text, which does not say whether a buffer is private memory.
func checkClasses(t *testing.T, d *Decoder, code []byte, text string) {
	firstText, secondText, _ := strings.Cut(text, " :: ")
	want := classOfText(firstText)
	if want == isa.GlobalLoad && strings.HasSuffix(text, " lds") {
		want = isa.GlobalToShared
	}
	if first, second := d.Classifier(nil)(code); first != want || second != classOfText(secondText) {
		t.Errorf("%s has the classes %c and %c", text, first, second)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x00\x1c\x96\xbe\x16\xff\x16\x80\x78\x01\x00\x00\x17\x80\x17\x82\x16\x1d\x80\xbe"))
	f.Fuzz(func(t *testing.T, code []byte) {
		for _, family := range []*family{&vega, &cdna2, &cdna3, &rdna3, &rdna4} {
			d := Decoder{family: family, at: func(addr uint64) []byte { return code[min(addr, uint64(len(code))):] }}
			classify := d.Classifier(code)
			for pc := 0; pc < len(code); {
				inst := d.Decode(code[pc:], uint64(pc))
				end := pc + int(inst.Len)
				if inst.Len == 0 || end > len(code) {
					t.Fatalf("%+v ends at %d of %d", inst, end, len(code))
				}
				classify(code[pc:end])
				pc = end
			}
		}
	})
}
