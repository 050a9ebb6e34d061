package record

import (
	"unsafe"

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
	a := attrOf(Event{kind: unix.PERF_TYPE_SOFTWARE, user: true}, 1)
	a.Sample_type, a.Sample_regs_user = unix.PERF_SAMPLE_REGS_USER, withLength
	fd, err := unix.PerfEventOpen(&a, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return keptRegisters
	}
	_ = unix.Close(fd)
	return withLength
}

// registers are those that ptrace gives.
type registers [34]uint64

const spRegister, pcRegister = 31, 32

// perfOrder lists where keptRegisters are in registers.
var perfOrder = [keptRegisterCount]int{
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
}

func (r *registers) mayHaveSlept() bool { return false }

// A callGuard keeps system calls from noticing a tracer. A call's result overwrites its first argument
// here, so one that was interrupted cannot be made again. Instead every call is traced, and no thread is
// interrupted in one.
type callGuard struct{ entered bool }

func (g *callGuard) unfinished() bool              { return false }
func (g *callGuard) inCall() bool                  { return g.entered }
func (g *callGuard) resumeRequest() int            { return unix.PTRACE_SYSCALL }
func (g *callGuard) atInterrupt(int32, *registers) {}
func (g *callGuard) atSignal(int32)                {}

// atCall is at the start or the end of a call. If an interrupt may still be pending, the call is put off until after it.
func (g *callGuard) atCall(tid int32, interrupted bool) {
	const direction, callSize, callNumberSet = 7, 4, 0x404
	var r registers
	if g.entered = r.read(tid) && r[direction] == 0; g.entered && interrupted {
		none := int32(-1)
		transferRegisters(unix.PTRACE_SETREGSET, tid, callNumberSet, unsafe.Pointer(&none), unsafe.Sizeof(none))
		r[pcRegister] -= callSize
		r.write(tid)
	}
}
