//go:build linux && (amd64 || arm64)

package record

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A thread is one that a tracer follows.
type thread struct {
	*tracedProcess
	tid             int32
	stat, schedstat int // open files
	name            string
	charged         usage // as at its last sample
	seen            usage // as at the last look
	active          bool  // it had run before that look
	cpu             int32
	interrupted     bool
	stackSize       int // what its last sample needed
	calls           callGuard
}

// A tracedProcess is what threads share.
type tracedProcess struct {
	pid          int32
	program      string
	threads      int
	memory, maps int    // open files
	listed       uint64 // when maps was read
	mapsText     []byte
	code         []perfdata.Change
}

// A usage is what the scheduler has given a thread.
type usage struct {
	time   uint64 // on a CPU, in nanoseconds
	waited uint64 // for one
	turns  uint64 // 0 if the kernel does not count them
}

// Fields of /proc/PID/stat, counted from the state.
const (
	statUserTicks   = 11
	statSystemTicks = 12
	statCPU         = 36
)

// openProc gives -1 if the thread has ended, and reading that gives nothing.
func openProc(id int32, name string) int {
	fd, _ := unix.Open(procPath(id, name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	return fd
}

// adopt returns a thread, and tells the recording of it if it is new.
func (t *tracer) adopt(tid int32) *thread {
	if th := t.threads[tid]; th != nil {
		return th
	}
	pid, parent := idsOf(tid)
	if pid != tid {
		parent = pid
	}
	t.recording.change(&perfdata.Change{Kind: perfdata.RecordFork, Time: now(), PID: pid, TID: tid, ParentPID: parent, ParentTID: parent})
	return t.follow(pid, tid, 0)
}

func (t *tracer) follow(pid, tid int32, nameFlags uint16) *thread {
	name := nameChange(pid, tid)
	name.Misc = nameFlags
	t.recording.change(name)
	if t.processes[pid] == nil {
		t.processes[pid] = &tracedProcess{pid: pid, memory: openProc(tid, "mem"), maps: openProc(tid, "maps")}
		t.processes[pid].program, _ = os.Readlink(procPath(tid, "exe"))
		t.noteMappings(t.processes[pid])
	}
	task := "task/" + strconv.Itoa(int(tid))
	th := &thread{tracedProcess: t.processes[pid], tid: tid, name: name.Name, stat: openProc(pid, task+"/stat"), schedstat: openProc(pid, task+"/schedstat")}
	th.threads++
	th.charged, t.threads[tid] = t.usageOf(th), th
	return th
}

func (t *tracer) drop(th *thread) {
	delete(t.threads, th.tid)
	fds := []int{th.stat, th.schedstat}
	if th.threads--; th.threads == 0 {
		delete(t.processes, th.pid)
		fds = append(fds, th.memory, th.maps)
	}
	for _, fd := range fds {
		_ = unix.Close(fd) // it was only read
	}
}

// execed starts a process afresh. Its other threads are gone, and the one that called has the first one's number.
func (t *tracer) execed(first *thread) *thread {
	for _, th := range t.threads {
		if th.tracedProcess == first.tracedProcess {
			t.drop(th)
		}
	}
	return t.follow(first.pid, first.tid, perfdata.MiscCommExec)
}

// readAll returns a file of the kernel's as it is now. The result is valid until the next call.
func (t *tracer) readAll(fd int, isShort bool) []byte {
	const page = 4096
	for t.text = t.text[:0]; ; {
		t.text = slices.Grow(t.text, page)
		n, _ := unix.Pread(fd, t.text[len(t.text):cap(t.text)], int64(len(t.text)))
		if t.text = t.text[:len(t.text)+max(n, 0)]; n <= 0 || isShort {
			return t.text
		}
	}
}

// readStat returns the name in a stat file, and the fields after it.
func (t *tracer) readStat(fd int) (name, fields []byte) {
	text := t.readAll(fd, true)
	start, end := bytes.IndexByte(text, '('), bytes.LastIndexByte(text, ')')
	if start < 0 || end < start || end+2 >= len(text) {
		return nil, []byte("X")
	}
	return text[start+1 : end], text[end+2:]
}

func numberAt(fields []byte, index int) uint64 {
	for field := range bytes.FieldsSeq(fields) {
		if index--; index < 0 {
			n, _ := strconv.ParseUint(string(field), 10, 64)
			return n
		}
	}
	return 0
}

func (t *tracer) usageOf(th *thread) usage {
	const tick = uint64(10 * time.Millisecond)
	if fields := t.readAll(th.schedstat, true); numberAt(fields, 2) != 0 {
		return usage{numberAt(fields, 0), numberAt(fields, 1), numberAt(fields, 2)}
	}
	_, fields := t.readStat(th.stat)
	return usage{time: (numberAt(fields, statUserTicks) + numberAt(fields, statSystemTicks)) * tick}
}

// isMappedAsListed reports whether the file at an address is still the one that was there when the mappings were
// listed, not long ago. Listing those of an MPI program for each sample would cost more than all the rest.
func (th *thread) isMappedAsListed(addr uint64) bool {
	const notLong = uint64(100 * time.Millisecond)
	i := slices.IndexFunc(th.code, func(c perfdata.Change) bool { return c.Start <= addr && addr < c.End })
	if i < 0 || now()-th.listed > notLong {
		return false
	}
	if name := th.code[i].Name; name == th.program || name == profile.VDSOPath { // these stay
		return true
	}
	path, _ := os.Readlink(mappedFilePath(th.tid, &th.code[i]))
	return path == th.code[i].Name
}

// noteMappings tells the recording of the code that is new.
func (t *tracer) noteMappings(p *tracedProcess) {
	p.listed = now()
	maps := t.readAll(p.maps, false)
	if bytes.Equal(maps, p.mapsText) {
		return
	}
	p.mapsText = append(p.mapsText[:0], maps...)
	code := codeIn(p.pid, maps)
	for _, c := range code {
		if !slices.Contains(p.code, c) {
			c.Time = now()
			t.recording.change(&c)
		}
	}
	p.code = code
}

// takeSample charges a stopped thread's CPU time since its last sample to where it is.
func (t *tracer) takeSample(th *thread, regs *registers, is64Bit bool) {
	used := t.usageOf(th)
	// One that waits long for a CPU may be doing so after a sleep, and did not spend the time in its call.
	const longWait = uint64(200 * time.Microsecond)
	waitsLong := used.turns != th.seen.turns && used.waited-th.charged.waited > longWait*(used.turns-th.charged.turns)
	th.seen = used // so it is not stopped again before it has run
	if used.time == th.charged.time || waitsLong && regs.mayHaveSlept() {
		return
	}
	s := perfdata.Sample{Attr: &t.layout, Mode: perfdata.ModeUser, PID: th.pid, TID: th.tid, CPU: th.cpu, Period: used.time - th.charged.time}
	th.charged = used
	if is64Bit {
		t.registers = t.registers[:0]
		for _, number := range perfOrder {
			t.registers.U64(regs[number])
		}
		s.ABI, s.IP, s.Regs = perfdata.ABI64, regs[pcRegister], perfdata.Words(t.registers)
	}
	if !th.isMappedAsListed(s.IP) || !t.unwind(th, &s, regs[spRegister]) {
		t.noteMappings(th.tracedProcess)
		t.unwind(th, &s, regs[spRegister])
	}
	t.recording.add(&s, 0)
}

// unwind reads as much of a stopped thread's stack as it needs, and reports whether it reached the thread's start.
func (t *tracer) unwind(th *thread, s *perfdata.Sample, sp uint64) (whole bool) {
	const leastStack, mostStack = 8 << 10, 8 << 20
	s.Time = now()
	for th.stackSize = max(th.stackSize*7/8, leastStack); ; th.stackSize *= 2 {
		t.stack = slices.Grow(t.stack[:0], th.stackSize)[:th.stackSize]
		n, _ := unix.Pread(th.memory, t.stack, int64(sp))
		s.Stack = t.stack[:max(n, 0)]
		if whole = t.recording.unwind(s, t.recording.keepsRegisters(s.Time)); whole || n < th.stackSize || !t.recording.walker.RanOut() || th.stackSize >= mostStack {
			return whole
		}
	}
}

func transferRegisters(request int, tid int32, set uintptr, data unsafe.Pointer, size uintptr) (transferred uintptr) {
	vector := unix.Iovec{Base: (*byte)(data), Len: uint64(size)}
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), set, uintptr(unsafe.Pointer(&vector)), 0, 0); errno != 0 {
		return 0
	}
	return uintptr(vector.Len)
}

const generalRegisters = 1 // NT_PRSTATUS

// read reports whether it got the registers of a 64-bit thread. Otherwise they are zero.
func (r *registers) read(tid int32) bool {
	if transferRegisters(unix.PTRACE_GETREGSET, tid, generalRegisters, unsafe.Pointer(r), unsafe.Sizeof(*r)) != unsafe.Sizeof(*r) {
		*r = registers{}
	}
	return r[spRegister] != 0
}

func (r *registers) write(tid int32) {
	transferRegisters(unix.PTRACE_SETREGSET, tid, generalRegisters, unsafe.Pointer(r), unsafe.Sizeof(*r))
}
