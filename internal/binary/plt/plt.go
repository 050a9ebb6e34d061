// Package plt finds the stubs through which a binary calls other modules.
//
// A stub is decoded to the GOT slot that it jumps through and named from that
// slot's relocation, so no linker's entry size or order is assumed.
package plt

import (
	"bytes"
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/ppc64"
	"github.com/loopscope/loopscope/internal/code/isa/targets"
)

// A Stub is the code that leads to one function.
type Stub struct {
	Start, End uint64
	// Slot is the relocation of the pointer that the stub jumps through. Its
	// Symbol names the function. For an indirect function of this binary there
	// is none, and Target is the resolver, whose symbol has the name.
	Slot objfile.Reloc
}

// Stubs returns the stubs of f, disjoint and by address. There are none for a
// processor that has no decoder.
func Stubs(f *objfile.File) []Stub {
	finder := finder{file: f, decoder: targets.For(f)}
	if finder.decoder == nil {
		return nil
	}
	_, amongCode := finder.decoder.(ppc64.Decoder)
	for _, section := range f.CodeSections() {
		switch section.Name {
		case ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt":
			finder.scanTable(section.Addr, f.At(section.Addr))
		default:
			if amongCode && !f.Relocatable() {
				finder.scanPowerCode(section.Addr, f.At(section.Addr))
			}
		}
	}
	return finder.stubs
}

type finder struct {
	file    *objfile.File
	decoder isa.Lifter
	effects []isa.Effect
	stubs   []Stub
}

// run decodes up to the first instruction that does not fall through. It
// returns the length, and the last known address that a pointer is loaded from.
func (f *finder) run(code []byte, pc uint64) (size int, slot uint64) {
	var known isa.Addresses
	for size < len(code) {
		inst := f.decoder.Decode(code[size:], pc+uint64(size))
		f.effects = f.decoder.Lift(f.effects[:0], code[size:], pc+uint64(size))
		for _, e := range f.effects {
			if addr, ok := known.Apply(e); ok && e.Op == isa.Load {
				slot = addr
			}
		}
		size += int(inst.Len)
		if !inst.FallsThrough() || inst.Flow == isa.Invalid {
			break
		}
	}
	return size, slot
}

// scanTable reads a section of stubs. Padding, and the code for lazy binding
// that follows a stub's jump, belong to that stub.
func (f *finder) scanTable(pc uint64, code []byte) {
	inStub := false
	for len(code) > 0 {
		size, slot := 0, uint64(0)
		if inst := f.decoder.Decode(code, pc); inst.Flow == isa.Nop {
			size = int(inst.Len)
		} else {
			size, slot = f.run(code, pc)
		}
		if slot != 0 {
			inStub = f.add(pc, size, slot) // the table's header has a slot, but no relocation
		} else if inStub {
			f.stubs[len(f.stubs)-1].End += uint64(size)
		}
		code, pc = code[size:], pc+uint64(size)
	}
}

func (f *finder) add(start uint64, size int, slot uint64) bool {
	reloc, ok := f.file.DynamicRelocAt(slot)
	if ok {
		f.stubs = append(f.stubs, Stub{start, start + uint64(size), reloc})
	}
	return ok
}

// scanPowerCode finds the stubs that Power's linkers put between functions:
//
//	[std r2,24(r1)]; load r12 relative to r2 or to the PC; mtctr r12; bctr
func (f *finder) scanPowerCode(pc uint64, code []byte) {
	const ending = "\xa6\x03\x89\x7d\x20\x04\x80\x4e"
	for from := 0; ; {
		i := bytes.Index(code[from:], []byte(ending))
		if i < 0 {
			return
		}
		if start, ok := f.powerStubStart(code[from : from+i]); ok && (from+i)%4 == 0 {
			size, slot := f.run(code[from+start:], pc+uint64(from+start))
			f.add(pc+uint64(from+start), size, slot)
		}
		from += i + len(ending)
	}
}

// powerStubStart returns where a stub begins, given the code before its last two instructions.
func (f *finder) powerStubStart(code []byte) (int, bool) {
	take := func(mask, value uint32) bool {
		ok := len(code) >= 4 && binary.LittleEndian.Uint32(code[len(code)-4:])&mask == value
		if ok {
			code = code[:len(code)-4]
		}
		return ok
	}
	switch {
	case take(0xffff0003, 0xe9820000): // ld r12,…(r2)
	case take(0xffff0003, 0xe98c0000) && take(0xffff0000, 0x3d820000): // ld r12,…(r12) after addis r12,r2,…
	case take(0xffff0000, 0x3d8b0000) || take(0xffff0003, 0xe98b0000): // the same through r11, which holds the PC
		const readPC = "\xa6\x02\x88\x7d\x05\x00\x9f\x42\xa6\x02\x68\x7d\xa6\x03\x88\x7d"
		before, found := bytes.CutSuffix(code, []byte(readPC))
		if !found {
			return 0, false
		}
		code = before
	case take(0xffff0000, 0xe5800000) && take(0xfffc0000, 0x04100000): // pld and its prefix
	default:
		return 0, false
	}
	// Without the save of r2 it could be the tail call of a function built with -fno-plt.
	if take(0xffffffff, 0xf8410018) || len(code) < 4 {
		return len(code), true
	}
	return len(code), f.decoder.Decode(code[len(code)-4:], 0).Flow != isa.Next
}
