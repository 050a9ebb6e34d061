// Package hpcruntest makes measurement directories for tests and benchmarks.
package hpcruntest

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
)

// Replicate writes count profiles into dst, as if the process measured in src
// had run as many ranks. Rank r's costs are those of src times Weight(r).
// Modules are renamed as rename says.
func Replicate(dst, src string, count int, rename map[string]string) error {
	paths, err := hpcrun.Profiles(src)
	if err != nil {
		return err
	}
	threads := make([]*hpcrun.Profile, len(paths))
	for i, path := range paths {
		if threads[i], err = new(hpcrun.Reader).Read(path); err != nil {
			return err
		}
		for j, module := range threads[i].Modules {
			if name, ok := rename[module.Name]; ok {
				threads[i].Modules[j].Name = name
			}
		}
	}
	for i := range count {
		if err := Write(dst, asRank(*threads[i%len(threads)], i/len(threads))); err != nil {
			return err
		}
	}
	return nil
}

// Weight is 1 for rank 0, and between 1 and 2 for the others.
func Weight(rank int) float64 { return 1 + float64(rank*5%8)/8 }

func asRank(p hpcrun.Profile, rank int) *hpcrun.Profile {
	p.Header = slices.Clone(p.Header)
	for i, pair := range p.Header {
		switch pair.Name {
		case hpcrun.MPIRank:
			p.Header[i].Value = strconv.Itoa(rank)
		case hpcrun.ProcessID:
			p.Header[i].Value = strconv.Itoa(p.Number(hpcrun.ProcessID) + rank)
		}
	}
	p.Identifiers = slices.DeleteFunc(slices.Clone(p.Identifiers), func(id hpcrun.Identifier) bool { return id.Kind == hpcrun.Rank })
	p.Identifiers = slices.Insert(p.Identifiers, min(1, len(p.Identifiers)),
		hpcrun.Identifier{Kind: hpcrun.Rank, Physical: uint64(rank), Logical: uint64(rank)})
	p.Values = slices.Clone(p.Values)
	for i, v := range p.Values {
		metric := &p.Metrics[v.Metric]
		scaled := metric.Stored(v.Bits) * Weight(rank)
		if p.Values[i].Bits = uint64(scaled); metric.Flags.IsFloat() {
			p.Values[i].Bits = math.Float64bits(scaled)
		}
	}
	return &p
}

// Write puts a profile into dir, under the name that hpcrun would give it.
func Write(dir string, p *hpcrun.Profile) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	name := fmt.Sprintf("%s-%06d-%03d-%08s-%d-0%s", p.Text(hpcrun.ProgramName), p.Number(hpcrun.MPIRank),
		p.Number(hpcrun.ThreadID), p.Text(hpcrun.HostID), p.Number(hpcrun.ProcessID), hpcrun.ProfileExt)
	return os.WriteFile(filepath.Join(dir, name), p.Bytes(), 0o666)
}

// A Builder makes the profile of one thread, with one metric, stack by stack.
type Builder struct{ hpcrun.Profile }

// A Frame is a place in a module, or with no module a placeholder's code.
type Frame struct {
	Module string
	Addr   uint64
	Flat   bool
}

// At returns a placeholder's frame.
func At(code hpcrun.Placeholder) Frame { return Frame{Addr: code.Addr()} }

// New starts a profile whose load map flags the modules for analysis.
func New(rank, thread int, metric string, modules ...string) *Builder {
	b := &Builder{hpcrun.Profile{
		Header: []hpcrun.Pair{
			{Name: hpcrun.ProgramName, Value: "app"},
			{Name: hpcrun.MPIRank, Value: strconv.Itoa(rank)},
			{Name: hpcrun.ThreadID, Value: strconv.Itoa(thread)},
			{Name: hpcrun.ProcessID, Value: strconv.Itoa(1000 + rank)},
		},
		Nodes:       []hpcrun.Node{{ID: 2, Parent: hpcrun.NoParent, Addr: hpcrun.Primary.Addr(), Unwound: true}},
		Metrics:     []hpcrun.Metric{{Name: metric, Flags: hpcrun.FloatFlags(), Period: 1}},
		Identifiers: []hpcrun.Identifier{{Kind: hpcrun.Thread, Physical: uint64(thread), Logical: uint64(thread)}},
	}}
	for _, name := range modules {
		b.module(name)
	}
	return b
}

func (b *Builder) module(name string) hpcrun.ModuleID {
	if name == "" {
		return hpcrun.NoModule
	}
	i := slices.IndexFunc(b.Modules, func(m hpcrun.Module) bool { return m.Name == name })
	if i < 0 {
		i = len(b.Modules)
		b.Modules = append(b.Modules, hpcrun.Module{ID: hpcrun.ModuleID(i + 1), Name: name, Flags: hpcrun.AnalyzeFlag})
	}
	return b.Modules[i].ID
}

// Add charges a cost to a stack, which is given from below the root inward.
func (b *Builder) Add(cost float64, stack ...Frame) *Builder {
	parent := int32(0)
	for _, f := range stack {
		id := uint32(2 * (len(b.Nodes) + 1))
		b.Nodes = append(b.Nodes, hpcrun.Node{ID: id, Parent: parent, Module: b.module(f.Module), Addr: f.Addr, Unwound: !f.Flat})
		parent = int32(len(b.Nodes) - 1)
	}
	b.Values = append(b.Values, hpcrun.Value{Node: parent, Bits: math.Float64bits(cost)})
	return b
}

// WriteIn puts the profile into a directory.
func (b *Builder) WriteIn(dir string) error { return Write(dir, &b.Profile) }
