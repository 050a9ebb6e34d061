package prof

import (
	"math/bits"
	"time"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/profile"
)

// pointsPerPiece bounds what a tracer holds of each thread.
const pointsPerPiece = 256

// idleGaps is how many usual gaps between samples make a thread idle.
const idleGaps = 4

// A tracer sorts samples into the traces of their threads. In a trace a point lasts until the
// next, so where a thread has no sample for long, it adds a point that says that the thread was not running.
type tracer struct {
	start   int64
	threads []threadTrace
	spool   spool.Spool
	gaps    [65]gapClass // between the samples of a thread, by their number of bits
	points  []profile.TracePoint
	trace   []database.TracePoint
}

type threadTrace struct {
	pieces []spool.Piece
	rest   []byte
	last   int64 // 0 before the first sample
}

type gapClass struct{ count, sum int64 }

func newTracer(threads int, start int64) *tracer {
	return &tracer{start: max(start, 1), threads: make([]threadTrace, threads)}
}

// add takes each thread's samples in order of time.
func (t *tracer) add(thread int, sinceStart time.Duration, context database.ContextID) {
	trace, at := &t.threads[thread], t.start+int64(sinceStart)
	if gap := at - trace.last; trace.last != 0 && gap > 0 {
		class := &t.gaps[bits.Len64(uint64(gap))]
		class.count, class.sum = class.count+1, class.sum+gap
	}
	trace.last = max(at, trace.last)
	trace.rest = profile.PackTrace(trace.rest, []profile.TracePoint{{Time: trace.last, Node: profile.NodeID(context)}})
	if len(trace.rest) >= pointsPerPiece*profile.PackedPointSize {
		trace.pieces, trace.rest = append(trace.pieces, t.spool.Add(trace.rest)), trace.rest[:0]
	}
}

// usualGap is near the median of all threads' gaps, or 0 if there are none.
func (t *tracer) usualGap() int64 {
	var total, below int64
	for _, class := range t.gaps {
		total += class.count
	}
	for _, class := range t.gaps {
		if below += class.count; class.count > 0 && 2*below >= total {
			return class.sum / class.count
		}
	}
	return 0
}

// Trace serves one goroutine.
func (t *tracer) Trace(thread int) ([]database.TracePoint, error) {
	var data []byte
	points := t.points[:0]
	for _, piece := range t.threads[thread].pieces {
		var err error
		if data, err = piece.Read(data); err != nil {
			return nil, err
		}
		points = profile.UnpackTrace(points, data)
	}
	t.points, t.trace = profile.UnpackTrace(points, t.threads[thread].rest), t.trace[:0]
	gap := t.usualGap()
	for i, point := range t.points {
		t.trace = append(t.trace, database.TracePoint{Time: point.Time, Context: database.ContextID(point.Node)})
		if i+1 == len(t.points) || t.points[i+1].Time-point.Time > idleGaps*gap {
			t.trace = append(t.trace, database.TracePoint{Time: point.Time + gap})
		}
	}
	return t.trace, nil
}
