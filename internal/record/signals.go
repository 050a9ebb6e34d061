//go:build linux && (amd64 || arm64)

package record

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A relay passes on the signals that were sent to us in the program's stead.
//
// A terminal or a batch system sends a signal to every process of the job, and then the
// program must not get it twice. Nothing in a signal tells the two cases apart. So a third
// process, the witness, reports the signals that it gets: nobody means it alone.
type relay struct {
	received chan os.Signal
	witness  int
	reports  *os.File
}

func newRelay(forCommand bool) *relay {
	r := &relay{received: make(chan os.Signal, 16)}
	relayed := []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM}
	if forCommand {
		r.witness, r.reports = startWitness()
		relayed = append(relayed, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGXCPU, unix.SIGWINCH, unix.SIGPWR)
	}
	for _, sig := range relayed {
		if !signal.Ignored(sig) { // what nohup ignores, the program does too
			signal.Reset(sig)
			signal.Notify(r.received, sig)
		}
	}
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // a message that cannot be written must not end us
	return r
}

func (r *relay) onAny(do func()) {
	<-r.received
	do()
}

func (r *relay) forwardTo(p *process) {
	for sig := range r.received {
		group, _ := unix.Getpgid(p.pid)
		if witnessed := r.witnessed(sig.(syscall.Signal)); (!witnessed || group != unix.Getpgrp()) && p.ended.Err() == nil {
			_ = unix.Kill(p.pid, sig.(syscall.Signal)) // it may just have ended
		}
	}
}

// witnessed reports whether the witness gets a signal too, at about this time.
func (r *relay) witnessed(sig syscall.Signal) bool {
	const patience = 50 * time.Millisecond
	if r.reports == nil {
		return false
	}
	time.Sleep(patience)
	// The witness takes a signal only when asked, so the answer does not depend on how soon it is scheduled.
	question := []byte{byte(sig)}
	_ = r.reports.SetDeadline(time.Now().Add(40 * patience))
	if _, err := r.reports.Write(question); err != nil {
		return false
	}
	_, err := r.reports.Read(question)
	return err == nil && question[0] == byte(sig)
}

func (r *relay) close() {
	signal.Stop(r.received)
	if r.reports != nil {
		_, _ = r.reports.Close(), unix.Kill(r.witness, unix.SIGKILL) // it is our child
		_, _ = unix.Wait4(r.witness, nil, unix.WALL, nil)
	}
}

const sigsetSize = 8

// startWitness forks without an exec, which would cost more than a short recording. It returns nil if that fails.
func startWitness() (pid int, reports *os.File) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil
	}
	all, before := unix.Sigset_t{Val: [16]uint64{^uint64(0)}}, unix.Sigset_t{}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &all, &before) // the sets are valid
	pid = forkWitness(uintptr(ends[0]), uintptr(ends[1]), &[16]byte{'(', 's', 'i', 'g', 'n', 'a', 'l', 's', ')'})
	_, _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil), unix.Close(ends[1])
	if pid < 0 || unix.SetNonblock(ends[0], true) != nil {
		_ = unix.Close(ends[0])
		return 0, nil
	}
	return pid, os.NewFile(uintptr(ends[0]), "witness")
}

// forkWitness returns only in the parent. The child has no Go runtime, so it makes nothing but system calls.
// For each signal number that it reads it answers with that number if the signal is pending, and it ends when we do.
//
//go:nosplit
//go:norace
func forkWitness(ours, theirs uintptr, name *[16]byte) int {
	if pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, 0, 0, 0, 0, 0, 0); errno != 0 {
		return -1
	} else if pid != 0 {
		return int(pid)
	}
	var number byte
	var set uint64
	var atOnce unix.Timespec
	_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, ours, 0, 0)
	for stream := range uintptr(3) {
		_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, stream, 0, 0)
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_SET_NAME, uintptr(unsafe.Pointer(name)), 0)
	for {
		if n, _, _ := syscall.RawSyscall(unix.SYS_READ, theirs, uintptr(unsafe.Pointer(&number)), 1); n != 1 {
			_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
		}
		set = 1 << (number - 1)
		got, _, _ := syscall.RawSyscall6(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&set)), 0, uintptr(unsafe.Pointer(&atOnce)), sigsetSize, 0, 0)
		number = byte(got)
		_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, theirs, uintptr(unsafe.Pointer(&number)), 1)
	}
}

// dieBy ends this process by a signal's default action, which Go's own handler would not always take.
func dieBy(sig syscall.Signal) {
	runtime.LockOSThread()
	var defaultAction [4]uint64
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, sigsetSize, 0, 0)
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), sig) // the caller exits if this fails
}
