// Package record samples a running program, and writes a perf.data file with its call chains.
//
// An engine takes the samples, with perf events or with ptrace. Both hand their samples and
// their news of threads and mappings to one recording, in order of time. That unwinds each
// stack at once, so no stack dump is stored. Whatever goes wrong there ends the recording
// and not the program.
package record

import (
	"syscall"
	"time"
)

// An Engine is a way of taking samples.
type Engine string

// The engines.
const (
	Auto   Engine = "auto" // perf events, or ptrace where they are forbidden
	Perf   Engine = "perf"
	Ptrace Engine = "ptrace"
)

// DefaultFrequency is a prime, so that samples do not fall in step with the program's own timers.
const DefaultFrequency = 199

// Options say what to record, and how.
type Options struct {
	Command []string // to run, unless PID is set
	PID     int

	Dir   string // "" for the first default name that is free
	Force bool   // replace a recording in Dir
	Rank  Rank

	Engine          Engine
	Events          []Event
	Frequency       int
	Delay, Duration time.Duration // a Duration of 0 lasts to the end
	Roofs           bool          // measure the bandwidths of the caches and of memory first

	Say func(message string) // may be called concurrently
}

// A Result is what became of a recording and its program.
type Result struct {
	File    string             // "" if the disk was full from the start
	Status  syscall.WaitStatus // of the command
	Samples int
	// Lost and Throttled count the samples that the kernel had no room for, and the times that it paused sampling.
	Lost, Throttled uint64
	// InKernel is the share of the command's CPU time that was in the kernel, if this user may not sample that.
	InKernel float64
}

// A StartError says that the command could not be run.
type StartError struct{ Cause error }

func (e *StartError) Error() string { return e.Cause.Error() }
func (e *StartError) Unwrap() error { return e.Cause }
