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
	if !b.HasLoops() {
		return nil, p
	}
	return facts.NewReader(b.Machine(), b.Decoder(), p), p
}

// HasFacts reports whether Measure knows the binary's processor.
func HasFacts(b *banal.Binary) bool {
	reader, _ := newReader(b)
	return reader != nil && reader.Counts()
}

// Listing gives the instructions of some code, or nil if it cannot be read.
func Listing(b *banal.Binary, ranges []inline.Range) []facts.Instruction {
	if reader, _ := newReader(b); reader != nil {
		return reader.List(ranges)
	}
	return nil
}

// Measure gives the loops their facts and roles. The procedure must come from b.
func (n *Nest) Measure(b *banal.Binary) error {
	reader, program := newReader(b)
	proc, ok := b.ProcAt(n.Proc.Entry)
	if reader == nil || !reader.Counts() || !ok || len(n.Loops) == 0 {
		return nil
	}
	framePointer := sync.OnceValue(func() bool { return reader.KeepsFramePointer(fromEntry(proc)) })
	for _, loop := range n.Loops {
		loop.Facts = reader.Count(loop.Ranges, framePointer)
	}
	graph := sync.OnceValue(func() *banal.Graph {
		graph, err := b.Graph(proc)
		program.err = cmp.Or(program.err, err)
		return graph
	})
	for _, loop := range n.Loops {
		if len(loop.Versions) < 2 || loop.Versions[0] != loop {
			continue
		}
		assignRoles(loop.Versions, func(from *Loop) []*Loop {
			if !from.Innermost || graph() == nil {
				return nil
			}
			return n.versionsAfter(graph(), from)
		})
	}
	return program.err
}

// fromEntry gives the range that a procedure starts in, from there on.
func fromEntry(proc banal.Proc) []inline.Range {
	ranges := proc.Ranges()
	if i := slices.IndexFunc(ranges, func(r inline.Range) bool { return r.Contains(proc.Entry()) }); i >= 0 {
		return []inline.Range{{Start: proc.Entry(), End: ranges[i].End}}
	}
	return nil
}
