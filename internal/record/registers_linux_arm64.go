package record

import (
	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/callers"
)

const (
	archName          = "aarch64"
	keptRegisters     = callers.ARM64Registers
	keptRegisterCount = 33
)

// sampledRegisters has SVE's vector length too, if the processor has one and the kernel gives it.
func sampledRegisters() uint64 {
	const withLength = keptRegisters | 1<<callers.ARM64VectorLength
	if accepts(func(a *unix.PerfEventAttr) {
		a.Sample_type, a.Sample_regs_user = unix.PERF_SAMPLE_REGS_USER, withLength
	}) {
		return withLength
	}
	return keptRegisters
}

// registers are those that ptrace gives.
type registers [34]uint64

const spRegister, pcRegister = 31, 32

// perfOrder lists where keptRegisters are in registers.
var perfOrder = [keptRegisterCount]int{
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
}

func (r *registers) mayHaveSlept() bool { return false }
