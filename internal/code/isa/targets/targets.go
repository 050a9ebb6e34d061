// Package targets picks the decoder for a processor's binary.
package targets

import (
	"debug/elf"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/arm64"
	"github.com/loopscope/loopscope/internal/code/isa/ppc64"
	"github.com/loopscope/loopscope/internal/code/isa/riscv"
	"github.com/loopscope/loopscope/internal/code/isa/x86"
)

// For returns the decoder for f's code, or nil if it is not for x86-64,
// AArch64, ppc64le or RISC-V 64.
func For(f *objfile.File) isa.Lifter {
	if f.Class != elf.ELFCLASS64 || f.Data != elf.ELFDATA2LSB {
		return nil
	}
	switch f.Machine {
	case elf.EM_X86_64:
		return x86.Decoder{}
	case elf.EM_AARCH64:
		return arm64.Decoder{}
	case elf.EM_PPC64:
		return ppc64.Decoder{TOC: toc(f)}
	case elf.EM_RISCV:
		return riscv.Decoder{}
	}
	return nil
}

// toc returns the value of r2, which points 32 KB into the GOT so that signed offsets reach all of its first 64.
func toc(f *objfile.File) uint64 {
	if got := f.Section(".got"); got != nil && !f.Relocatable() {
		return got.Addr + 0x8000
	}
	return 0
}
