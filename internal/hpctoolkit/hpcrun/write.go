package hpcrun

import (
	"encoding/binary"
	"math"
)

// Bytes encodes the profile as hpcrun does. Tests and benchmarks make their inputs with it.
func (p *Profile) Bytes() []byte {
	var (
		w     writer
		spans footer
	)
	for s := range sectionCount {
		w.align()
		spans[s].start = uint64(len(w))
		w.section(p, s)
		spans[s].end = uint64(len(w))
	}
	w.align()
	start := len(w)
	for _, s := range spans {
		w.u64(s.start)
		w.u64(s.end)
	}
	w.u64(uint64(start))
	return append(w, footerMagic...)
}

type writer []byte

func (w *writer) u16(v uint16) { *w = binary.BigEndian.AppendUint16(*w, v) }
func (w *writer) u32(v uint32) { *w = binary.BigEndian.AppendUint32(*w, v) }
func (w *writer) u64(v uint64) { *w = binary.BigEndian.AppendUint64(*w, v) }
func (w *writer) align()       { *w = append(*w, make([]byte, -len(*w)&(sectionAlign-1))...) }

func (w *writer) str(s string) {
	w.u32(uint32(len(s)))
	*w = append(*w, s...)
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

func (w *writer) section(p *Profile, s section) {
	switch s {
	case headerSection:
		*w = append(*w, prefix...)
		w.u32(uint32(len(p.Header)))
		for _, pair := range p.Header {
			w.str(pair.Name)
			w.str(pair.Value)
		}
	case loadMapSection:
		w.u32(uint32(len(p.Modules)))
		for _, m := range p.Modules {
			w.u16(uint16(m.ID))
			w.str(m.Name)
			w.u64(m.Flags)
		}
	case treeSection:
		w.tree(p.Nodes)
	case metricSection:
		w.metrics(p.Metrics)
	case dictionarySection:
		w.u16(uint16(len(p.Kinds)))
		for _, k := range p.Kinds {
			w.u16(uint16(k.Kind))
			w.str(k.Name)
		}
	case valueSection:
		w.identifiers(p.Identifiers)
		w.values(p.Values, p.Nodes)
	}
}

func (w *writer) tree(nodes []Node) {
	w.u64(uint64(len(nodes)))
	for _, n := range nodes {
		var parentID uint32
		if n.Parent != NoParent {
			parentID = nodes[n.Parent].ID
		}
		w.u32(n.ID)
		w.u32(parentID)
		w.u16(uint16(n.Module))
		w.u64(n.Addr)
		*w = append(*w, bit(n.Unwound))
	}
}

func (w *writer) metrics(metrics []Metric) {
	w.u32(uint32(len(metrics)))
	for _, m := range metrics {
		w.str(m.Name)
		w.str(m.Description)
		*w = append(*w, m.Flags[:]...)
		w.u64(m.Period)
		w.str(m.Formula)
		w.str(m.Format)
		w.u16(uint16(bit(m.ByFrequency)))
		w.u16(uint16(bit(m.Multiplexed)))
		w.u64(math.Float64bits(m.MeanThreshold))
		w.u64(m.Samples)
	}
}

func (w *writer) identifiers(ids []Identifier) {
	w.u16(uint16(len(ids)))
	for _, id := range ids {
		w.u16(uint16(id.Numbering)<<numberingShift | uint16(id.Kind))
		w.u64(id.Physical)
		w.u64(id.Logical)
	}
}

func (w *writer) values(values []Value, nodes []Node) {
	var firsts []int
	for i, v := range values {
		if i == 0 || v.Node != values[i-1].Node {
			firsts = append(firsts, i)
		}
	}
	w.u64(uint64(len(values)))
	w.u32(uint32(len(firsts)))
	for _, v := range values {
		w.u64(v.Bits)
		w.u16(v.Metric)
	}
	for _, first := range firsts {
		w.u32(nodes[values[first].Node].ID)
		w.u64(uint64(first))
	}
	w.u32(sentinelNode)
	w.u64(uint64(len(values)))
}
