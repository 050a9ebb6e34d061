package merge

import (
	"encoding/gob"
	"errors"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// These are pinned like the types in stored.go. Each thread's costs and then its
// trace follow in the gob stream, as a []byte, so that none need be held.
type (
	storedVerbatim struct {
		Metrics []storedMetric
		Kinds   []storedKind
		Threads []storedThread
	}
	storedMetric struct {
		Name, Description, Formula, Format string
		Flags                              [16]byte
	}
	storedKind struct {
		Kind uint16
		Name string
	}
	storedThread struct {
		Identifiers []storedIdentifier
		TracesCalls bool
	}
	storedIdentifier struct {
		Kind              uint16
		Numbering         uint8
		Physical, Logical uint64
	}
)

func storeVerbatim(v *profile.Verbatim) *storedVerbatim {
	if v == nil {
		return nil
	}
	return &storedVerbatim{
		Metrics: translate(v.Metrics, func(m hpcrun.Metric) storedMetric {
			return storedMetric{m.Name, m.Description, m.Formula, m.Format, m.Flags}
		}),
		Kinds: translate(v.Kinds, func(k hpcrun.KindName) storedKind { return storedKind{uint16(k.Kind), k.Name} }),
		Threads: translate(v.Threads, func(t profile.Thread) storedThread {
			return storedThread{translate(t.Identifiers, func(id hpcrun.Identifier) storedIdentifier {
				return storedIdentifier{uint16(id.Kind), id.Numbering, id.Physical, id.Logical}
			}), t.TracesCalls}
		}),
	}
}

func writeThreads(to *gob.Encoder, v *profile.Verbatim) (err error) {
	var data []byte
	for _, thread := range v.Threads {
		for _, piece := range []spool.Piece{thread.Costs, thread.Trace} {
			if data, err = piece.Read(data); err == nil {
				err = to.Encode(data)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// readVerbatim moves the threads into a spool of their own, which goes when they have been merged.
func readVerbatim(from *gob.Decoder, stored *storedVerbatim) (*profile.Verbatim, error) {
	v := &profile.Verbatim{
		Metrics: translate(stored.Metrics, func(m storedMetric) hpcrun.Metric {
			return hpcrun.Metric{Name: m.Name, Description: m.Description, Formula: m.Formula, Format: m.Format, Flags: m.Flags}
		}),
		Kinds: translate(stored.Kinds, func(k storedKind) hpcrun.KindName { return hpcrun.KindName{Kind: hpcrun.Kind(k.Kind), Name: k.Name} }),
		Spool: new(spool.Spool),
	}
	var data []byte
	for _, s := range stored.Threads {
		thread := profile.Thread{TracesCalls: s.TracesCalls, Identifiers: translate(s.Identifiers, func(id storedIdentifier) hpcrun.Identifier {
			return hpcrun.Identifier{Kind: hpcrun.Kind(id.Kind), Numbering: id.Numbering, Physical: id.Physical, Logical: id.Logical}
		})}
		for _, piece := range []*spool.Piece{&thread.Costs, &thread.Trace} {
			if err := from.Decode(&data); err != nil {
				return nil, err
			}
			*piece = v.Spool.Add(data)
		}
		v.Threads = append(v.Threads, thread)
	}
	return v, nil
}

// addVerbatim adds an input's threads, with the merged profile's numbers for their stacks and events.
func (m merger) addVerbatim(v *profile.Verbatim, events []profile.EventID, nodes []profile.NodeID) error {
	all := m.Profile()
	if all.Verbatim == nil {
		all.Verbatim = &profile.Verbatim{Spool: new(spool.Spool)}
	}
	all.Verbatim.Describe(v.Metrics, v.Kinds)
	var b profile.ThreadBuffer
	for _, thread := range v.Threads {
		if err := errors.Join(b.LoadCosts(&thread), b.LoadTrace(&thread)); err != nil {
			return err
		}
		for i, c := range b.Costs {
			if !within(int32(c.Node), len(nodes)) || !within(int32(c.Event), len(events)) {
				return errOutOfRange
			}
			b.Costs[i].Node, b.Costs[i].Event = nodes[c.Node], events[c.Event]
		}
		for i, point := range b.Trace {
			if !within(int32(point.Node), len(nodes)) {
				return errOutOfRange
			}
			b.Trace[i].Node = nodes[point.Node]
		}
		b.StoreCosts(&thread, all.Verbatim.Spool)
		b.StoreTrace(&thread, all.Verbatim.Spool)
		all.Verbatim.Threads = append(all.Verbatim.Threads, thread)
	}
	return nil
}
