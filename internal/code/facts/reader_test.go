package facts

import (
	"debug/elf"
	"encoding/hex"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/arm64"
	"github.com/loopscope/loopscope/internal/code/isa/ppc64"
	"github.com/loopscope/loopscope/internal/code/isa/riscv"
	"github.com/loopscope/loopscope/internal/code/isa/x86"
)

// rawCode is a program that starts at address zero.
type rawCode []byte

func (c rawCode) Code(r inline.Range) []byte { return c[r.Start:min(r.End, uint64(len(c)))] }

func (rawCode) Callee(inst isa.Inst) (name, linkName string) {
	if inst.Flow == isa.Call {
		return "callee", ""
	}
	return "", ""
}

func (c rawCode) all() []inline.Range { return []inline.Range{{End: uint64(len(c))}} }

func fromHex(t *testing.T, text string) rawCode {
	code, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return code
}

func TestRISCVPairsAreListedAsOne(t *testing.T) {
	code := fromHex(t, "97100000 e780c07c 17030000 67000301") // auipc ra,1; jalr 1996(ra); auipc t1,0; jr 16(t1)
	want := []Instruction{{Len: 8, Text: "call 0x17cc", Callee: "callee"}, {Addr: 8, Len: 8, Text: "tail 0x18"}}
	if diff := cmp.Diff(want, NewReader(riscv.Decoder{}, code).List(code.all())); diff != "" {
		t.Error(diff)
	}
}

func TestVectorVerdict(t *testing.T) {
	const (
		loadVector, storeVector = "0f1007 ", "0f1106 " // movups
		loadWord, addScalar     = "488b07 ", "f20f58c1 "
	)
	for name, c := range map[string]struct{ code, want string }{
		"clearing and a sign mask":     {"660fefc0 660f54c1 0f28c8 " + addScalar, "scalar"},
		"all ones":                     {"660f76c0", "scalar"},
		"a comparison":                 {"660f76c1", "SSE 128-bit"},
		"one packed among scalars":     {"660f58c1" + strings.Repeat(addScalar, 5), "SSE 128-bit, mostly scalar"},
		"an ordered sum of products":   {"c5fd59c1" + strings.Repeat(addScalar, 4), "AVX 256-bit, partly vectorized"},
		"one scalar among packed":      {"c5fd59c1 c5fd58c1" + addScalar, "AVX 256-bit"},
		"a copy":                       {loadVector + storeVector, "SSE 128-bit"},
		"a structure among other data": {loadVector + storeVector + loadWord + loadWord, "scalar"},
		"a structure and arithmetic":   {loadVector + storeVector + addScalar, "scalar"},
		"a structure and a call":       {loadVector + storeVector + "e800000000", "scalar"},
		"a spill":                      {"0f290424", "scalar"},
		"scalar arithmetic with EVEX":  {"62e1ff0058c1", "scalar"},
		"floating point at 256 bits":   {"c5fd58c1", "AVX 256-bit"},
		"integers at 256 bits":         {"c5fdfec1", "AVX2 256-bit"},
		"FMA":                          {"c4e2f5b8c2", "AVX2 256-bit"},
		"a mask at 256 bits":           {"62f1fd2958c1", "AVX-512 256-bit"},
		"a conversion that narrows":    {"62f1fd485a07", "AVX-512 512-bit"},
		"half precision":               {"62f57c4858c1", "AVX-512 512-bit"},
	} {
		code := fromHex(t, c.code)
		got := NewReader(x86.Decoder{}, code).Count(code.all(), func() bool { return false })
		if got.Vector.String() != c.want || got.Unclassified > 0 {
			t.Errorf("%s: %v with %d unclassified, want %s", name, got.Vector, got.Unclassified, c.want)
		}
	}
}

func TestFramePointer(t *testing.T) {
	for text, want := range map[string]bool{
		"55 4889e5":               true,
		"f30f1efa 55 31c0 4889e5": true,  // with other work scheduled between
		"55 53 4889e5":            false, // %rbp is saved like any register, then points at a buffer
		"55 4883ec20 4889e5":      false,
		"55 4889fd":               false,
	} {
		code := fromHex(t, text)
		if got := NewReader(x86.Decoder{}, code).KeepsFramePointer(code.all()); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestUnknownInstructionsAreCountedAndListedAsBytes(t *testing.T) {
	code := fromHex(t, "c4e27b49c0 ffd0 e800000000 ffd1") // tilezero, then three calls
	reader := NewReader(x86.Decoder{}, code)
	want := &Facts{Instructions: 4, Bytes: 14, Unclassified: 1, Calls: []Call{{Count: 2}, {Name: "callee", Count: 1}}}
	got := reader.Count(code.all(), nil)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if summary := got.Summary(); summary != "4 instructions, 14 bytes; 1 unclassified" {
		t.Error(summary)
	}
	if text := reader.List(code.all())[0].Text; text != ".byte 0xc4,0xe2,0x7b,0x49,0xc0" {
		t.Error(text)
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte("\x64\x62\xf5\x7c\x58\x58\x41\x01\xc4\xe3\xf9\x68\x07\x10\x66\x48\x0f\x38\xf6\xc1"))
	f.Add([]byte("\x42\x40\xe3\xa5\x41\x84\xe0\x65\x20\xc0\xe1\xc5\x01"))
	decoders := map[elf.Machine]isa.Decoder{
		elf.EM_X86_64: x86.Decoder{}, elf.EM_AARCH64: arm64.Decoder{}, elf.EM_PPC64: ppc64.Decoder{}, elf.EM_RISCV: riscv.Decoder{},
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		code := rawCode(data)
		for machine, decoder := range decoders {
			reader := NewReader(decoder, code)
			listing := reader.List(code.all())
			if !reader.Counts() {
				continue
			}
			got := reader.Count(code.all(), func() bool { return reader.KeepsFramePointer(code.all()) })
			if got.Bytes != len(code) || got.Instructions != len(listing) || got.StackLoads > got.Loads || got.StackStores > got.Stores {
				t.Errorf("%v: %+v for %d bytes and %d lines", machine, got, len(code), len(listing))
			}
		}
	})
}
