package targets

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/arm64"
	"github.com/loopscope/loopscope/internal/code/isa/ppc64"
	"github.com/loopscope/loopscope/internal/code/isa/riscv"
	"github.com/loopscope/loopscope/internal/code/isa/x86"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// listed is an instruction as llvm-objdump prints it.
type listed struct {
	addr     uint64
	len      int
	mnemonic string
	operands string
	first    bool // of a symbol
}

// barePrefixes are those that llvm-objdump gives a line of their own.
var barePrefixes = regexp.MustCompile(`^((lock|rep|repne|data16|addr32|rex64|[c-gs]s|xacquire|xrelease|notrack)\s*)+$`)

func listing(t *testing.T, path string, flags ...string) []listed {
	var all []listed
	var prefix listed
	out := testenv.Run(t, "llvm-objdump-19", append(flags, "-dz", path)...)
	for lines := bufio.NewScanner(strings.NewReader(out)); lines.Scan(); {
		head, text, ok := strings.Cut(lines.Text(), "\t")
		if !ok {
			prefix = listed{first: true}
			continue
		}
		digits, raw, _ := strings.Cut(head, ":")
		addr, err := strconv.ParseUint(strings.TrimSpace(digits), 16, 64)
		if err != nil {
			continue
		}
		prefix.addr, prefix.len = addr-uint64(prefix.len), prefix.len+len(strings.ReplaceAll(raw, " ", ""))/2
		words := strings.Fields(text)
		for len(words) > 0 && barePrefixes.MatchString(words[0]) {
			words = words[1:]
		}
		if len(words) > 0 {
			prefix.mnemonic, prefix.operands = words[0], strings.Join(words[1:], " ")
			all, prefix = append(all, prefix), listed{}
		}
	}
	return all
}

// transferMnemonics matches what changes the flow, in LLVM's spelling for each processor.
var transferMnemonics = map[string]*regexp.Regexp{
	"x86":   regexp.MustCompile(`^(l?j\w+|l?call\w?|loop\w*|[li]?ret\w?|sysret\w|sysexit\w|xbegin|ud[012]\w?)$`),
	"arm64": regexp.MustCompile(`^(b|bl|bc?\.\w+|[ct]bn?z|(bl?r|e?ret)(a[ab]z?)?|drps|reta[ab]sppcr?|brk|hlt|udf)$`),
	"ppc64": regexp.MustCompile(`^(b(c|t|f|dn?z[tf]?)?(lr|ctr)?l?a?[+-]?|h?rfid|trap)$`),
	"riscv": regexp.MustCompile(`^(j|jal|jr|jalr|[sm]?ret|b(eq|ne|lt|ge|gt|le)[uz]?|ebreak|unimp)$`),
}

var hexTarget = regexp.MustCompile(`0x([0-9a-f]+)( <.*)?$`)

// disagreement returns how our decoder differs from LLVM about an instruction, or "".
func disagreement(d isa.Decoder, code []byte, want listed) string {
	family, _, _ := strings.Cut(fmt.Sprintf("%T", d), ".")
	if family == "riscv" {
		code = code[:want.len] // we take auipc and jalr together
	}
	got := d.Decode(code, want.addr)
	target := hexTarget.FindStringSubmatch(want.operands)
	switch {
	case int(got.Len) != want.len:
		return fmt.Sprintf("length %d, want %d", got.Len, want.len)
	case family == "ppc64" && got.Flow == isa.Next && strings.Contains(want.operands, fmt.Sprintf("%#x", want.addr+4)):
		return "" // a branch that only reads the PC
	case got.Flow >= isa.Call != transferMnemonics[family].MatchString(want.mnemonic):
		return "flow " + got.Flow.String()
	case got.Flow != isa.Call && got.Flow != isa.Branch && got.Flow != isa.Jump, target == nil:
		return ""
	case target[1] != strconv.FormatUint(got.Target, 16):
		return fmt.Sprintf("target %#x", got.Target)
	}
	return ""
}

// compareWithLLVM checks the instructions that LLVM knows and that keep accepts, and returns their number.
func compareWithLLVM(t *testing.T, path string, keep func(listed, []byte) bool, flags ...string) (compared int) {
	f, err := objfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	decoder, wrong := For(f), 0
	for _, want := range listing(t, path, flags...) {
		code := f.At(want.addr)
		if want.mnemonic == "<unknown>" || want.mnemonic[0] == '.' || !keep(want, code) {
			continue
		}
		compared++
		if how := disagreement(decoder, code, want); how != "" {
			if wrong++; wrong <= 20 {
				t.Errorf("%#x: % x (%s %s): %s", want.addr, code[:want.len], want.mnemonic, want.operands, how)
			}
		}
	}
	t.Logf("%d instructions, %d disagreements", compared, wrong)
	return compared
}

// TestListingsAgreeWithLLVM also takes the binaries named in LOOPSCOPE_DECODE, a list like PATH.
func TestListingsAgreeWithLLVM(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Fixture("flow", "clang-*.so"))
	for _, path := range append(paths, filepath.SplitList(os.Getenv("LOOPSCOPE_DECODE"))...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			if compareWithLLVM(t, path, func(listed, []byte) bool { return true }) == 0 {
				t.Error("the listing is empty")
			}
		})
	}
}

