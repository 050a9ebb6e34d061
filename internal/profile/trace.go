package profile

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/loopscope/loopscope/internal/base/spool"
)

// A Tick is the part of one of a profile's Samples that was measured at one time.
type Tick struct {
	Time   Time
	Sample int32 // an index into Profile.Samples
	Count  int64
	Value  float64
}

// A Trace holds the ticks of one recording, or of one thread that hpcrun
// measured. They are in a spool, so that memory does not grow with their number.
// The ticks of a Sample add up to it, unless it has none.
type Trace struct {
	Clock       Clock
	Context     ContextID // one of its threads; they all have one rank
	FirstSample int32     // what its blocks call sample 0
	Blocks      []Block
}

// A Block is some ticks of a Trace, in any order.
//
// Each is a signed varint of the time since the tick before, and a varint of
// twice its sample's index, plus one if a count and a value follow. Otherwise
// those are the same as before. The value is a varint of its bytes, reversed.
// Parts hold blocks as they are, so this layout is fixed.
type Block struct {
	Earliest Time
	Data     spool.Piece
}

// blockTicks is small because a replay holds a block of each thread.
const blockTicks = 1024

// A tracer packs ticks into blocks.
type tracer struct {
	spool    *spool.Spool // nil if no times are kept
	blocks   []Block
	context  ContextID
	data     []byte
	count    int
	earliest Time
	last     Tick
}

func (t *tracer) add(context ContextID, tick Tick) {
	if t.count == 0 || tick.Time < t.earliest {
		t.earliest = tick.Time
	}
	t.data = binary.AppendVarint(t.data, int64(tick.Time-t.last.Time))
	if tick.Count == t.last.Count && tick.Value == t.last.Value {
		t.data = binary.AppendUvarint(t.data, 2*uint64(tick.Sample))
	} else {
		t.data = binary.AppendUvarint(t.data, 2*uint64(tick.Sample)+1)
		t.data = binary.AppendVarint(t.data, tick.Count)
		t.data = binary.AppendUvarint(t.data, bits.ReverseBytes64(math.Float64bits(tick.Value)))
	}
	t.context, t.last = context, tick
	if t.count++; t.count == blockTicks {
		t.flush()
	}
}

func (t *tracer) flush() {
	if t.count > 0 {
		t.blocks = append(t.blocks, Block{t.earliest, t.spool.Add(t.data)})
		t.data, t.count, t.last = t.data[:0], 0, Tick{}
	}
}

// DecodeBlock appends the ticks in a block's data to a list.
func DecodeBlock(ticks []Tick, data []byte) ([]Tick, error) {
	damaged := false
	next := func() uint64 {
		value, size := binary.Uvarint(data)
		damaged, data = damaged || size <= 0, data[max(size, 0):]
		return value
	}
	signed := func(zigzag uint64) int64 { return int64(zigzag>>1) ^ -int64(zigzag&1) }
	var tick Tick
	for len(data) > 0 {
		tick.Time += Time(signed(next()))
		sample := next()
		if tick.Sample = int32(sample >> 1); sample&1 != 0 {
			tick.Count = signed(next())
			tick.Value = math.Float64frombits(bits.ReverseBytes64(next()))
		}
		if damaged || sample>>1 > math.MaxInt32 {
			return nil, errors.New("a block of times is damaged")
		}
		ticks = append(ticks, tick)
	}
	return ticks, nil
}

// AddTick gives a time to a part of a cost that was emitted as a sum.
func (b *Builder) AddTick(time Time, part Sample) {
	if i, known := b.findSample(part); known && b.tracer.spool != nil {
		b.clock.End = max(b.clock.End, time)
		b.tracer.add(part.Context, Tick{time, i, part.Count, part.Value})
	}
}

// EndTrace makes a Trace of the ticks so far, with the current clock. Finish does so for the rest.
func (b *Builder) EndTrace() {
	if b.tracer.flush(); len(b.tracer.blocks) > 0 {
		b.profile.Traces = append(b.profile.Traces, Trace{Clock: b.clock, Context: b.tracer.context, Blocks: b.tracer.blocks})
		b.tracer.blocks = nil
	}
}
