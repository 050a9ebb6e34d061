//go:build linux && (amd64 || arm64)

package record

import (
	"math"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Sizes of the buffers that each CPU gets, in bytes. They are locked in memory.
const (
	// Each sample takes room for the whole dump that was asked for, though the kernel copies only the stack that exists.
	largestDump     = 65528
	largestRing     = 8 << 20
	usualRing       = 512 << 10 // what any user may lock for each CPU
	smallestRing    = 32 << 10
	largestNewsRing = 256 << 10
)

func powerOfTwoWithin(n int) int { return 1 << bits.Len(uint(n)) >> 1 }

func dumpSize(ringSize int) int { return min(largestDump, ringSize/4) }

// ringSize holds a quarter of a second of samples, if the CPUs are few enough.
func ringSize(cpus, samplesPerSecond int) int {
	const forAll = 16 << 20
	wanted := powerOfTwoWithin(samplesPerSecond * largestDump / 2)
	return max(min(wanted, powerOfTwoWithin(forAll/max(cpus, 1)), largestRing), usualRing)
}

// spareRingSize is for the CPUs that a program is not bound to. Every rank of a node has them, and seldom uses them.
func spareRingSize(cpus int) int {
	const forAll, least = 4 << 20, 128 << 10
	return max(powerOfTwoWithin(forAll/max(cpus, 1)), least)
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