// assemble makes an object with a symbol at each sample, where the listing starts afresh.
func assemble(t *testing.T, triple string, samples [][]byte) string {
	var source bytes.Buffer
	for i, sample := range samples {
		fmt.Fprintf(&source, "s%d: .ascii \"", i)
		for _, b := range sample {
			fmt.Fprintf(&source, "\\%03o", b)
		}
		source.WriteString("\"\n")
	}
	dir := t.TempDir()
	asm, marked, object := filepath.Join(dir, "a.s"), filepath.Join(dir, "a.o"), filepath.Join(dir, "b.o")
	if err := os.WriteFile(asm, source.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "llvm-mc-19", "-filetype=obj", "-triple="+triple, "-o", marked, asm)
	// Without its data marks, the section is listed as code.
	testenv.Run(t, "llvm-objcopy-19", "--wildcard", "--strip-symbol=$d*", marked, object)
	return object
}

func randomBytes(rng *rand.Rand, n int) []byte {
	out := make([]byte, n)
	for i := range out {
		out[i] = byte(rng.Uint32())
	}
	return out
}

// x86Samples puts every opcode after every kind of prefix, with random operands.
func x86Samples(rng *rand.Rand) (samples [][]byte) {
	var leads []string
	for _, escape := range []string{"", "\x0f", "\x0f\x38", "\x0f\x3a"} {
		for _, prefix := range []string{"", "\x48", "\x41", "\x66", "\x66\x48", "\xf2", "\xf3", "\x67", "\x64\x4c"} {
			leads = append(leads, prefix+escape)
		}
	}
	leads = append(leads, "\xd5\x00", "\xd5\x49", "\xd5\x80", "\xd5\xc9", "\x8f\xe8\x78", "\x8f\xe9\x78", "\x8f\xea\x78")
	for pp := range byte(4) {
		leads = append(leads, string([]byte{0xc5, 0xf8 | pp}))
		for opcodeMap := byte(1); opcodeMap <= 7; opcodeMap++ {
			leads = append(leads,
				string([]byte{0xc4, 0xe0 | opcodeMap, 0x78 | pp}),
				string([]byte{0x62, 0xf0 | opcodeMap, 0x7c | pp, 0x08}),
				string([]byte{0x62, 0xf0 | opcodeMap, 0xfc | pp, 0x48}))
		}
	}
	for _, lead := range leads {
		for i := range 2 * 256 {
			sample := append(append([]byte(lead), byte(i)), randomBytes(rng, 2)...)
			samples = append(samples, append(sample, "\x01\xb8\x00\x00\x00\x00\x48\xb8\x00\x00"...))
		}
	}
	return samples
}

// misplacedREX matches, in hex, a prefix after REX or REX2. No valid code has that, and LLVM reads it in its own way.
var misplacedREX = regexp.MustCompile(`^(26|2e|36|3e|6[4-7]|f[023])*(4.|d5[0-7].)(26|2e|36|3e|4.|6[24-7]|c[45]|d5|f[023])|d5..0f`)

func TestEveryX86OpcodeAgreesWithLLVM(t *testing.T) {
	object := assemble(t, "x86_64", x86Samples(rand.New(rand.NewPCG(1, 2))))
	compared := compareWithLLVM(t, object, func(l listed, code []byte) bool {
		// LLVM follows AMD in shortening a branch's offset under the operand-size prefix; we follow Intel.
		f := x86.Parse(code)
		return l.first && !misplacedREX.MatchString(fmt.Sprintf("%x", code[:l.len])) && (!f.Narrow || f.Flow < isa.Call || f.Flow > isa.Jump)
	})
	if compared < 10000 {
		t.Errorf("LLVM knew only %d samples", compared)
	}
}

func TestRandomWordsAgreeWithLLVM(t *testing.T) {
	for triple, flag := range map[string]string{"aarch64": "--mattr=+all", "powerpc64le": "--mcpu=pwr10", "riscv64": "--mattr=+m,+a,+d,+c,+v"} {
		t.Run(triple, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(3, 4))
			samples := make([][]byte, 20000)
			for i := range samples {
				samples[i] = randomBytes(rng, 4)
			}
			if n := compareWithLLVM(t, assemble(t, triple, samples), func(l listed, _ []byte) bool { return l.first }, flag); n < 5000 {
				t.Errorf("LLVM knew only %d samples", n)
			}
		})
	}
}

func checkAnyBytes(t *testing.T, code []byte) {
	for _, d := range []isa.Lifter{x86.Decoder{}, arm64.Decoder{}, ppc64.Decoder{}, riscv.Decoder{}} {
		if inst := d.Decode(code, 0x1000); inst.Len == 0 || int(inst.Len) > len(code) {
			t.Fatalf("%T: % x has length %d", d, code, inst.Len)
		}
		d.Lift(nil, code, 0x1000)
	}
	// Short input takes the decoder's slow path, which must agree with the fast one.
	inst := x86.Decoder{}.Decode(code, 0x1000)
	if exact := (x86.Decoder{}).Decode(code[:min(len(code), 15)], 0x1000); inst != exact {
		t.Fatalf("% x is %+v, but %+v if cut short", code, inst, exact)
	}
	x86.Decoder{}.Thunk(code)
}

func TestAnyBytesDecode(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for _, sample := range x86Samples(rng) {
		checkAnyBytes(t, append(sample, randomBytes(rng, 8)...))
		checkAnyBytes(t, randomBytes(rng, 1+rng.IntN(20)))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xe8\x07\x00\x00\x00\xf3\x90\x0f\xae\xe8\xeb\xf9\x48\x89\x04\x24\xc3"))
	f.Add(append(bytes.Repeat([]byte{0x66}, 14), "\x62\xf4\x7c\x08\x81\x84\x24"...))
	f.Fuzz(func(t *testing.T, code []byte) {
		if len(code) > 0 {
			checkAnyBytes(t, code)
		}
	})
}
