//go:build linux && (amd64 || arm64)

package record

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
	"github.com/loopscope/loopscope/internal/profile/callers"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

const (
	flushInterval = uint64(500 * time.Millisecond)
	flushSize     = perfdata.MaxBatch / 2 // which leaves room for any record
	// cutMarker ends the chain of a stack that could not be unwound to its start. Nothing is mapped there.
	cutMarker   = 1
	goldenRatio = 0x9e3779b97f4a7c15 // its fraction, in 64 bits
)

// A mapping is where a file is in an address space.
type mapping struct {
	*mappedFile
	bias uint64 // run-time address less file offset
}

// A recording turns what an engine sees into records. It keeps only the present state of the processes.
type recording struct {
	say       func(string)
	attrs     []*perfdata.Attr // by event
	processor profile.Processor
	writer    *writer
	batch     perfdata.Buffer
	flushed   uint64

	files   *files
	spaces  addrspace.Processes[mapping]
	threads map[int32]int // how many each process has besides its first
	mapped  uint32        // counts the mappings

	walker *callers.Walker
	steps  [1 << 13]knownStep
	chain  []uint64

	frequency              uint64
	samples, withRegisters int
	first, last            uint64
	lost, throttled        uint64
}

func newRecording(file *os.File, o Options) (r *recording, err error) {
	r = &recording{
		say: o.Say, files: newFiles(file.Name(), o.Say), threads: map[int32]int{},
		walker: callers.NewWalker(callers.ProcessorNamed(archName)), flushed: now(), frequency: uint64(o.Frequency),
	}
	r.walker.VectorLength = vectorLength()
	var header perfdata.Buffer
	header.Start()
	r.processor.Description = describeMachine(&header, o)
	if o.Roofs {
		if r.processor.Bandwidths, err = measureBandwidths(); err != nil {
			return nil, fmt.Errorf("--roofs: %w", err)
		}
	}
	describeClock(&header, &r.processor)
	for i, e := range o.Events {
		a := attrOf(e, o.Frequency)
		r.attrs = append(r.attrs, &perfdata.Attr{
			Index: i, Name: e.String(), Kind: a.Type, Config: a.Config, Period: a.Sample,
			SampleType: perfdata.UnwoundFields, Flags: a.Bits, UserRegs: keptRegisters,
		})
		header.Event(r.attrs[i], unix.CLOCK_MONOTONIC)
	}
	if slices.ContainsFunc(o.Events, func(e Event) bool { return e.kernel && !e.plain }) {
		describeKernel(&r.batch)
	}
	r.writer, err = newWriter(file, header)
	return r, err
}

// change takes a fork, an exit, a new name or a mapping.
func (r *recording) change(c *perfdata.Change) {
	switch {
	case c.StartsProcess():
		r.spaces.Forget(c.PID)
		r.spaces.Fork(0, c.PID, c.ParentPID)
		r.threads[c.PID] = 0
	case c.Kind == perfdata.RecordFork:
		r.threads[c.PID]++
	case c.Kind == perfdata.RecordExit:
		if r.threads[c.PID]--; r.threads[c.PID] < 0 {
			delete(r.threads, c.PID)
			r.spaces.Forget(c.PID)
		}
	case c.IsExec():
		r.spaces.Forget(c.PID)
		r.threads[c.PID] = 0
	case c.Kind == perfdata.RecordMmap2:
		r.addMapping(c)
	}
	r.batch.Change(c)
	r.flushIfFull()
}

func (r *recording) addMapping(c *perfdata.Change) {
	const between = 1024
	space := r.spaces.Latest(c.PID)
	space.Map(0, c.Start, c.End, mapping{r.files.identify(c), c.Start - c.Offset})
	if r.mapped++; r.mapped%between == 0 {
		space.ForgetPast()
	}
}

// A knownStep is an entry of the cache of addresses.
type knownStep struct {
	addr          uint64
	image, mapped uint32
	step          *callers.Step // nil if nothing is mapped there
}

// stepAt returns the step from an address, which for a caller is the byte before its return address.
func (r *recording) stepAt(in *addrspace.Image[mapping], addr uint64) *callers.Step {
	known := &r.steps[(addr+uint64(in.Serial)<<32)*goldenRatio>>40%uint64(len(r.steps))]
	if known.addr != addr || known.image != in.Serial || known.mapped != r.mapped {
		*known = knownStep{addr: addr, image: in.Serial, mapped: r.mapped}
		if m, _, found := in.Find(math.MaxUint64, addr); found {
			known.step = r.files.stepAt(m.mappedFile, in.PID, addr-m.bias, r.walker.Processor)
		}
	}
	return known.step
}

