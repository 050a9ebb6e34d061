package record

import (
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	archName = "x86_64"
	// keptRegisters are the general ones and the program counter, as bits by perf's numbers.
	keptRegisters     = 0xff01ff
	keptRegisterCount = 17
)

func sampledRegisters() uint64 { return keptRegisters }

// registers are those that ptrace gives.
type registers [27]uint64

const (
	r10, rax, rdx, rsi, rdi = 7, 10, 12, 13, 14
	callNumber              = 15 // -1 outside a system call
	pcRegister, spRegister  = 16, 19
)

// perfOrder lists where keptRegisters are in registers.
var perfOrder = [keptRegisterCount]int{rax, 5, 11, rdx, rsi, rdi, 4, spRegister, pcRegister, 9, 8, r10, 6, 3, 2, 1, 0}

func (r *registers) inCall() bool { return r[spRegister] != 0 && int64(r[callNumber]) >= 0 }

func (r *registers) mayHaveSlept() bool { return r.inCall() && r[callNumber] != unix.SYS_SCHED_YIELD }

// A callGuard keeps system calls from noticing a tracer. A thread that was seen to run may be
// in a call by the time that it stops, and the kernel then ends the call as if for a signal.
type callGuard struct {
	cut     *registers // as a call left them that did part of its work; the thread is doing the rest
	entered bool
}

func (g *callGuard) unfinished() bool { return g.cut != nil }
func (g *callGuard) inCall() bool     { return g.cut != nil }

func (g *callGuard) resumeRequest() int {
	if g.cut != nil {
		return unix.PTRACE_SYSCALL
	}
	return unix.PTRACE_CONT
}

// restart has the kernel make a call again that failed with EINTR, unless a signal's handler runs.
func restart(tid int32, r *registers) {
	const restartUnlessHandled = 514
	if r.inCall() && -r[rax] == uint64(unix.EINTR) && r[callNumber] != unix.SYS_CLOSE {
		r[rax] = 1<<64 - restartUnlessHandled
		r.write(tid)
	}
}

func (g *callGuard) atInterrupt(tid int32, r *registers) {
	const callSize = 2
	restart(tid, r)
	buffer, length, isWhole := r.wholeTransfer(tid)
	if done := r[rax]; isWhole && g.cut == nil && int64(done) > 0 && done < r[length] {
		g.cut, g.entered = new(*r), false
		r[rax], r[buffer], r[length], r[pcRegister] = r[callNumber], r[buffer]+done, r[length]-done, r[pcRegister]-callSize
		r.write(tid)
	}
}

// wholeTransfer returns the arguments of a call that, unless it is interrupted, transfers all that it can.
func (r *registers) wholeTransfer(tid int32) (buffer, length int, ok bool) {
	switch r[callNumber] {
	case unix.SYS_WRITE, unix.SYS_SENDTO:
		ok = true
	case unix.SYS_RECVFROM:
		ok = r[r10]&(unix.MSG_WAITALL|unix.MSG_PEEK) == unix.MSG_WAITALL && isStream(tid, r[rdi])
	case unix.SYS_READ:
		ok = slices.Contains([]string{"/dev/zero", "/dev/random", "/dev/urandom"}, fileOf(tid, r[rdi]))
	case unix.SYS_GETRANDOM:
		return rdi, rsi, true
	}
	return rsi, rdx, ok && r.inCall()
}

func fileOf(tid int32, fd uint64) string {
	path, _ := os.Readlink(procPath(tid, "fd/"+strconv.Itoa(int(int32(fd)))))
	return path
}

// isStream reports whether a socket has no messages, each of which may be short.
func isStream(tid int32, fd uint64) bool {
	name := make([]byte, 32)
	n, _ := unix.Getxattr(procPath(tid, "fd/"+strconv.Itoa(int(int32(fd)))), "system.sockprotoname", name)
	return slices.Contains([]string{"TCP", "TCPv6", "UNIX-STREAM"}, unix.ByteSliceToString(name[:max(n, 0)]))
}

// atCall is at the start or the end of the rest of a cut call. Its result is that of both parts.
func (g *callGuard) atCall(tid int32, _ bool) {
	var r registers
	if g.entered = !g.entered; g.cut == nil || g.entered || !r.read(tid) {
		return
	}
	g.cut[rax] += uint64(max(int64(r[rax]), 0))
	g.cut.write(tid)
	g.cut = nil
}

// atSignal is before a signal's delivery. Even one that is ignored interrupts a traced thread.
func (g *callGuard) atSignal(tid int32) {
	var r registers
	if g.cut != nil { // a real signal may cut a call
		g.cut.write(tid)
		g.cut = nil
	} else if r.read(tid) {
		restart(tid, &r)
	}
}
