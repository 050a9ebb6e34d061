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

// HasFacts reports whether Measure knows the binary's processor.
func HasFacts(b *banal.Binary) bool {
	reader, _ := newReader(b)
	return reader != nil && reader.Counts()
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

// Measure gives the loops their facts and roles, if their code can be read.
func (n *Nest) Measure() error {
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
