package facts

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/facts/factstest"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/arm64"
	"github.com/loopscope/loopscope/internal/code/isa/ppc64"
	"github.com/loopscope/loopscope/internal/code/isa/riscv"
	"github.com/loopscope/loopscope/internal/code/isa/x86"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

var binaries = flag.String("binaries", "", "more binaries to hold against LLVM, separated by commas")

// A target is a decoder with LLVM's view of it.
type target struct {
	isa.Printer
	triple, features string
	filler           string                             // keeps a movprfx from applying to the next line
	effect           func(text string) factstest.Effect // nil unless the decoder is a Describer
}

var (
	x86Target   = target{x86.Decoder{}, "x86_64", "", "", factstest.X86}
	a64Target   = target{arm64.Decoder{}, "aarch64", "+all", "; brk #0", factstest.AArch64}
	ppc64Target = target{ppc64.Decoder{}, "powerpc64le", "", "", nil}
	riscvTarget = target{riscv.Decoder{}, "riscv64", "+m,+a,+f,+d,+c,+v", "", nil}
)

func (a target) text(code []byte, pc uint64) string { return cmp.Or(a.Text(code, pc), ".byte") }

var ppc64Register = regexp.MustCompile(`\b(?:vs|[rfva])(\d+)\b`)

var errorLine = regexp.MustCompile(`(?m)^<stdin>:(\d+):\d+: error`)

// assemble gives LLVM's listing of each source line: empty for one that it rejects.
func (a target) assemble(t *testing.T, sources []string) []factstest.Line {
	testenv.Need(t, "llvm-mc-19")
	object := filepath.Join(t.TempDir(), "code.o")
	sources = slices.Clone(sources)
	for i, source := range sources {
		switch a.triple {
		case "powerpc64le": // LLVM wants bare numbers for registers
			sources[i] = ppc64Register.ReplaceAllString(source, "$1")
		case "riscv64": // and a note of the extensions, to list them again
			sources[i] = strings.Repeat(`.attribute arch, "rv64gcv"; `, 1-min(i, 1)) + source
		}
	}
	for retry := false; ; retry = true {
		var input bytes.Buffer
		for i, source := range sources {
			fmt.Fprintf(&input, "s%d: %s%s\n", i, source, a.filler)
		}
		cmd := exec.Command("llvm-mc-19", "-triple="+a.triple, "-mattr="+a.features, "-filetype=obj", "-o", object)
		cmd.Stdin = &input
		messages, err := cmd.CombinedOutput()
		if err == nil {
			break
		}
		rejected := errorLine.FindAllSubmatch(messages, -1)
		if len(rejected) == 0 || retry {
			t.Fatalf("%v: %s", err, messages)
		}
		for _, m := range rejected {
			line, _ := strconv.Atoi(string(m[1]))
			sources[line-1] = ".long 0xffffffff"
		}
	}
	listing := make([]factstest.Line, len(sources))
	for _, line := range slices.Backward(factstest.Disassemble(t, object)) {
		if i, err := strconv.Atoi(strings.TrimPrefix(line.Symbol, "s")); err == nil {
			listing[i] = line
		}
	}
	return listing
}

// known lists encodings, and keeps those that LLVM takes for one instruction.
// Any other that we give a text for is an error if strict is set.
func (a target) known(t *testing.T, codes [][]byte, strict bool) []factstest.Line {
	sources := make([]string, len(codes))
	for i, code := range codes {
		if sources[i] = byteDirective(code); a.triple == "aarch64" {
			sources[i] = fmt.Sprintf(".inst %#x", binary.LittleEndian.Uint32(code))
		}
	}
	var lines []factstest.Line
	for i, line := range a.assemble(t, sources) {
		if line.Text != "<unknown>" && bytes.Equal(line.Code, codes[i]) {
			lines = append(lines, line)
		} else if text := a.text(codes[i], 0); strict && text[0] != '.' {
			t.Errorf("%x is no instruction, but is listed as %s", codes[i], text)
		}
	}
	return lines
}

func asListed(in *isa.Instruction, c isa.Convention) factstest.Effect {
	var t tally
	t.add(in, false)
	listed := factstest.Effect{Load: t.Loads > 0, Store: t.Stores > 0, ScalarFP: t.ScalarFP > 0, PackedFP: t.PackedFP > 0,
		FMA: t.FMA > 0, Divide: t.Divides > 0, SquareRoot: t.SquareRoots > 0, Atomic: t.Atomics > 0,
		Gather: t.Gathers > 0, Scatter: t.Scatters > 0}
	if in.Memory.Accessed() {
		listed.Base = map[isa.Reg]string{c.Stack: "sp", c.Frame: "fp"}[in.Memory.Base]
	}
	if listed.PackedFP {
		listed.Bits = t.vector().Bits
	}
	return listed
}

