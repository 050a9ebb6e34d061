package hpcrun

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// A wholeTrace is the records of one thread, in order of time.
type wholeTrace struct {
	hpcrun.TraceHeader
	records []hpcrun.TraceRecord
	err     error
}

func readWholeTrace(profilePath string) (t wholeTrace) {
	t.TraceHeader, t.err = hpcrun.ReadTrace(hpcrun.TracePath(profilePath), func(r hpcrun.TraceRecord) { t.records = append(t.records, r) })
	if errors.Is(t.err, fs.ErrNotExist) {
		t.err = nil
	}
	if t.DataCentric || t.err != nil { // as in hpcprof
		t.records = nil
	}
	// A GPU's runtime reports its operations late, and not always in order.
	if byTime := func(a, b hpcrun.TraceRecord) int { return cmp.Compare(a.Time, b.Time) }; !slices.IsSortedFunc(t.records, byTime) {
		slices.SortStableFunc(t.records, byTime)
	}
	return t
}

// addVerbatim is add for Options.Verbatim.
func (m *merger) addVerbatim(file *hpcrun.Profile, trace wholeTrace) {
	events := m.start(file)
	m.addTree(file)
	b := &m.buffer
	b.Costs, b.Trace = b.Costs[:0], b.Trace[:0]
	for _, v := range file.Values {
		if cost, counts := m.cost(file, v, events); counts {
			b.Costs = append(b.Costs, profile.Sample{Node: m.stacks[v.Node], Event: events[v.Metric], Value: cost})
		}
	}
	if trace.err != nil {
		m.traceFaults.Add(trace.err)
	}
	if len(trace.records) > 0 {
		stackOf := make(map[uint32]profile.NodeID, len(file.Nodes))
		for i, n := range file.Nodes {
			stackOf[n.ID] = m.stacks[i]
		}
		for _, r := range trace.records {
			if stack, known := stackOf[r.NodeID]; known {
				b.Trace = append(b.Trace, profile.TracePoint{Time: r.Time, Node: stack})
			}
		}
	}
	v, thread := m.builder.Profile().Verbatim, profile.Thread{Identifiers: file.Identifiers, TracesCalls: trace.Calls}
	b.StoreCosts(&thread, v.Spool)
	b.StoreTrace(&thread, v.Spool)
	v.Describe(file.Metrics, file.Kinds)
	v.Threads = append(v.Threads, thread)
}

// kernelTitle names a function of the kernel as hpcprof does.
func kernelTitle(name, module string) string {
	if module != "" {
		name += " [" + module + "]"
	}
	return name + " [vmlinux]"
}
