package record

import "golang.org/x/sys/unix"

const (
	archName = "x86_64"
	// keptRegisters are the general ones and the program counter, as bits by perf's numbers.
	keptRegisters     = 0xff01ff
	keptRegisterCount = 17
)

// vectorLength is 0, since no frame's size depends on one here.
func vectorLength() uint64 { return 0 }

// registers are those that ptrace gives.
type registers [27]uint64

const (
	r10, r9, r8, rax, rdx, rsi, rdi = 7, 8, 9, 10, 12, 13, 14
	callNumber                      = 15 // -1 outside a system call
	pcRegister, spRegister          = 16, 19
)

// perfOrder lists where keptRegisters are in registers.
var perfOrder = [keptRegisterCount]int{rax, 5, 11, rdx, rsi, rdi, 4, spRegister, pcRegister, r8, r9, r10, 6, 3, 2, 1, 0}

func (r *registers) inCall() bool { return r[spRegister] != 0 && int64(r[callNumber]) >= 0 }

func (r *registers) mayHaveSlept() bool { return r.inCall() && r[callNumber] != unix.SYS_SCHED_YIELD }
