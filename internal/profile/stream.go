package profile

import "time"

// A Time is a moment on one input's [Clock], in nanoseconds.
type Time int64

// NoTime is the time of a sample that has none, such as a sum.
const NoTime Time = 0

// NoEvent is the event of a point in a trace, which says where a thread was and costs nothing.
const NoEvent EventID = -1

// A Clock says what the times of one input mean. The zero value is that of an input without times.
type Clock struct {
	// Start is when the run began, as far as the input shows. End is the time of the
	// last sample; a reader that makes one pass knows it only when it has finished.
	Start, End Time
	// Epoch is the date at time 0, or the zero Time if the input does not say.
	Epoch time.Time
	// Host names the machine, or is "". Inputs of one host and one boot share their clock.
	Host string
}

// A RawSample is one sample as its reader found it, before any summing.
// Its indexes are those of the reader's [Builder].
type RawSample struct {
	Sample
	Time      Time
	CPU       int32      // or Unknown
	InputNode uint32     // the input's own number for the stack, by which its trace refers to it, or 0
	Registers *Registers // nil unless Options.Registers asks for them and the input has them
}

// A Consumer takes the samples of one input. Those with a time come in order of time.
type Consumer interface {
	// Consume may change the sample, and must copy what it keeps. A sample that
	// counts for several events comes once for each.
	Consume(*RawSample)
	// Finish follows the last sample. Until then the kernel's frames have no names.
	Finish() error
}

// A Stage makes a consumer for one input. That hands each sample on to next, now
// or later, changed or not, or drops it; and when it is finished it finishes next.
// It may read and add to the tables of in. Inputs are read concurrently.
type Stage func(in *Builder, next Consumer) Consumer

// summer is the last consumer, which fills Profile.Samples and Profile.Traces.
type summer struct{ *Builder }

func (s summer) Finish() error {
	s.EndTrace()
	return nil
}

func (s summer) Consume(raw *RawSample) {
	if s.snapshot(raw); raw.Event == NoEvent {
		return
	}
	if i := s.add(raw.Sample); raw.Time != NoTime && s.tracer.spool != nil {
		s.tracer.add(raw.Context, Tick{raw.Time, i, raw.Count, raw.Value})
	}
}

// NewStream starts the profile of a reader, whose samples pass through the stages
// in their order and are then summed by stack. The reader ends with [Builder.Finish].
func NewStream(path string, format Format, o Options) *Builder {
	b, stages := NewBuilder(path, format), o.Stages
	b.tracer.spool = o.Times
	for i := len(stages) - 1; i >= 0; i-- {
		b.consumer = stages[i](b, b.consumer)
	}
	b.staged = len(stages) > 0
	return b
}

// Clock returns the input's clock, which is set before the first sample with a time.
func (b *Builder) Clock() Clock { return b.clock }

// SetClock describes the times of the samples that follow. None of them may be
// more than maxDelay older than one that was emitted before it.
func (b *Builder) SetClock(c Clock, maxDelay Time) {
	b.clock = c
	if b.staged && maxDelay > 0 { // sums do not depend on the order
		b.consumer = &sorter{next: b.consumer, maxDelay: maxDelay}
	}
}

// Emit hands a sample to the consumers. The cost of an empty stack is kept, as having no mapping.
func (b *Builder) Emit(raw *RawSample) {
	raw.Node = b.nonEmpty(raw.Node)
	b.clock.End = max(b.clock.End, raw.Time)
	b.consumer.Consume(raw)
}

// EmitSum emits a cost of which only the thread and the stack are known.
func (b *Builder) EmitSum(s Sample) {
	b.sum = RawSample{Sample: s, CPU: Unknown}
	b.Emit(&b.sum)
}

// Finish finishes the consumers, and returns the profile.
func (b *Builder) Finish() (*Profile, error) { return &b.profile, b.consumer.Finish() }
