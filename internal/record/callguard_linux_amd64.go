package record

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A callGuard keeps system calls from noticing a tracer. A thread that was seen to run may be in a call by the
// time that it stops, and the kernel then ends the call as if for a signal: with EINTR, or with half its work done.
type callGuard struct {
	cut     *registers // as a call left them that did part of a transfer; the thread is doing the rest
	rest    []buffer
	entered bool
}

// A buffer is some of a tracee's memory.
type buffer struct{ start, size uint64 }

func (g *callGuard) unfinished() bool { return g.cut != nil }
func (g *callGuard) inCall() bool     { return g.cut != nil }

func (g *callGuard) resumeRequest() int {
	if g.cut != nil {
		return unix.PTRACE_SYSCALL
	}
	return unix.PTRACE_CONT
}

func (g *callGuard) atInterrupt(tid int32, r *registers) {
	if restart(tid, r); g.cut == nil {
		g.resume(tid, r, untransferred(tid, r))
	}
}

// atSignal is before a signal's delivery. Even one that is ignored interrupts a traced thread.
func (g *callGuard) atSignal(tid int32, signal unix.Signal) {
	var r registers
	if g.cut != nil {
		g.finish(tid)
	}
	if !r.read(tid) {
		return
	}
	restart(tid, &r)
	if rest := untransferred(tid, &r); len(rest) > 0 && !catches(tid, signal) {
		g.resume(tid, &r, rest)
	}
}

// atCall is at the start or the end of a call that transfers one of the remaining buffers.
func (g *callGuard) atCall(tid int32, _ bool) {
	var r registers
	if g.entered = !g.entered; g.cut == nil || g.entered || !r.read(tid) {
		return
	}
	// If a signal cut this part too, the thread stops for that before it can go on.
	done := uint64(max(int64(r[rax]), 0))
	g.cut[rax] += done
	if rest := after(g.rest, done); len(rest) > 0 && (done > 0 || -r[rax] == restartIfAsked || -r[rax] == uint64(unix.EINTR)) {
		g.resume(tid, g.cut, rest)
	} else {
		g.finish(tid)
	}
}

// finish lets the cut call return, with the sum of its parts.
func (g *callGuard) finish(tid int32) {
	g.cut.write(tid)
	g.cut = nil
}

// resume has a thread go back to the instruction of a cut call, to transfer the first of the remaining buffers.
func (g *callGuard) resume(tid int32, cut *registers, rest []buffer) {
	const callSize = 2
	if len(rest) == 0 {
		return
	}
	g.cut, g.rest, g.entered = new(*cut), rest, false
	r := *cut
	r[rax], r[pcRegister], r[rsi], r[rdx] = cut[callNumber], cut[pcRegister]-callSize, rest[0].start, rest[0].size
	switch cut[callNumber] {
	case unix.SYS_GETRANDOM:
		r[rdi], r[rsi], r[rdx] = rest[0].start, rest[0].size, cut[rdx]
	case unix.SYS_WRITEV:
		r[rax] = unix.SYS_WRITE
	case unix.SYS_SENDMSG:
		r[rax], r[r10], r[r8], r[r9] = unix.SYS_SENDTO, cut[rdx], 0, 0
	}
	r.write(tid)
}

// restart has the kernel make a call again that failed with EINTR, unless a signal's handler runs.
func restart(tid int32, r *registers) {
	if r.inCall() && -r[rax] == uint64(unix.EINTR) && r[callNumber] != unix.SYS_CLOSE {
		r[rax] = 1<<64 - restartUnlessHandled
		r.write(tid)
	}
}

// untransferred returns what is left of a call that has done part of its work, and would not stop at that by itself.
func untransferred(tid int32, r *registers) []buffer {
	if !r.inCall() || int64(r[rax]) <= 0 {
		return nil
	}
	return after(buffersOf(tid, r), r[rax])
}

// after returns what follows the first bytes of some buffers.
func after(buffers []buffer, done uint64) (rest []buffer) {
	for _, b := range buffers {
		if done < b.size {
			rest = append(rest, buffer{b.start + done, b.size - done})
		}
		done -= min(done, b.size)
	}
	return rest
}

// buffersOf returns those of a call that, unless it is interrupted, transfers all that it can.
func buffersOf(tid int32, r *registers) []buffer {
	isWhole := false
	switch r[callNumber] {
	case unix.SYS_WRITE, unix.SYS_SENDTO:
		isWhole = true
	case unix.SYS_RECVFROM:
		isWhole = r[r10]&(unix.MSG_WAITALL|unix.MSG_PEEK) == unix.MSG_WAITALL && isStream(tid, r[rdi])
	case unix.SYS_READ:
		isWhole = slices.Contains([]string{"/dev/zero", "/dev/random", "/dev/urandom"}, fileOf(tid, r[rdi]))
	case unix.SYS_GETRANDOM:
		return []buffer{{r[rdi], r[rsi]}}
	case unix.SYS_WRITEV:
		return readBuffers(tid, r[rsi], r[rdx])
	case unix.SYS_SENDMSG:
		const vectorField = 16 // of struct msghdr: an address and a count, as in an iovec
		if vector := readBuffers(tid, r[rsi]+vectorField, 1); len(vector) == 1 {
			return readBuffers(tid, vector[0].start, vector[0].size)
		}
	}
	if !isWhole {
		return nil
	}
	return []buffer{{r[rsi], r[rdx]}}
}

// readBuffers reads an array of struct iovec that the kernel has accepted.
func readBuffers(tid int32, addr, count uint64) (buffers []buffer) {
	const most = 1024 // UIO_MAXIOV
	words := make(perfdata.Words, 16*min(count, most))
	n, _ := unix.PtracePeekData(int(tid), uintptr(addr), words)
	for i := range n / 16 {
		buffers = append(buffers, buffer{words.At(2 * i), words.At(2*i + 1)})
	}
	return buffers
}

func descriptorPath(tid int32, fd uint64) string {
	return procPath(tid, "fd/"+strconv.Itoa(int(int32(fd))))
}

func fileOf(tid int32, fd uint64) string {
	path, _ := os.Readlink(descriptorPath(tid, fd))
	return path
}

// isStream reports whether a socket has no messages, each of which may be short.
func isStream(tid int32, fd uint64) bool {
	name := make([]byte, 32)
	n, _ := unix.Getxattr(descriptorPath(tid, fd), "system.sockprotoname", name)
	protocol := unix.ByteSliceToString(name[:max(n, 0)])
	if protocol == "UNIX" { // before Linux 5.15 a stream has that name too
		return isListedAsStream(tid, fd)
	}
	return slices.Contains([]string{"TCP", "TCPv6", "UNIX-STREAM"}, protocol)
}

// isListedAsStream looks a Unix socket up in the table of its network namespace.
func isListedAsStream(tid int32, fd uint64) bool {
	const kind, inode, stream = 4, 6, "0001"
	socket := fileOf(tid, fd)
	for line := range strings.Lines(readText(procPath(tid, "net/unix"))) {
		if fields := strings.Fields(line); len(fields) > inode && socket == "socket:["+fields[inode]+"]" {
			return fields[kind] == stream
		}
	}
	return false
}

// catches reports whether a thread has a handler for a signal.
func catches(tid int32, signal unix.Signal) bool {
	caught, _ := strconv.ParseUint(fieldOf(readText(procPath(tid, "status")), "SigCgt"), 16, 64)
	return caught>>(signal-1)&1 != 0
}