// complaints reports the first of each kind, so that one fault does not bury the rest.
type complaints map[string]bool

func (c complaints) add(t *testing.T, line factstest.Line, format string, args ...any) {
	t.Helper()
	if kind := format + strings.Fields(line.Text)[0]; !c[kind] {
		c[kind] = true
		t.Errorf("%x (%s) %s", line.Code, line.Text, fmt.Sprintf(format, args...))
	}
}

// relative matches text with an address, which would not assemble to the same bytes elsewhere.
var relative = regexp.MustCompile(`0x([0-9a-f]+) <.*>$`)

// check holds the effect and the text of each instruction against LLVM's, and
// returns those that were left unclassified and unlisted. Our text must
// assemble to what LLVM lists in the same words as the original.
func (a target) check(t *testing.T, lines []factstest.Line) (unknown, unlisted []string) {
	failed := complaints{}
	var texts []string
	var listed []factstest.Line
	tied := sync.OnceValue(func() []bool { return a.tiedResults(t, lines) })
	for i, line := range lines {
		if d, ok := a.Printer.(isa.Describer); ok {
			want := a.effect(line.Text)
			want.Call = false
			var in isa.Instruction
			if d.Describe(&in, line.Code, line.Addr); in.Op == isa.OpUnknown {
				unknown = append(unknown, line.Text)
			} else if got := asListed(&in, d.Convention()); got != want {
				failed.add(t, line, "is classified as\n%+v, not\n%+v", got, want)
			} else if fault := operandFault(a.triple, &in, line, tied()[i]); fault != "" {
				failed.add(t, line, "has wrong operands: %s in\n%+v", fault, in)
			}
		}
		text := a.text(line.Code, line.Addr)
		if m := relative.FindStringSubmatch(line.Text); text[0] == '.' {
			unlisted = append(unlisted, line.Text)
		} else if m == nil {
			texts, listed = append(texts, text), append(listed, line)
		} else if !strings.HasSuffix(text, "0x"+m[1]) {
			failed.add(t, line, "has the wrong target in %s", text)
		}
	}
	for i, again := range a.assemble(t, texts) {
		if sameWords(again.Text) != sameWords(listed[i].Text) && sameWords(texts[i]) != sameWords(listed[i].Text) {
			failed.add(t, listed[i], "is listed as %s, which is %s", texts[i], again.Text)
		}
	}
	return unknown, unlisted
}

// spelling matches what differs between encodings of one instruction.
var spelling = regexp.MustCompile(`\{e?vex\}|,%riz(,\d)?|%[cdes]s:|\b(data16|cs|ds|es|ss|notrack|rex64) |, (al|nv)$| `)

func sameWords(text string) string {
	if strings.HasPrefix(text, "xchg") { // its operands go either way
		return strings.Join(slices.Sorted(strings.FieldsSeq(strings.ReplaceAll(text, ",", " "))), "")
	}
	return spelling.ReplaceAllString(text, "")
}

func TestEveryFormAgreesWithLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	forms, err := os.ReadFile("../isa/arm64/forms.txt")
	if err != nil {
		t.Fatal(err)
	}
	var codes [][]byte
	for _, row := range regexp.MustCompile(`(?m)^([^#<|\n]+)\|`).FindAllSubmatch(forms, -1) {
		for try, listed := 0, 0; try < 2000 && listed < 40; try++ {
			w := random.Uint32()
			for i, c := range bytes.ReplaceAll(row[1], []byte(" "), nil) {
				if c == '0' || c == '1' {
					w = w&^(1<<(31-i)) | uint32(c-'0')<<(31-i)
				}
			}
			if code := binary.LittleEndian.AppendUint32(nil, w); a64Target.text(code, 0)[0] != '.' {
				codes, listed = append(codes, code), listed+1
			}
		}
	}
	a64Target.check(t, a64Target.known(t, codes, true))
}

func TestRandomAArch64AgreesWithLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var codes [][]byte
	for range 40_000 {
		w := random.Uint32()
		if len(codes)%4 != 0 { // floating point and NEON are sparse
			w = w&^(1<<31) | 0b111<<25
		}
		codes = append(codes, binary.LittleEndian.AppendUint32(nil, w))
	}
	a64Target.check(t, a64Target.known(t, codes, false))
}