// keepsRegisters chooses the samples that keep their registers and stack slots, which make a sample eight
// times as large. They come in runs, since rates are read from one sample to the next. At the default
// frequency they are all samples at first, and ever fewer once a long run has given plenty.
func (r *recording) keepsRegisters(at uint64) bool {
	const samplesInRun, plenty, leastShare = 32, 1 << 14, 1.0 / 32
	share := DefaultFrequency / float64(r.frequency) * max(1/float64(1+r.withRegisters/plenty), leastShare)
	run := at / (samplesInRun * uint64(time.Second) / r.frequency)
	return float64(run*goldenRatio) <= share*math.MaxUint64 // spreads the runs evenly, in step with nothing
}

// unwind finds a sample's chain, for add. It reports whether that reaches the thread's start.
func (r *recording) unwind(s *perfdata.Sample, keepRegisters bool) (whole bool) {
	in := r.spaces.Latest(s.PID)
	r.walker.KeepRegisters = keepRegisters
	pc, ok := r.walker.Start(s)
	if r.chain = r.chain[:0]; s.Regs.Len() == 0 { // the thread is ending, or is not a 64-bit one
		return true
	}
	r.chain = append(r.chain, perfdata.MarkerUser, pc)
	first := r.stepAt(in, pc)
	whole = ok && r.walker.Walk(first, func(pc uint64, interrupted bool) *callers.Step {
		if interrupted { // readers take every entry for a return address
			pc++
		}
		step := r.stepAt(in, pc-1)
		if step != nil {
			r.chain = append(r.chain, pc)
		}
		return step
	})
	if !whole {
		r.chain = append(r.chain, cutMarker)
	}
	return whole
}

// add writes the sample that was just unwound.
func (r *recording) add(s *perfdata.Sample, event int) {
	var frames *profile.Registers
	if s.Attr = r.attrs[event]; s.Regs.Len() > 0 && r.walker.KeepRegisters {
		frames = r.walker.Registers()
		r.withRegisters++
	} else {
		s.ABI, s.Regs = 0, nil
	}
	r.batch.Sample(s, r.chain, frames)
	r.samples, r.first, r.last = r.samples+1, cmp.Or(r.first, s.Time), s.Time
	r.flushIfFull()
}

// addUncounted unwinds and writes a sample that is taken only for its registers.
func (r *recording) addUncounted(s *perfdata.Sample) {
	if r.unwind(s, true); s.Regs.Len() > 0 {
		s.Attr, s.Period = r.attrs[0], 0
		r.batch.Uncounted(s, r.chain, r.walker.Registers())
		r.flushIfFull()
	}
}

// firstEvent is the identifier that stands in records which are of no one event.
const firstEvent = 1

// noteLost passes on the kernel's word that it had no room for some records.
func (r *recording) noteLost(count, time uint64) {
	r.lost += count
	r.batch.Stamped(perfdata.RecordLost, 0, 0, 0, time, func() { r.batch.U64(firstEvent, count) })
	r.flushIfFull()
}

// noteThrottled passes on the kernel's word that it paused an event.
func (r *recording) noteThrottled(time uint64) {
	r.throttled++
	r.batch.Stamped(perfdata.RecordThrottle, 0, 0, 0, time, func() { r.batch.U64(time, firstEvent, firstEvent) })
	r.flushIfFull()
}

func (r *recording) flushIfFull() {
	if len(r.batch) >= flushSize {
		r.flush()
	}
}

// flushIfDue bounds what a killed job loses. An engine calls it at least once in each flushInterval.
func (r *recording) flushIfDue() {
	if now()-r.flushed >= flushInterval {
		r.flush()
	}
}

func (r *recording) flush() {
	if r.flushed = now(); len(r.batch) > 0 {
		r.batch = r.writer.exchange(r.batch)
	}
}

func (r *recording) finish() {
	r.flush()
	var end perfdata.Buffer
	describeClock(&end, &r.processor)
	end.Finished(r.first, r.last)
	if err := r.writer.close(end); err != nil {
		r.say(err.Error())
	}
	r.files.finish()
}
