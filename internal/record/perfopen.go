//go:build linux && (amd64 || arm64)

package record

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

const (
	// Each sample takes room for the whole dump that was asked for, though the kernel copies only the stack that exists.
	largestDump  = 65528
	largestRing  = 8 << 20
	allRings     = 16 << 20  // unless there are so many CPUs that each gets usualRing
	usualRing    = 512 << 10 // what any user may lock for each CPU
	smallestRing = 32 << 10

	withBuildIDs = 1 << 34
	ringFields   = perfdata.UnwoundFields&^perfdata.HasRaw | perfdata.HasUserStack
)

var errNoRoom = errors.New("no memory can be locked for their buffers; see ulimit -l and kernel.perf_event_mlock_kb")

// attrOf describes an event as the recording has it.
func attrOf(e Event, frequency int) unix.PerfEventAttr {
	a := unix.PerfEventAttr{
		Type: e.kind, Config: e.config, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})), Clockid: unix.CLOCK_MONOTONIC,
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitExcludeHv | unix.PerfBitSampleIDAll |
			unix.PerfBitUseClockID | unix.PerfBitExcludeCallchainUser,
		Sample: uint64(time.Second) / uint64(frequency),
	}
	if !e.isClock() {
		a.Sample, a.Bits = uint64(frequency), a.Bits|unix.PerfBitFreq
	}
	if !e.kernel {
		a.Bits |= unix.PerfBitExcludeKernel | unix.PerfBitExcludeCallchainKernel
	}
	if !e.user {
		a.Bits |= unix.PerfBitExcludeUser
	}
	return a
}

// openPerfEvents opens the events on the threads of a running process, or else on our
// own thread, where they stay off: its child inherits them, and its exec turns them on.
func openPerfEvents(o *Options) (*perfEvents, error) {
	if most, known := readNumber("/proc/sys/kernel/perf_event_max_sample_rate"); known && o.Frequency > most {
		return nil, fmt.Errorf("-F %d is above this kernel's limit of %d (kernel.perf_event_max_sample_rate)", o.Frequency, most)
	}
	e := &perfEvents{Options: o, spare: make([]byte, 1<<16), layout: perfdata.Attr{SampleType: ringFields, UserRegs: sampledRegisters()}}
	threads := []int32{0}
	if o.PID != 0 {
		e.attached = threadsOf(o.PID)
		threads = e.attached
	}
	likely, others := usableCPUs(o.PID)
	size := min(max(1<<(bits.Len(uint(allRings/max(len(likely), 1)))-1), usualRing), largestRing)
	for ; size >= smallestRing; size /= 2 {
		e.events = map[uint64]int{}
		err := e.openOn(likely, threads, size)
		if err == nil {
			err = e.openOn(others, threads, max(size/8, smallestRing))
		}
		if err == nil {
			return e, nil
		}
		if e.close(); !errors.Is(err, errNoRoom) {
			return nil, err
		}
	}
	return nil, &forbiddenError{errNoRoom.Error()}
}

// usableCPUs returns the CPUs that a process is bound to, and the others that it could move to.
func usableCPUs(pid int) (bound, others []int) {
	const mostCPUs = 8192
	var own, theirs, all [mostCPUs / 64]uint64
	affinity := func(call uintptr, pid int, set *[mostCPUs / 64]uint64) {
		_, _, _ = unix.RawSyscall(call, uintptr(pid), unsafe.Sizeof(*set), uintptr(unsafe.Pointer(set)))
	}
	affinity(unix.SYS_SCHED_GETAFFINITY, 0, &own)
	affinity(unix.SYS_SCHED_GETAFFINITY, pid, &theirs)
	for i := range all {
		all[i] = math.MaxUint64
	}
	affinity(unix.SYS_SCHED_SETAFFINITY, 0, &all)
	clear(all[:])
	affinity(unix.SYS_SCHED_GETAFFINITY, 0, &all)
	affinity(unix.SYS_SCHED_SETAFFINITY, 0, &own)
	for cpu := range mostCPUs {
		if theirs[cpu/64]>>(cpu%64)&1 != 0 {
			bound = append(bound, cpu)
		} else if all[cpu/64]>>(cpu%64)&1 != 0 {
			others = append(others, cpu)
		}
	}
	return bound, others
}

func (e *perfEvents) startsOnExec() bool { return e.attached == nil && e.Delay == 0 }

// openOn gives each CPU a ring for samples, and a small one for news of mappings and threads.
// That one wakes us at once, so that a file is opened before it can be replaced.
func (e *perfEvents) openOn(cpus []int, threads []int32, size int) error {
	news := attrOf(Event{kind: perfdata.TypeSoftware, config: perfdata.SoftwareDummy, user: true}, 1)
	news.Bits |= unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask | unix.PerfBitWatermark | withBuildIDs
	news.Sample_type, news.Wakeup = perfdata.HasIdentifier|perfdata.HasTID|perfdata.HasTime|perfdata.HasCPU, 1
	if e.attached == nil {
		news.Bits |= unix.PerfBitEnableOnExec
	} else {
		news.Bits &^= unix.PerfBitDisabled
	}
	for _, cpu := range cpus {
		if err := e.openRing(cpu, threads, min(size/4, usualRing/2), []opening{{news, -1}}); err != nil {
			return err
		}
		if err := e.openRing(cpu, threads, size, e.samplers(size)); err != nil {
			return err
		}
	}
	return nil
}