func TestRandomX86AgreesWithLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(choices string) byte { return choices[random.IntN(len(choices))] }
	var codes [][]byte
	for len(codes) < 60_000 {
		code := make([]byte, 16)
		for i := range code {
			code[i] = byte(random.Uint32())
		}
		noSource := pick("\x00\x78") // many instructions need the vvvv field unused
		switch len(codes) % 4 {
		case 3: // integer arithmetic, moves and shifts
			code[0], code[1] = pick("\x48\x4c"), pick("\x01\x03\x0b\x11\x19\x21\x29\x2b\x31\x39\x3b\x63\x69\x6b\x81\x83\x85\x87\x89\x8b\x8d\xc7\xd3\xf7")
		case 0:
			code[0], code[1], code[2] = 0xc4, code[1]&0xe0|pick("\x01\x02\x03"), code[2]|noSource
		case 1:
			code[0], code[1], code[2], code[3] = 0x62, code[1]&0xf0|pick("\x01\x01\x02\x02\x03\x05\x06"), code[2]|4|noSource, code[3]|noSource&8
		case 2:
			escape := []string{"\x0f", "\x66\x0f", "\xf2\x0f", "\xf3\x0f", "\x66\x0f\x38", "\x66\x0f\x3a"}[random.IntN(6)]
			copy(code, escape)
			if len(escape) < 3 { // SSE, without the system instructions between
				code[len(escape)] = pick("\x10\x28\x50\x58\x60\x68\x70\xd0\xd8\xe0\xe8\xf0\xf8") | code[15]&7
			}
		}
		if f := x86.Parse(code); f.Flow != isa.Invalid {
			codes = append(codes, code[:f.Len])
		}
	}
	x86Target.check(t, x86Target.known(t, codes, false))
}

func TestRandomRISCVAndPOWERAgreeWithLLVM(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var riscvCodes, ppc64Codes [][]byte
	for range 15_000 {
		code := binary.LittleEndian.AppendUint32(nil, random.Uint32())
		if ppc64Codes = append(ppc64Codes, code); code[0]&3 != 3 {
			code = code[:2]
		}
		riscvCodes = append(riscvCodes, code)
	}
	// Hints have no mnemonic of their own, LLVM knows some control registers only on
	// 32-bit RISC-V, and it lists the others with operands that it cannot assemble.
	odd := func(line factstest.Line) bool {
		return isa.HasPrefix(line.Text, "c.", "csr", "lq ", "stq ", "xxgenpcv")
	}
	riscvTarget.check(t, slices.DeleteFunc(riscvTarget.known(t, riscvCodes, false), odd))
	ppc64Target.check(t, slices.DeleteFunc(ppc64Target.known(t, ppc64Codes, false), odd))
}

func TestCompiledCodeAgreesWithLLVM(t *testing.T) {
	paths, _ := filepath.Glob(testenv.Fixture("facts", "*.so"))
	fixtures := len(paths)
	if fixtures == 0 {
		t.Error("no fixtures")
	}
	for i, path := range append(paths, strings.FieldsFunc(*binaries, func(r rune) bool { return r == ',' })...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			file, err := objfile.FromBytes(path, data)
			if err != nil {
				t.Fatal(err)
			}
			a := map[string]target{"EM_X86_64": x86Target, "EM_AARCH64": a64Target,
				"EM_PPC64": ppc64Target, "EM_RISCV": riscvTarget}[file.Machine.String()]
			lines := slices.DeleteFunc(factstest.Disassemble(t, path), func(l factstest.Line) bool {
				return l.Text == "<unknown>" || l.Text[0] == '.' || strings.HasPrefix(l.Text, "udf")
			})
			if len(lines) == 0 {
				t.Fatal("LLVM lists nothing")
			}
			unknown, unlisted := a.check(t, lines)
			t.Logf("%d instructions; %d unclassified %q; %d unlisted %q", len(lines), len(unknown), mnemonics(unknown), len(unlisted), mnemonics(unlisted))
			if i < fixtures && len(unknown)+len(unlisted) > 0 {
				t.Error("every instruction of the fixtures must be known")
			}
		})
	}
}

func mnemonics(texts []string) []string {
	var names []string
	for _, text := range texts {
		names = append(names, strings.Fields(text)[0])
	}
	slices.Sort(names)
	return slices.Compact(names)
}
