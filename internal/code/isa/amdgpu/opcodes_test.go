package amdgpu

import (
	"encoding/binary"
	"flag"
	"fmt"
	gofmt "go/format"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

var update = flag.Bool("update", false, "write classes.go again")

// classRules give a mnemonic its class; the first that matches holds.
var classRules = []struct {
	pattern *regexp.Regexp
	class   isa.GPUClass
}{
	{regexp.MustCompile(`^v_mfma_ld_scale`), isa.GPUOther},
	{regexp.MustCompile(`^v_(mfma|smfmac|wmma|swmmac)_`), isa.Matrix},
	{regexp.MustCompile(`^(s_barrier($|_signal|_wait)|ds_gws_barrier)`), isa.GPUBarrier},
	{regexp.MustCompile(`_atomic_`), isa.GPUAtomic},
	{regexp.MustCompile(`^(global|buffer|scratch)_load_lds`), isa.GlobalToShared},
	{regexp.MustCompile(`^buffer_store_lds`), isa.SharedToGlobal},
	{regexp.MustCompile(`^(global|t?buffer|image)_(load|sample|gather|msaa_load|bvh)`), isa.GlobalLoad},
	{regexp.MustCompile(`^(global|t?buffer|image|s|s_buffer)_store`), isa.GlobalStore},
	{regexp.MustCompile(`^(s_)?scratch_load`), isa.LocalLoad},
	{regexp.MustCompile(`^(s_)?scratch_store`), isa.LocalStore},
	{regexp.MustCompile(`^flat_load`), isa.GenericLoad},
	{regexp.MustCompile(`^flat_store`), isa.GenericStore},
	{regexp.MustCompile(`^s_(buffer_)?load`), isa.ConstantLoad},
	{regexp.MustCompile(`^(ds_(read|load)|(lds|ds)_(direct|param)_load)`), isa.SharedLoad},
	{regexp.MustCompile(`^ds_(write|store)(2|2st64|_2addr|_2addr_stride64|_addtid)?_`), isa.SharedStore},
	{regexp.MustCompile(`^ds_(nop|swizzle|b?permute|gws|bvh)`), isa.GPUOther},
	{regexp.MustCompile(`^ds_`), isa.GPUAtomic},
	{regexp.MustCompile(arithmetic + `\w*_f64`), isa.FP64},
	{regexp.MustCompile(`^v_(dual_)?dot\w*_(b?f16|[bf][pf]8)|^v_(fma|mad)_mix(lo|hi)`), isa.FP16},
	{regexp.MustCompile(arithmetic + `\w*_f32`), isa.FP32},
	{regexp.MustCompile(arithmetic + `\w*_b?f16`), isa.FP16},
}

const arithmetic = `^[vs]_(dual_|pk_|s_)?(add|sub|mul|mac|mad|fma|min|max|med3|div_|rcp|rsq|sqrt|exp|log|sin|cos)`

func classOfText(text string) isa.GPUClass {
	mnemonic, _, _ := strings.Cut(text, " ")
	for _, rule := range classRules {
		if rule.pattern.MatchString(mnemonic) {
			return rule.class
		}
	}
	return isa.GPUOther
}

// probesOf returns encodings of an opcode whose other fields make at least one of them valid.
func probesOf(f *format, op uint32) (probes [][3]uint32) {
	fillers := map[formatID][][3]uint32{
		vop1: {{0x100}}, vop2: {{0x100}},
		vop3:    {{0, 0x100}, {0, 0x20100}, {0, 0x4020100}},
		vop3p:   {{0x4000, 0x18020100}, {0x4000, 0x1c020100}, {0, 0x4020100}},
		vinterp: {{0, 0x4020100}},
		vopd:    {{8<<22 | 0x100, 0x101}},
		ds:      {{1 << 16}, {1 << 17}},
		flat:    {{0, 0x7c0000}, {0x7c}}, scratch: {{0, 0x7f0000}, {0x7c}}, global: {{0, 0x7f0000}, {0x7c}},
		mubuf: {{1 << 16}, {0x7c, 0x800000}}, mimg: {{0x100}, {0x300}, {0xf80}, {0x400000}, {0xc00000}, {0x3c00010}}, vsample: {{0x400000}},
	}
	for _, filler := range append(fillers[f.id], [3]uint32{}) {
		filler[0] |= f.match | op<<f.opShift
		probes = append(probes, filler)
	}
	return probes
}

var firstInstruction = regexp.MustCompile(`<p(\d+)>:\n\t([a-z].*?)\s*// [0-9A-F]+:((?: [0-9A-F]{8})+)`)

// disassemble calls visit with the text and the length of each probe that LLVM takes for an instruction.
func disassemble(t *testing.T, processor string, probes [][3]uint32, visit func(probe int, text string, size int)) {
	var source strings.Builder
	for i, p := range probes {
		fmt.Fprintf(&source, "p%d: .long %d, %d, %d\n", i, p[0], p[1], p[2])
	}
	path := filepath.Join(t.TempDir(), "probes")
	if err := os.WriteFile(path+".s", []byte(source.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, testenv.NewestLLVMTool("llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu="+processor, "-filetype=obj", "-o", path, path+".s")
	for _, m := range firstInstruction.FindAllStringSubmatch(testenv.Run(t, testenv.NewestLLVMTool("llvm-objdump"), "-dz", path), -1) {
		visit(int(number(m[1])), m[2], 4*len(strings.Fields(m[3])))
	}
}

// probeFamily returns the class of every opcode that some processor of the family has, and checks its length.
func probeFamily(t *testing.T, f *family, processors []string) (classes [numFormats][]byte) {
	var probes [][3]uint32
	for _, format := range slices.Concat(aluFormats, f.formats) {
		classes[format.id] = []byte(strings.Repeat(string(isa.GPUUnknown), 1<<format.opBits))
		for op := range uint32(1) << format.opBits {
			probes = append(probes, slices.DeleteFunc(probesOf(&format, op), func(p [3]uint32) bool {
				found := f.formatOf(p[0])
				return found.id != format.id || found.opcode(p[0]) != op
			})...)
		}
	}
	for _, processor := range processors {
		disassemble(t, processor, probes, func(i int, text string, size int) {
			format := f.formatOf(probes[i][0])
			code, _ := binary.Append(nil, binary.LittleEndian, probes[i]) // an array cannot fail
			if got := f.length(format, code); int(got) != size {
				t.Errorf("%s: %s takes %d bytes, not %d", processor, text, size, got)
			}
			if _, second, isDual := strings.Cut(text, " :: "); isDual {
				text = second
			}
			known, class := &classes[format.id][format.opcode(probes[i][0])], byte(classOfText(text))
			if *known != byte(isa.GPUUnknown) && *known != class {
				t.Errorf("%s: %s has another class on another processor", processor, text)
			}
			*known = class
		})
	}
	return classes
}

// TestClassesAreLLVMs asks LLVM for the mnemonic of every opcode. With -update it writes the tables.
func TestClassesAreLLVMs(t *testing.T) {
	formatNames := strings.Fields("sopp sopc sop1 sopk sop2 smem vopc vop1 vop2 vop3 vop3p vopd vinterp ldsdir ds flat scratch global mubuf mtbuf mimg vsample export")
	source := []byte("// Code generated by \"go test -run ClassesAreLLVMs -update\". DO NOT EDIT.\n\npackage amdgpu\n\n" +
		"// Each string has the letter of an isa.GPUClass for each opcode of a format.\n")
	for _, c := range []struct {
		name       string
		family     *family
		processors []string
	}{
		{"vega", &vega, []string{"gfx900", "gfx906", "gfx908"}},
		{"cdna2", &cdna2, []string{"gfx90a"}}, {"cdna3", &cdna3, []string{"gfx942", "gfx950"}},
		{"rdna3", &rdna3, []string{"gfx1100", "gfx1151"}}, {"rdna4", &rdna4, []string{"gfx1201"}},
	} {
		source = fmt.Appendf(source, "\nvar %sClasses = [numFormats]string{\n", c.name)
		for id, classes := range probeFamily(t, c.family, c.processors) {
			want := strings.TrimRight(string(classes), string(isa.GPUUnknown))
			if got := c.family.classes[id]; got != want && !*update {
				t.Errorf("%s, %s:\n got %s\nwant %s", c.name, formatNames[id], got, want)
			}
			var lines []string
			for line := range slices.Chunk([]byte(want), 128) {
				lines = append(lines, fmt.Sprintf("%q", line))
			}
			if want != "" {
				source = fmt.Appendf(source, "%s: %s,\n", formatNames[id], strings.Join(lines, " +\n"))
			}
		}
		source = append(source, "}\n"...)
	}
	if source, err := gofmt.Source(source); err != nil || *update && os.WriteFile("classes.go", source, 0o666) != nil {
		t.Fatal("cannot write classes.go", err)
	}
}