// An opening is what the kernel is asked for on behalf of one of the user's events, or of none.
type opening struct {
	unix.PerfEventAttr
	event int
}

func (e *perfEvents) samplers(ringSize int) (list []opening) {
	for i, event := range e.Events {
		a := attrOf(event, e.Frequency)
		a.Bits |= unix.PerfBitWatermark
		if e.startsOnExec() {
			a.Bits |= unix.PerfBitEnableOnExec
		}
		a.Sample_type, a.Sample_regs_user = ringFields, e.layout.UserRegs
		a.Sample_stack_user, a.Wakeup = uint32(min(largestDump, ringSize/4)), uint32(ringSize/4)
		if !event.isClock() {
			list = append(list, opening{a, i})
			continue
		}
		// Two timers share the rate in the golden ratio. The gaps between samples then take all
		// lengths, so they keep step with no loop, and a loop's counters can be followed across them.
		for _, slower := range []float64{math.Phi, math.Phi * math.Phi} {
			timer := a
			timer.Sample = uint64(float64(a.Sample) * slower)
			list = append(list, opening{timer, i})
		}
	}
	return list
}

func (e *perfEvents) openRing(cpu int, threads []int32, size int, openings []opening) error {
	var shared *ring
	for _, tid := range threads {
		for _, o := range openings {
			fd, err := e.open(o.PerfEventAttr, int(tid), cpu)
			if errors.Is(err, unix.ESRCH) { // the thread has just ended
				continue
			} else if err != nil {
				return e.explain(err, o.event)
			}
			if e.fds = append(e.fds, fd); shared != nil {
				err = unix.IoctlSetInt(fd, unix.PERF_EVENT_IOC_SET_OUTPUT, shared.fd)
			} else if shared, err = mapRing(fd, max(size, os.Getpagesize())); err != nil {
				return errNoRoom
			} else {
				e.rings = append(e.rings, shared)
			}
			if err != nil {
				return fmt.Errorf("perf events cannot share a buffer: %w", err)
			}
			if o.event >= 0 {
				var id uint64
				_, _, _ = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.PERF_EVENT_IOC_ID, uintptr(unsafe.Pointer(&id)))
				e.sampling, e.events[id] = append(e.sampling, fd), o.event
			}
		}
	}
	return nil
}

func (e *perfEvents) open(a unix.PerfEventAttr, tid, cpu int) (int, error) {
	if e.noBuildIDs {
		a.Bits &^= withBuildIDs
	}
	fd, err := unix.PerfEventOpen(&a, tid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
	if errors.Is(err, unix.EINVAL) && a.Bits&withBuildIDs != 0 { // before Linux 5.12
		e.noBuildIDs = true
		return e.open(a, tid, cpu)
	}
	if errors.Is(err, unix.ENOENT) && (a.Type == perfdata.TypeHardware || a.Type == perfdata.TypeCache) && a.Config>>32 == 0 {
		// Each kind of core has its own counters, which are listed with their CPUs.
		lists, _ := filepath.Glob("/sys/bus/event_source/devices/*/cpus")
		for _, list := range lists {
			kind, _ := readNumber(filepath.Join(filepath.Dir(list), "type"))
			own := a
			own.Config |= uint64(kind) << 32
			if fd, err := unix.PerfEventOpen(&own, tid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC); err == nil {
				return fd, nil
			}
		}
	}
	return fd, err
}

// explain says why an event cannot be opened. The one for news comes first, and asks for the least.
func (e *perfEvents) explain(err error, event int) error {
	paranoid, _ := readNumber("/proc/sys/kernel/perf_event_paranoid")
	refused := errors.Is(err, unix.EACCES) || errors.Is(err, unix.EPERM)
	switch {
	case errors.Is(err, unix.EMFILE):
		return errors.New("perf events need a file for each CPU, event and attached thread: raise ulimit -n")
	case event < 0 && refused && paranoid > 2:
		return &forbiddenError{fmt.Sprintf("kernel.perf_event_paranoid is %d, and must be 2 or less", paranoid)}
	case event < 0 && refused && e.attached != nil && unix.Access(procPath(int32(e.PID), "exe"), unix.F_OK) != nil:
		return fmt.Errorf("process %d is another user's, or may not be examined", e.PID)
	case event < 0:
		return &forbiddenError{fmt.Sprintf("perf_event_open gives %q%s", err, filterHint())}
	case refused && e.Events[event].kernel:
		return fmt.Errorf("%s is counted in the kernel, which needs kernel.perf_event_paranoid to be 1 or less; it is %d", e.Events[event], paranoid)
	case slices.ContainsFunc([]error{unix.ENOENT, unix.EOPNOTSUPP, unix.ENODEV, unix.EINVAL}, func(e error) bool { return errors.Is(err, e) }):
		return fmt.Errorf("this machine cannot sample %s; virtual machines often have no hardware counters, and the default, %s, needs none", e.Events[event].name, CPUTime)
	}
	return fmt.Errorf("cannot sample %s: %w", e.Events[event], err)
}

// filterHint names the usual cause of a refused system call.
func filterHint() string {
	if mode := fieldOf(readText("/proc/self/status"), "Seccomp"); mode != "" && mode != "0" {
		return " under this process's seccomp filter, as a container sets one"
	}
	return ", by the kernel's configuration or a security module"
}
