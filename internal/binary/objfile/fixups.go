package objfile

import (
	"debug/elf"
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// Only the relocations that bear on structure are applied: those of debug and
// unwind tables, of branches and calls, and of what leads to a jump table.

func newRelocator(f *File) func(fixup) {
	switch f.Machine {
	case elf.EM_X86_64:
		return fixX86
	case elf.EM_386:
		return wordRelocator(uint32(elf.R_386_32), uint32(elf.R_386_PC32), 0)
	case elf.EM_ARM:
		return wordRelocator(uint32(elf.R_ARM_ABS32), uint32(elf.R_ARM_REL32), 0)
	case elf.EM_PPC:
		return wordRelocator(uint32(elf.R_PPC_ADDR32), uint32(elf.R_PPC_REL32), 0)
	case elf.EM_S390:
		return wordRelocator(uint32(elf.R_390_32), uint32(elf.R_390_PC32), uint32(elf.R_390_64))
	case elf.EM_AMDGPU:
		const abs32, rel32, abs64 = 6, 4, 3
		return wordRelocator(abs32, rel32, abs64)
	case elf.EM_AARCH64:
		return fixARM64
	case elf.EM_PPC64:
		return fixPPC64
	case elf.EM_RISCV:
		return riscvRelocator{upperParts: map[uint64]uint64{}}.fix
	case IntelGPU:
		return intelGPURelocator()
	case elf.EM_CUDA:
		return fixCUDA
	}
	return nil
}

func (x fixup) distance() uint64 { return x.value - x.place }

func (x fixup) load(size int) uint64 {
	c := cursor.New("relocation", x.field, x.section.file.ByteOrder)
	return c.Uint(size)
}

// store sets a field of size bytes. One that the section has no room for is left alone.
func (x fixup) store(size int, value uint64) {
	if len(x.field) < size {
		return
	}
	if x.inPlace {
		value += x.load(size)
	}
	for i := range size {
		if x.section.file.ByteOrder == binary.BigEndian {
			i = size - 1 - i
		}
		x.field[i] = byte(value)
		value >>= 8
	}
}

// patch sets the bits of mask in an instruction.
func (x fixup) patch(size int, mask, bits uint64) { x.store(size, x.load(size)&^mask|bits&mask) }

// wordRelocator serves processors whose code we do not decode. Kind 0 is "none" everywhere.
func wordRelocator(absolute32, relative32, absolute64 uint32) func(fixup) {
	return func(x fixup) {
		switch x.kind {
		case 0:
		case absolute32:
			x.store(4, x.value)
		case relative32:
			x.store(4, x.distance())
		case absolute64:
			x.store(8, x.value)
		}
	}
}

func fixCUDA(x fixup) {
	if x.section.IsCode() {
		return
	}
	switch x.kind {
	case 1, 3:
		x.store(4, x.value)
	case 2, 4:
		x.store(8, x.value)
	}
}

func fixX86(x fixup) {
	switch elf.R_X86_64(x.kind) {
	case elf.R_X86_64_64:
		x.store(8, x.value)
	case elf.R_X86_64_32, elf.R_X86_64_32S:
		x.store(4, x.value)
	case elf.R_X86_64_PC32, elf.R_X86_64_PLT32, elf.R_X86_64_GOTPCREL, elf.R_X86_64_GOTPCRELX, elf.R_X86_64_REX_GOTPCRELX:
		x.store(4, x.distance()) // there is no GOT: the symbol stands for its slot
	case elf.R_X86_64_PC64:
		x.store(8, x.distance())
	}
}

func fixARM64(x fixup) {
	pageOffset := func(distance uint64) { x.patch(4, 3<<29|0x7ffff<<5, distance&3<<29|distance>>2&0x7ffff<<5) }
	switch elf.R_AARCH64(x.kind) {
	case elf.R_AARCH64_ABS64:
		x.store(8, x.value)
	case elf.R_AARCH64_ABS32:
		x.store(4, x.value)
	case elf.R_AARCH64_PREL64:
		x.store(8, x.distance())
	case elf.R_AARCH64_PREL32:
		x.store(4, x.distance())
	case elf.R_AARCH64_CALL26, elf.R_AARCH64_JUMP26:
		x.patch(4, 1<<26-1, x.distance()>>2)
	case elf.R_AARCH64_CONDBR19:
		x.patch(4, 0x7ffff<<5, x.distance()>>2<<5)
	case elf.R_AARCH64_TSTBR14:
		x.patch(4, 0x3fff<<5, x.distance()>>2<<5)
	case elf.R_AARCH64_ADR_PREL_LO21:
		pageOffset(x.distance())
	case elf.R_AARCH64_ADR_PREL_PG_HI21:
		pageOffset(x.value>>12 - x.place>>12)
	case elf.R_AARCH64_ADD_ABS_LO12_NC:
		x.patch(4, 0xfff<<10, x.value<<10)
	case elf.R_AARCH64_LDST64_ABS_LO12_NC:
		x.patch(4, 0xfff<<10, x.value&0xfff>>3<<10)
	}
}

func fixPPC64(x fixup) {
	switch elf.R_PPC64(x.kind) {
	case elf.R_PPC64_ADDR64:
		x.store(8, x.value)
	case elf.R_PPC64_ADDR32:
		x.store(4, x.value)
	case elf.R_PPC64_REL64:
		x.store(8, x.distance())
	case elf.R_PPC64_REL32:
		x.store(4, x.distance())
	case elf.R_PPC64_REL24, elf.R_PPC64_REL24_NOTOC:
		x.patch(4, 0x03fffffc, x.distance())
	case elf.R_PPC64_REL14:
		x.patch(4, 0xfffc, x.distance())
	case elf.R_PPC64_PCREL34: // 18 bits in the prefix, and 16 in the word after it
		if d := x.distance(); x.section.file.ByteOrder == binary.LittleEndian {
			x.patch(8, 0xffff<<32|0x3ffff, d<<32|d>>16&0x3ffff)
		}
	// The TOC pointer is taken to be 0, which any address of the file is within reach of.
	case elf.R_PPC64_TOC16_HA:
		x.store(2, (x.value+0x8000)>>16)
	case elf.R_PPC64_TOC16, elf.R_PPC64_TOC16_LO:
		x.store(2, x.value)
	case elf.R_PPC64_TOC16_DS, elf.R_PPC64_TOC16_LO_DS:
		x.patch(2, 0xfffc, x.value)
	case elf.R_PPC64_REL16_HA:
		x.store(2, (x.addend-x.place+0x8000)>>16)
	case elf.R_PPC64_REL16_LO:
		x.store(2, x.addend-x.place)
	}
}

// A riscvRelocator remembers each auipc's distance, by which the lower half is relocated.
type riscvRelocator struct{ upperParts map[uint64]uint64 }

func (r riscvRelocator) fix(x fixup) {
	d := x.distance()
	bit := func(from, count, to uint) uint64 { return d >> from & (1<<count - 1) << to }
	const upper20, lower12 = 0xfffff000, 0xfff00000
	switch elf.R_RISCV(x.kind) {
	case elf.R_RISCV_BRANCH:
		x.patch(4, 0xfe000f80, bit(12, 1, 31)|bit(5, 6, 25)|bit(1, 4, 8)|bit(11, 1, 7))
	case elf.R_RISCV_JAL:
		x.patch(4, upper20, bit(20, 1, 31)|bit(1, 10, 21)|bit(11, 1, 20)|bit(12, 8, 12))
	case elf.R_RISCV_RVC_BRANCH:
		x.patch(2, 0x1c7c, bit(8, 1, 12)|bit(3, 2, 10)|bit(6, 2, 5)|bit(1, 2, 3)|bit(5, 1, 2))
	case elf.R_RISCV_RVC_JUMP:
		x.patch(2, 0x1ffc, bit(11, 1, 12)|bit(4, 1, 11)|bit(8, 2, 9)|bit(10, 1, 8)|bit(6, 1, 7)|bit(7, 1, 6)|bit(1, 3, 3)|bit(5, 1, 2))
	case elf.R_RISCV_CALL, elf.R_RISCV_CALL_PLT:
		x.patch(8, lower12<<32|upper20, d<<52|(d+0x800)&upper20)
	case elf.R_RISCV_PCREL_HI20:
		r.upperParts[x.place] = d
		x.patch(4, upper20, d+0x800)
	case elf.R_RISCV_PCREL_LO12_I:
		x.patch(4, lower12, r.upperParts[x.value]<<20)
	case elf.R_RISCV_HI20:
		x.patch(4, upper20, x.value+0x800)
	case elf.R_RISCV_LO12_I:
		x.patch(4, lower12, x.value<<20)
	default:
		fixRISCVData(x)
	}
}

// fixRISCVData applies the differences of labels that linker relaxation leaves open.
func fixRISCVData(x fixup) {
	switch kind := elf.R_RISCV(x.kind); kind {
	case elf.R_RISCV_32:
		x.store(4, x.value)
	case elf.R_RISCV_64:
		x.store(8, x.value)
	case elf.R_RISCV_32_PCREL:
		x.store(4, x.distance())
	case elf.R_RISCV_ADD8, elf.R_RISCV_ADD16, elf.R_RISCV_ADD32, elf.R_RISCV_ADD64:
		size := 1 << (kind - elf.R_RISCV_ADD8)
		x.store(size, x.load(size)+x.value)
	case elf.R_RISCV_SUB8, elf.R_RISCV_SUB16, elf.R_RISCV_SUB32, elf.R_RISCV_SUB64:
		size := 1 << (kind - elf.R_RISCV_SUB8)
		x.store(size, x.load(size)-x.value)
	case elf.R_RISCV_SET8, elf.R_RISCV_SET16, elf.R_RISCV_SET32:
		x.store(1<<(kind-elf.R_RISCV_SET8), x.value)
	case elf.R_RISCV_SET6:
		x.patch(1, 0x3f, x.value)
	case elf.R_RISCV_SUB6:
		x.patch(1, 0x3f, x.load(1)-x.value)
	case riscvSetULEB:
		x.storeULEB(x.value)
	case riscvSubULEB:
		c := cursor.New("relocation", x.field, binary.LittleEndian)
		x.storeULEB(c.ULEB() - x.value)
	}
}

const riscvSetULEB, riscvSubULEB elf.R_RISCV = 60, 61

// storeULEB keeps the width that the assembler chose.
func (x fixup) storeULEB(value uint64) {
	for i, b := range x.field {
		x.field[i] = b&0x80 | byte(value)&0x7f
		if value >>= 7; b < 0x80 {
			return
		}
	}
}
