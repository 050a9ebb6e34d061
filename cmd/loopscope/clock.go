package main

import (
	"fmt"
	"io"
	"runtime"
	"syscall"
	"time"
)

// A phaseClock reports what each phase of a run took, for --time.
type phaseClock struct {
	stderr io.Writer
	start  time.Time
	cpu    time.Duration
}

func newPhaseClock(stderr io.Writer) *phaseClock {
	cpu, _ := resourcesUsed()
	return &phaseClock{stderr, time.Now(), cpu}
}

func (c *phaseClock) end(phase string) {
	now := time.Now()
	cpu, peak := resourcesUsed()
	say(c.stderr, fmt.Sprintf("%-18s %7.3f s wall %7.3f s CPU %6d MiB peak", phase, now.Sub(c.start).Seconds(), (cpu-c.cpu).Seconds(), peak>>20))
	c.start, c.cpu = now, cpu
}

func resourcesUsed() (cpu time.Duration, peakBytes int64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	peakBytes = int64(usage.Maxrss)                    //nolint:unconvert // it has 32 bits on some systems
	if runtime.GOOS != "darwin" {
		peakBytes <<= 10
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), peakBytes
}
