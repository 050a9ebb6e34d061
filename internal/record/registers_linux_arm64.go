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

// vectorLength returns the 64-bit words in an SVE register, or 0 if there are none. The kernel samples it
// only with hardware events, so we take our own: every program starts with the same, and few change it.
func vectorLength() uint64 {
	state, err := unix.PrctlRetInt(unix.PR_SVE_GET_VL, 0, 0, 0, 0)
	if err != nil {
		return 0
	}
	return uint64(state&unix.PR_SVE_VL_LEN_MASK) / 8
}

// registers are those that ptrace gives.
type registers [34]uint64

const spRegister, pcRegister = 31, 32

// perfOrder lists where keptRegisters are in registers.
var perfOrder = [keptRegisterCount]int{
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
}

func (r *registers) mayHaveSlept() bool { return false }
