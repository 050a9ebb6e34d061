package record

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// A callGuard keeps system calls from noticing a tracer. A call's result overwrites its first argument
// here, so one that was interrupted cannot be made again. Instead every call is traced, and no thread is
// interrupted in one.
type callGuard struct {
	entered bool
	number  uint64 // of the last call
}

func (g *callGuard) unfinished() bool              { return false }
func (g *callGuard) inCall() bool                  { return g.entered }
func (g *callGuard) resumeRequest() int            { return unix.PTRACE_SYSCALL }
func (g *callGuard) atInterrupt(int32, *registers) {}
func (g *callGuard) atSignal(int32, unix.Signal)   {}

// atCall is at the start or the end of a call. If an interrupt may still be pending, the call is put off until after it.
func (g *callGuard) atCall(tid int32, interrupted bool) {
	const direction, number, callSize, callNumberSet = 7, 8, 4, 0x404
	var r registers
	if g.entered = r.read(tid) && r[direction] == 0; g.entered && interrupted {
		none := int32(-1)
		transferRegisters(unix.PTRACE_SETREGSET, tid, callNumberSet, unsafe.Pointer(&none), unsafe.Sizeof(none))
		r[pcRegister] -= callSize
		r.write(tid)
	}
	if g.entered {
		g.number = r[number]
	} else if -r[0] == uint64(unix.EINTR) && g.number != unix.SYS_CLOSE && g.number != unix.SYS_RT_SIGRETURN {
		r[0] = 1<<64 - restartUnlessHandled // even a signal that is ignored interrupts a traced thread
		r.write(tid)
	}
}
