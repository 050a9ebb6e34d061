// Package callers finds the callers of a sampled thread from its registers and a
// copy of its stack. It serves the reader of perf's stack dumps and the recorder alike.
//
// Code is given by its offset in a binary, so the package knows nothing of
// address spaces: a walk asks its user for the [Step] at each address.
package callers

import (
	"bytes"
	"debug/elf"
	"iter"
	"math/bits"

	"github.com/go-delve/delve/pkg/dwarf/regnum"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A Processor says what perf's register numbers mean.
type Processor struct {
	unwind.Convention
	Machine        elf.Machine
	PerfPC, PerfSP int
	sigreturn      []byte // the instructions that end a signal handler
	preserved      []int  // by calls; DWARF numbers
	dwarf          []int  // by perf's number; -1 for one that is no general register
}

// The registers that perf record --call-graph dwarf asks for, as bits by perf's numbers.
const (
	AMD64Registers = 0xff0fff
	ARM64Registers = 1<<33 - 1
	// ARM64VectorLength is the size of SVE's registers, on which that of a frame can depend.
	ARM64VectorLength = 46
)

// ProcessorNamed returns the processor that uname calls arch, or nil if its stacks cannot be unwound.
func ProcessorNamed(arch string) *Processor {
	var p *Processor
	switch arch {
	case "x86_64":
		p = &Processor{Machine: elf.EM_X86_64, PerfPC: 8, PerfSP: 7, sigreturn: []byte{0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05}}
		p.preserved = []int{regnum.AMD64_Rbx, regnum.AMD64_Rbp, regnum.AMD64_Rsp, regnum.AMD64_R12, regnum.AMD64_R13, regnum.AMD64_R14, regnum.AMD64_R15}
		p.dwarf = []int{
			regnum.AMD64_Rax, regnum.AMD64_Rbx, regnum.AMD64_Rcx, regnum.AMD64_Rdx,
			regnum.AMD64_Rsi, regnum.AMD64_Rdi, regnum.AMD64_Rbp, regnum.AMD64_Rsp,
			-1, -1, -1, -1, -1, -1, -1, -1, // the program counter, flags and segments
			regnum.AMD64_R8, regnum.AMD64_R9, regnum.AMD64_R10, regnum.AMD64_R11,
			regnum.AMD64_R12, regnum.AMD64_R13, regnum.AMD64_R14, regnum.AMD64_R15,
		}
	case "aarch64", "arm64":
		p = &Processor{Machine: elf.EM_AARCH64, PerfPC: regnum.ARM64_PC, PerfSP: regnum.ARM64_SP, sigreturn: []byte{0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4}}
		p.preserved = []int{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, regnum.ARM64_BP, regnum.ARM64_SP}
		for number := range ARM64VectorLength + 1 { // perf's numbers are DWARF's
			p.dwarf = append(p.dwarf, number)
		}
	default:
		return nil
	}
	p.Convention, _ = unwind.ConventionOf(p.Machine)
	return p
}

// EndsSignal reports whether the code at an offset of a binary is the system call that ends a
// signal handler. The handler returns to its first instruction, which no call precedes.
func (p *Processor) EndsSignal(object *objfile.File, offset uint64) bool {
	image := object.Bytes()
	return offset < uint64(len(image)) && bytes.HasPrefix(image[offset:], p.sigreturn)
}

// registers yields those of a sample by their DWARF numbers.
func (p *Processor) registers(s *perfdata.Sample) iter.Seq2[int, uint64] {
	return func(yield func(int, uint64) bool) {
		present := s.Attr.UserRegs
		for i := range s.Regs.Len() {
			number := bits.TrailingZeros64(present)
			present &= present - 1
			if number < len(p.dwarf) && p.dwarf[number] >= 0 && !yield(p.dwarf[number], s.Regs.At(i)) {
				return
			}
		}
	}
}
