// Package symbolize answers questions about single addresses: link-time ones of
// a binary, and run-time ones of a process, now or from a prepared directory.
//
// An address that cannot be placed is an answer with a reason, not an error.
// Answers do not depend on how addresses are batched, or on the number of jobs.
package symbolize

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
)

// A Kind says what a frame stands for.
type Kind string

// The kinds of frame.
const (
	Procedure Kind = "procedure"
	Inlined   Kind = "inlined"
	Loop      Kind = "loop"
	Variable  Kind = "variable"
	Padding   Kind = "padding" // between procedures, with a line but no name
)

// An Address is written in JSON as a hexadecimal string, since many readers round large numbers.
type Address uint64

func (a Address) String() string { return text.Hex(uint64(a)) }

// MarshalText implements encoding.TextMarshaler.
func (a Address) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// A Frame is a function with the place in it, or a loop with the place of its statement.
type Frame struct {
	Kind          Kind     `json:"kind"`
	Name          string   `json:"name,omitempty"`
	LinkName      string   `json:"link_name,omitempty"`
	File          string   `json:"file,omitempty"`
	Line          int32    `json:"line,omitempty"`
	Column        uint16   `json:"column,omitempty"`
	Discriminator uint32   `json:"discriminator,omitempty"`
	Start         *Address `json:"start,omitempty"` // a procedure's entry, a loop's header
	Irreducible   bool     `json:"irreducible,omitempty"`
}

// fewAddresses is the size of batch below which someone is taken to ask again
// soon, so that what was read is kept. A larger one reads each unit and drops it.
const fewAddresses = 64

// A Resolver finds the frames of a binary's addresses. It serves one goroutine.
type Resolver struct {
	Binary *banal.Binary
	Loops  bool
	Jobs   int

	analyzed map[banal.Proc]*inline.Proc
}

// A Stack is what encloses one address. The zero value is that of an address that no procedure owns.
type Stack struct {
	chain []banal.Frame
	loops []placedLoop // outermost first
	entry uint64
}

type placedLoop struct {
	Frame
	in int // the index in the chain of the function that it is written in
}

// Resolve returns the stack of each address.
func (r *Resolver) Resolve(ctx context.Context, addrs []uint64) ([]Stack, error) {
	chains, err := r.chains(ctx, addrs)
	if err != nil {
		return nil, err
	}
	stacks := make([]Stack, len(addrs))
	for i, chain := range chains {
		stacks[i].chain = chain
	}
	if r.Loops {
		err = r.addLoops(ctx, addrs, stacks)
	}
	return stacks, err
}

func (r *Resolver) chains(ctx context.Context, addrs []uint64) (chains [][]banal.Frame, err error) {
	if len(addrs) >= fewAddresses {
		return r.Binary.LookupAll(ctx, r.Jobs, addrs)
	}
	chains = make([][]banal.Frame, len(addrs))
	for i, addr := range addrs {
		if chains[i], err = r.Binary.Lookup(addr); err != nil {
			return nil, err
		}
	}
	return chains, nil
}

func (r *Resolver) addLoops(ctx context.Context, addrs []uint64, stacks []Stack) error {
	var procs []banal.Proc
	queries := map[uint64][]int{} // by entry
	for i, addr := range addrs {
		if p, ok := r.Binary.ProcAt(addr); ok {
			procs, queries[p.Entry()] = append(procs, p), append(queries[p.Entry()], i)
		}
	}
	answer := func(proc *inline.Proc) error {
		for _, i := range queries[proc.Entry] {
			stacks[i].entry, stacks[i].loops = proc.Entry, loopsAround(proc, addrs[i], stacks[i].chain)
		}
		return nil
	}
	if len(addrs) >= fewAddresses {
		return r.Binary.Plan(procs).Run(ctx, r.Jobs, answer)
	}
	for _, p := range procs {
		proc, err := r.analyze(p)
		if err != nil {
			return err
		}
		_ = answer(proc) // it cannot fail
	}
	return nil
}

func (r *Resolver) analyze(p banal.Proc) (proc *inline.Proc, err error) {
	if proc = r.analyzed[p]; proc == nil {
		if r.analyzed == nil {
			r.analyzed = map[banal.Proc]*inline.Proc{}
		}
		proc, err = r.Binary.Analyze(p)
		r.analyzed[p] = proc
	}
	return proc, err
}

// loopsAround lists the loops that hold addr. The compiler may have moved the
// instruction into a loop from another inlined call; such a loop is put in the
// innermost function that both share.
func loopsAround(proc *inline.Proc, addr uint64, chain []banal.Frame) (loops []placedLoop) {
	stmt, _ := proc.Tree.Find(addr)
	shared, parted := 0, false
	for _, node := range proc.Tree.Path(stmt.Node) {
		if loop, ok := proc.Tree.Loop(node); ok {
			loops = append(loops, placedLoop{loopFrame(proc.Strings.Get(loop.File), loop), shared})
			continue
		}
		call, _ := proc.Tree.Call(node)
		parted = parted || shared+1 >= len(chain) || chain[shared].Line != call.Line ||
			chain[shared+1].LinkName != proc.Strings.Get(call.Callee)
		if !parted {
			shared++
		}
	}
	return loops
}

func loopFrame(file string, loop inline.Loop) Frame {
	name := fmt.Sprintf("loop at %#x", loop.Header)
	if file != "" && loop.Line > 0 {
		name = fmt.Sprintf("loop at %s:%d", path.Base(file), loop.Line)
	}
	return Frame{Kind: Loop, Name: name, File: file, Line: loop.Line, Start: new(Address(loop.Header)), Irreducible: loop.Irreducible}
}

// AppendFrames appends the frames, innermost first. A loop comes before the
// function that it is written in; the functions are always the exact inline chain.
func (s Stack) AppendFrames(frames []Frame) []Frame {
	loops := s.loops
	for i, f := range slices.Backward(s.chain) {
		for ; len(loops) > 0 && loops[len(loops)-1].in == i; loops = loops[:len(loops)-1] {
			frames = append(frames, loops[len(loops)-1].Frame)
		}
		frame := Frame{Kind: Inlined, Name: f.Name, LinkName: f.LinkName, File: f.File, Line: f.Line, Column: f.Column, Discriminator: f.Discriminator}
		if f.Name == "" {
			frame.Kind = Padding
		} else if i == 0 {
			frame.Kind = Procedure
			if s.entry != 0 {
				frame.Start = new(Address(s.entry))
			}
		}
		frames = append(frames, frame)
	}
	return frames
}

// IsEmpty reports whether nothing is known of the address.
func (s Stack) IsEmpty() bool { return len(s.chain) == 0 }
