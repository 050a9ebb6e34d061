package profile

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
)

// Verbatim holds HPCToolkit's measurements as hpcrun wrote them, for a database
// that must have them so. It takes the place of a Profile's Contexts, Samples and
// Traces. Costs and traces are in a spool, so that memory follows the stacks alone.
type Verbatim struct {
	Metrics []hpcrun.Metric // one for each name, in the order of first mention
	Kinds   []hpcrun.KindName
	Threads []Thread
	Spool   *spool.Spool
}

// A Thread is one .hpcrun file, and its trace.
type Thread struct {
	Identifiers  []hpcrun.Identifier
	TracesCalls  bool // see hpcrun.TraceHeader.Calls
	Costs, Trace spool.Piece
}

// A TracePoint says in which stack a thread was from some time on.
type TracePoint struct {
	Time int64 // nanoseconds since 1970
	Node NodeID
}

// Describe adds the metrics and the kinds of identifier that are new.
func (v *Verbatim) Describe(metrics []hpcrun.Metric, kinds []hpcrun.KindName) {
	for i, metric := range metrics {
		if i < len(v.Metrics) && v.Metrics[i].Name == metric.Name { // as in nearly all files
			continue
		}
		if !slices.ContainsFunc(v.Metrics, func(known hpcrun.Metric) bool { return known.Name == metric.Name }) {
			v.Metrics = append(v.Metrics, metric)
		}
	}
	for _, kind := range kinds {
		if !slices.ContainsFunc(v.Kinds, func(known hpcrun.KindName) bool { return known.Kind == kind.Kind }) {
			v.Kinds = append(v.Kinds, kind)
		}
	}
}

// Parts hold costs and traces as they are packed here, so these layouts are fixed. All is little-endian.
const (
	packedCostSize  = 16 // node, event, value
	PackedPointSize = 12 // time, node
)

// PackCosts appends the stacks, events and values of a thread's samples to data.
func PackCosts(data []byte, costs []Sample) []byte {
	data = slices.Grow(data, len(costs)*packedCostSize)
	for _, c := range costs {
		data = binary.LittleEndian.AppendUint64(data, uint64(c.Node)|uint64(c.Event)<<32)
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(c.Value))
	}
	return data
}

// UnpackCosts appends what PackCosts was given to a list.
func UnpackCosts(costs []Sample, data []byte) []Sample {
	for ; len(data) >= packedCostSize; data = data[packedCostSize:] {
		key := binary.LittleEndian.Uint64(data)
		costs = append(costs, Sample{Node: NodeID(key), Event: EventID(key >> 32), Value: math.Float64frombits(binary.LittleEndian.Uint64(data[8:]))})
	}
	return costs
}

// PackTrace appends the points of a trace to data.
func PackTrace(data []byte, points []TracePoint) []byte {
	data = slices.Grow(data, len(points)*PackedPointSize)
	for _, p := range points {
		data = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(data, uint64(p.Time)), uint32(p.Node))
	}
	return data
}

// UnpackTrace appends what PackTrace was given to a list.
func UnpackTrace(points []TracePoint, data []byte) []TracePoint {
	for ; len(data) >= PackedPointSize; data = data[PackedPointSize:] {
		points = append(points, TracePoint{int64(binary.LittleEndian.Uint64(data)), NodeID(binary.LittleEndian.Uint32(data[8:]))})
	}
	return points
}

// A ThreadBuffer moves one thread after another in and out of a spool. The zero value is ready.
type ThreadBuffer struct {
	Costs []Sample
	Trace []TracePoint
	data  []byte
}

// LoadCosts fills Costs.
func (b *ThreadBuffer) LoadCosts(t *Thread) (err error) {
	b.data, err = t.Costs.Read(b.data)
	b.Costs = UnpackCosts(b.Costs[:0], b.data)
	return err
}

// LoadTrace fills Trace.
func (b *ThreadBuffer) LoadTrace(t *Thread) (err error) {
	b.data, err = t.Trace.Read(b.data)
	b.Trace = UnpackTrace(b.Trace[:0], b.data)
	return err
}

// StoreCosts makes Costs the thread's.
func (b *ThreadBuffer) StoreCosts(t *Thread, to *spool.Spool) {
	b.data = PackCosts(b.data[:0], b.Costs)
	t.Costs = to.Add(b.data)
}

// StoreTrace makes Trace the thread's.
func (b *ThreadBuffer) StoreTrace(t *Thread, to *spool.Spool) {
	b.data = PackTrace(b.data[:0], b.Trace)
	t.Trace = to.Add(b.data)
}
