//go:build linux && (amd64 || arm64)

package record

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

const (
	withBuildIDs = 1 << 34
	ringFields   = perfdata.UnwoundFields&^perfdata.HasRaw | perfdata.HasUserStack
)

var errNoRoom = errors.New("no memory can be locked for their buffers; see ulimit -l and kernel.perf_event_mlock_kb")

// noEvent never happens. Whoever may use perf events at all may open it.
var noEvent = Event{kind: perfdata.TypeSoftware, config: perfdata.SoftwareDummy, user: true}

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
		a.Bits |= unix.PerfBitExcludeKernel
	}
	if !e.kernel || e.plain {
		a.Bits |= unix.PerfBitExcludeCallchainKernel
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
	e := &perfEvents{Options: o, spare: make([]byte, 1<<16), layout: perfdata.Attr{SampleType: ringFields, UserRegs: keptRegisters}}
	threads := []int32{0}
	if o.PID != 0 {
		e.attached = threadsOf(o.PID)
		threads = e.attached
	}
	e.probeKernel()
	bound, others := usableCPUs(o.PID)
	for size := ringSize(len(bound), o.Frequency*len(o.Events)); size >= smallestRing; size /= 2 {
		e.events = map[uint64]int{}
		err := e.openOn(bound, threads, size, e.timeToFill(size))
		if err == nil {
			err = e.openOn(others, threads, min(size, spareRingSize(len(others))), 0)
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

// accepts reports whether the kernel lets us open an event on ourselves that is changed from the most modest one.
func accepts(change func(*unix.PerfEventAttr)) bool {
	a := attrOf(noEvent, 1)
	change(&a)
	fd, err := unix.PerfEventOpen(&a, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return err == nil && unix.Close(fd) == nil
}

// probeKernel finds what this kernel offers, and what it allows this user.
func (e *perfEvents) probeKernel() {
	e.givesBuildIDs = accepts(func(a *unix.PerfEventAttr) { a.Bits |= withBuildIDs })         // from Linux 5.12 on
	e.countsLost = accepts(func(a *unix.PerfEventAttr) { a.Read_format = perfdata.ReadLost }) // from 6.0 on
	if accepts(func(a *unix.PerfEventAttr) { a.Bits &^= unix.PerfBitExcludeKernel }) {
		return
	}
	e.Events = slices.Clone(e.Events)
	for i, event := range e.Events {
		if event.plain && !event.onlyInKernel() {
			e.Events[i].kernel = false
		}
	}
}

func (e *perfEvents) startsOnExec() bool { return e.attached == nil && e.Delay == 0 }

// openOn gives each CPU a ring for samples, and a small one for news of mappings and threads.
// That one wakes us at once, so that a file is opened before it can be replaced.
func (e *perfEvents) openOn(cpus []int, threads []int32, size int, fillsIn time.Duration) error {
	news := attrOf(noEvent, 1)
	news.Bits |= unix.PerfBitMmap | unix.PerfBitMmap2 | unix.PerfBitComm | unix.PerfBitCommExec | unix.PerfBitTask | unix.PerfBitWatermark
	if e.givesBuildIDs {
		news.Bits |= withBuildIDs
	}
	news.Sample_type, news.Wakeup = perfdata.HasIdentifier|perfdata.HasTID|perfdata.HasTime|perfdata.HasCPU, 1
	if e.attached == nil {
		news.Bits |= unix.PerfBitEnableOnExec
	} else {
		news.Bits &^= unix.PerfBitDisabled
	}
	for _, cpu := range cpus {
		if err := e.openRing(cpu, threads, min(size/8, largestNewsRing), 0, []opening{{news, -1}}); err != nil {
			return err
		}
		if err := e.openRing(cpu, threads, size, fillsIn, e.samplers(size)); err != nil {
			return err
		}
	}
	return nil
}

// timeToFill returns a ring's fillsIn. Only clocks keep to their frequency at all times.
func (e *perfEvents) timeToFill(ringSize int) time.Duration {
	const leastSamples = 32 // or else the few that come close together matter
	samples := ringSize / dumpSize(ringSize)
	if samples < leastSamples || slices.ContainsFunc(e.Events, func(e Event) bool { return !e.isClock() }) {
		return 0
	}
	return time.Duration(samples) * time.Second / time.Duration(e.Frequency*len(e.Events)+probeFrequency)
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
		a.Sample_stack_user, a.Wakeup = uint32(dumpSize(ringSize)), uint32(ringSize/4)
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

func (e *perfEvents) openRing(cpu int, threads []int32, size int, fillsIn time.Duration, openings []opening) error {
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
				shared.cpu, shared.fillsIn, e.rings = cpu, fillsIn, append(e.rings, shared)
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
	if e.countsLost {
		a.Read_format = perfdata.ReadLost
	}
	fd, err := unix.PerfEventOpen(&a, tid, cpu, -1, unix.PERF_FLAG_FD_CLOEXEC)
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
