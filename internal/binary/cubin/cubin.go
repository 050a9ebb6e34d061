// Package cubin reads what an NVIDIA binary records about its code beside the
// instructions: the generation, the functions, and where calls and indirect
// branches go. Addresses are HPCToolkit's, as objfile gives them.
package cubin

import (
	"debug/elf"
	"encoding/binary"
	"strings"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/sass"
)

// Generation returns 80 for a cubin built for sm_80, and 0 if the header's layout is unknown.
func Generation(file *objfile.File) int {
	switch {
	case file.ABIVersion <= 7:
		return int(file.Flags & 0xff)
	case file.ABIVersion == 8:
		return int(file.Flags >> 8 & 0xff)
	default:
		return 0
	}
}

// A Decoder is the SASS decoder with one cubin's tables. It is safe for concurrent use.
type Decoder struct {
	sass     sass.Decoder
	entries  map[uint64]bool
	absolute map[uint64]uint64   // the target that the loader will fill in, by instruction
	tables   map[uint64][]uint64 // the targets of an indirect branch, by instruction
}

// NewDecoder returns nil for a generation whose code we cannot decode.
func NewDecoder(file *objfile.File) *Decoder {
	instructions, known := sass.New(Generation(file))
	if !known {
		return nil
	}
	d := &Decoder{instructions, map[uint64]bool{}, map[uint64]uint64{}, map[uint64][]uint64{}}
	symbols := file.Symbols(elf.SHT_SYMTAB)
	for i := range symbols.Len() {
		if sym := symbols.At(i); sym.Type == elf.STT_FUNC && symbols.InCode(sym) {
			d.entries[sym.Addr] = true
		}
	}
	for _, section := range file.Sections {
		switch {
		case section.IsCode():
			d.readAbsoluteTargets(section)
		case strings.HasPrefix(section.Name, ".nv.info.") && int(section.Info) < len(file.Sections):
			d.readAttributes(section, file.Sections[section.Info])
		}
	}
	return d
}

// Decode implements isa.Decoder. The target of a Call is always a function's entry.
func (d *Decoder) Decode(code []byte, pc uint64) isa.Inst {
	inst := d.sass.Decode(code, pc)
	switch inst.Flow {
	case isa.IndirectCall:
		if target := d.absolute[pc]; d.entries[target] {
			inst.Flow, inst.Target = isa.Call, target
		}
	case isa.IndirectJump:
		if target := d.absolute[pc]; target != 0 {
			return jump(inst, target)
		}
	case isa.Call:
		// The compiler leaves a long loop by a call that pushes nothing and never returns.
		if !d.entries[inst.Target] {
			return jump(inst, inst.Target)
		}
	}
	// The assembler continues the code after every call, even one to __assertfail, and so does its graph.
	inst.Predicated = inst.Predicated || inst.Flow.IsCall()
	return inst
}

// Classifier implements isa.GPUDecoder.
func (d *Decoder) Classifier(entry []byte) isa.GPUClassifier { return d.sass.Classifier(entry) }

func jump(inst isa.Inst, target uint64) isa.Inst {
	if inst.Predicated {
		return isa.Inst{Len: inst.Len, Flow: isa.Branch, Target: target}
	}
	return isa.Inst{Len: inst.Len, Flow: isa.Jump, Target: target}
}

// Targets returns where the indirect branch at pc can go, or nothing if the file does not say.
func (d *Decoder) Targets(pc uint64) []uint64 { return d.tables[pc] }

// Relocations that fill in the whole target of a call or a jump.
const (
	absoluteTarget      = 0x3a // R_CUDA_ABS47_34
	absoluteSplitTarget = 0x4b // R_CUDA_ABS55_16_34, from sm_90
)

func (d *Decoder) readAbsoluteTargets(code *objfile.Section) {
	for reloc := range code.Relocs() {
		if reloc.Type == absoluteTarget || reloc.Type == absoluteSplitTarget {
			d.absolute[reloc.Addr] = reloc.Target
		}
	}
}

// An attribute is a format byte, a kind byte, and a 16-bit value or length.
const (
	sizedFormat           = 4
	indirectBranchTargets = 0x34
)

// readAttributes passes over damage: a branch without targets is reported as unresolved.
func (d *Decoder) readAttributes(info, code *objfile.Section) {
	data, _ := info.Data()
	for c := cursor.New(info.Name, data, binary.LittleEndian); c.Len() > 0; {
		format, kind, size := c.U8(), c.U8(), c.U16()
		if format != sizedFormat {
			continue
		}
		if value := c.Bytes(uint64(size)); kind == indirectBranchTargets {
			d.readBranchTargets(value, code.Addr)
		}
	}
}

func (d *Decoder) readBranchTargets(value []byte, base uint64) {
	for c := cursor.New("branch targets", value, binary.LittleEndian); c.Len() > 0; {
		branch := base + uint64(c.U32())
		c.Skip(4)
		var targets []uint64
		for count := c.U32(); count > 0 && c.Err() == nil; count-- {
			targets = append(targets, base+uint64(c.U32()))
		}
		if c.Err() == nil {
			d.tables[branch] = targets
		}
	}
}
