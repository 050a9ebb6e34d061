package prof

import (
	"fmt"
	"math"
	"slices"

	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// kindNames are those of every dictionary that hpcrun writes.
var kindNames = [...]string{hpcrun.Summary: "SUMMARY", hpcrun.Host: "NODE", hpcrun.Rank: "RANK", hpcrun.Thread: "THREAD",
	hpcrun.GPUDevice: "GPUDEVICE", hpcrun.GPUContext: "GPUCONTEXT", hpcrun.GPUStream: "GPUSTREAM", hpcrun.Core: "CORE"}

// measured leads from the threads that hpcrun wrote to the database.
type measured struct {
	threads []profile.Thread
	places  []place       // by profile.NodeID
	metrics []eventMetric // by profile.EventID
}

type eventMetric struct {
	id          database.MetricID
	ofProcedure bool
}

// addMeasured adds the metrics and threads of HPCToolkit's measurements.
func (t *tree) addMeasured(say func(string)) func() database.ThreadReader {
	p := t.r.Origin.Profile
	m := &measured{threads: p.Verbatim.Threads, places: make([]place, len(p.Nodes)), metrics: t.addMeasuredMetrics(p, say)}
	for stack, node := range t.r.Origin.Nodes {
		m.places[stack] = t.places[node]
	}
	t.Measured = slices.Repeat([][]database.ContextID{{database.Global}}, len(t.Metrics))
	for _, s := range p.Samples {
		cost := m.cost(s)
		t.Measured[cost.Metric] = append(t.Measured[cost.Metric], cost.Context)
	}
	t.KindNames, t.ThreadsKeepInnerLoops = slices.Clone(kindNames[:]), true
	for _, kind := range p.Verbatim.Kinds {
		t.nameKind(kind.Kind, kind.Name)
	}
	numbers := numbering{}
	for _, thread := range m.threads {
		t.Threads, t.HasTraces = append(t.Threads, numbers.identify(thread.Identifiers)), t.HasTraces || thread.Trace.Len() > 0
	}
	return func() database.ThreadReader { return &measuredReader{measured: m} }
}

func (t *tree) nameKind(kind hpcrun.Kind, name string) {
	if kind < math.MaxUint8 {
		t.KindNames = append(t.KindNames, make([]string, max(0, int(kind)+1-len(t.KindNames)))...)
		t.KindNames[kind] = name
	}
}

func metricOf(m *hpcrun.Metric) database.Metric {
	return database.Metric{Name: m.Name, Description: m.Description, Hidden: m.Flags.Hidden(), Internal: m.Flags.Internal(),
		Inclusive: m.Flags.Inclusive(), Exclusive: m.Flags.Exclusive()}
}

func (t *tree) addMeasuredMetrics(p *profile.Profile, say func(string)) []eventMetric {
	byName := map[string]eventMetric{}
	events := p.EventNames()
	after := make([]int, len(p.Verbatim.Metrics))
	for i, metric := range p.Verbatim.Metrics {
		if after[i] = len(t.Metrics); slices.Contains(events, metric.Name) {
			byName[metric.Name] = eventMetric{database.MetricID(len(t.Metrics)), metric.Flags.OfProcedure()}
			t.Metrics = append(t.Metrics, metricOf(&metric))
		}
	}
	for i, metric := range p.Verbatim.Metrics {
		which := slices.IndexFunc(p.Formulas, func(f profile.Formula) bool { return f.Name == metric.Name })
		if which < 0 {
			continue
		}
		operands := p.Formulas[which].Operands
		expression, err := p.Formulas[which].Parse(events)
		if err != nil {
			say(fmt.Sprintf("%s: left out %s: %v", p.Path, metric.Name, err))
			continue
		}
		t.Formulas = append(t.Formulas, database.Formula{Metric: metricOf(&metric), After: after[i], Format: metric.Format, Percent: metric.Flags.Percent(),
			Spell: func(operand func(database.MetricID) string, apply func(string, ...string) string) string {
				return expression.Format(func(n int) string { return operand(byName[operands[n]].id) }, apply)
			}})
	}
	metrics := make([]eventMetric, len(events))
	for e, name := range events {
		metrics[e] = byName[name]
	}
	return metrics
}

func (m *measured) cost(s profile.Sample) database.Cost {
	at, metric := m.places[s.Node], m.metrics[s.Event]
	if metric.ofProcedure {
		return database.Cost{Context: at.frame, Metric: metric.id, Value: s.Value}
	}
	return database.Cost{Context: at.context, Metric: metric.id, Value: s.Value, Below: at.below}
}

// A numbering gives dense numbers to what hpcrun knows only physically, such as hosts.
// It has, for each place in which such things are counted, those seen so far.
type numbering map[string]map[uint64]uint32

func (n numbering) identify(ids []hpcrun.Identifier) []database.Identifier {
	identity := make([]database.Identifier, len(ids))
	for i, id := range ids {
		identity[i] = database.Identifier{Kind: uint8(id.Kind), IsPhysical: id.Numbering != hpcrun.OnlyLogical, Logical: uint32(id.Logical), Physical: id.Physical}
		switch id.Numbering {
		case hpcrun.CountedInRun:
			identity[i].Logical = n.number(string(rune(id.Kind)), id.Physical)
		case hpcrun.CountedInParent:
			identity[i].Logical = n.number(fmt.Sprint(identity[:i], id.Kind), id.Physical)
		}
	}
	return identity
}

func (n numbering) number(within string, physical uint64) uint32 {
	if n[within] == nil {
		n[within] = map[uint64]uint32{}
	}
	number, known := n[within][physical]
	if !known {
		number = uint32(len(n[within]))
		n[within][physical] = number
	}
	return number
}

type measuredReader struct {
	*measured
	buffer profile.ThreadBuffer
	costs  []database.Cost
	trace  []database.TracePoint
}

func (r *measuredReader) Costs(thread int) ([]database.Cost, error) {
	err := r.buffer.LoadCosts(&r.threads[thread])
	r.costs = r.costs[:0]
	for _, s := range r.buffer.Costs {
		r.costs = append(r.costs, r.cost(s))
	}
	return r.costs, err
}

func (r *measuredReader) Trace(thread int) ([]database.TracePoint, error) {
	err := r.buffer.LoadTrace(&r.threads[thread])
	r.trace = r.trace[:0]
	for _, point := range r.buffer.Trace {
		context := r.places[point.Node].context
		if r.threads[thread].TracesCalls {
			context = r.places[point.Node].frame
		}
		r.trace = append(r.trace, database.TracePoint{Time: point.Time, Context: context})
	}
	return r.trace, err
}
