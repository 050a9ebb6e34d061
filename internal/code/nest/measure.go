package nest

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// A program is a binary as package facts reads it. It keeps its first error.
type program struct {
	binary *banal.Binary
	err    error
}

func (p *program) Code(r inline.Range) []byte {
	code, err := p.binary.Code(r)
	p.err = cmp.Or(p.err, err)
	return code
}

// Callee gives a stub the name of what it leads to.
func (p *program) Callee(inst isa.Inst) (name, linkName string) {
	if inst.Target == 0 && inst.Flow == isa.IndirectCall {
		return "", ""
	}
	if link := p.binary.CalleeName(inst.Target); link != "" || inst.Flow == isa.IndirectCall {
		return names.Readable(link), link
	}
	return fmt.Sprintf("%#x", inst.Target), ""
}

func newReader(b *banal.Binary) (*facts.Reader, *program) {
	p := &program{binary: b}
	if b == nil || !b.HasLoops() {
		return nil, p
	}
	return facts.NewReader(b.Decoder(), p), p
}

func gpuDecoder(b *banal.Binary) (decoder isa.GPUDecoder) {
	if b != nil {
		decoder, _ = b.Decoder().(isa.GPUDecoder)
	}
	return decoder
}

// HasFacts reports whether Measure knows the binary's processor.
func HasFacts(b *banal.Binary) bool {
	reader, _ := newReader(b)
	return reader != nil && reader.Counts() || gpuDecoder(b) != nil
}

// Listing gives the instructions of some code, or nil if it cannot be read.
func (n *Nest) Listing(ranges []inline.Range) []facts.Instruction {
	if reader, _ := newReader(n.Binary); reader != nil {
		return reader.List(ranges)
	}
	return nil
}

// Vector words the loop's vector width, or is "" if it has no facts.
func (l *Loop) Vector() string {
	if l.Facts == nil {
		return ""
	}
	return l.Facts.Vector.String()
}

// Counts is what the facts of a CPU's loop and of a GPU's have in common.
type Counts struct {
	Instructions int
	Summary      string
	Calls        []facts.Call
}

// Counts gives the loop's facts in words, if it has any.
func (l *Loop) Counts() (Counts, bool) {
	if f := l.Facts; f != nil {
		return Counts{f.Instructions, f.Summary(), f.Calls}, true
	} else if g := l.GPUFacts; g != nil {
		return Counts{g.Instructions, g.Summary(), g.Calls}, true
	}
	return Counts{}, false
}

// count gives the loops their facts, once, and reports whether their code can be read.
func (n *Nest) count() (counted bool, err error) {
	if len(n.all) == 0 || n.all[0].Facts != nil {
		return len(n.all) > 0, n.countErr
	}
	reader, program := newReader(n.Binary)
	if reader == nil || !reader.Counts() {
		return false, nil
	}
	proc, ok := n.Binary.ProcAt(n.Proc.Entry)
	if !ok {
		return false, nil
	}
	framePointer := sync.OnceValue(func() bool { return reader.KeepsFramePointer(fromEntry(proc)) })
	for i := range n.all {
		n.all[i].Facts = reader.Count(n.all[i].Ranges, framePointer)
	}
	n.countErr = program.err
	return true, n.countErr
}

func (n *Nest) countGPU(decoder isa.GPUDecoder) error {
	proc, ok := n.Binary.ProcAt(n.Proc.Entry)
	if !ok || len(n.all) == 0 {
		return nil
	}
	program := &program{binary: n.Binary}
	for _, code := range fromEntry(proc) {
		counter := facts.NewGPUCounter(decoder, program, code)
		for i := range n.all {
			n.all[i].GPUFacts = counter.Count(n.all[i].Ranges)
		}
	}
	return program.err
}

// Measure gives the loops their facts and roles, if their code can be read.
func (n *Nest) Measure() error {
	if decoder := gpuDecoder(n.Binary); decoder != nil {
		return n.countGPU(decoder)
	}
	counted, err := n.count()
	if !counted || err != nil {
		return err
	}
	for _, loop := range n.Loops {
		if len(loop.Versions) < 2 || loop.Versions[0] != loop {
			continue
		}
		assignRoles(loop.Versions, func(from *Loop) []*Loop {
			var graph *banal.Graph
			if graph, err = n.Graph(); err != nil || !from.Innermost {
				return nil
			}
			return n.versionsAfter(graph, from)
		})
	}
	return err
}

// fromEntry gives the range that a procedure starts in, from there on.
func fromEntry(proc banal.Proc) []inline.Range {
	ranges := proc.Ranges()
	if i := slices.IndexFunc(ranges, func(r inline.Range) bool { return r.Contains(proc.Entry()) }); i >= 0 {
		return []inline.Range{{Start: proc.Entry(), End: ranges[i].End}}
	}
	return nil
}
