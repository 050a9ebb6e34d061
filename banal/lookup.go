package banal

import (
	"context"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/debuginfo"
	"github.com/loopscope/loopscope/internal/objfile"
	"github.com/loopscope/loopscope/internal/parallel"
)

// A Frame is one function of an address's inline chain, with the place in it:
// the call of the next frame, or for the last frame the address's own line.
type Frame struct {
	Name     string // readable
	LinkName string // empty for a procedure with no symbol; the readable name for an inlined function with none
	File     string // empty if unknown
	Line     int32  // 0 if unknown

	// Known for the last frame only.
	Column        uint16
	Discriminator uint32
}

// described is a procedure analysed as far as its chains.
type described struct {
	proc *inline.Proc
	unit *debuginfo.Unit
}

// Lookup returns the exact inline chain of addr, the procedure first. It is
// empty if no procedure owns addr. What it reads stays in memory for the next
// call; for many addresses, LookupAll is faster and smaller.
func (b *Binary) Lookup(addr uint64) ([]Frame, error) {
	p, ok := b.ProcAt(addr)
	if !ok {
		return nil, nil
	}
	found, err := b.cache.chains.get(p.id, func() (found described, err error) {
		err = b.analyzeCached(p, chainsOnly, func(a *analyzer) { found = described{a.result.Clone(), a.unit} })
		return found, err
	})
	if err != nil {
		return nil, err
	}
	return found.frames(addr), nil
}

// LookupAll is Lookup for each address, on up to jobs goroutines.
func (b *Binary) LookupAll(ctx context.Context, jobs int, addrs []uint64) ([][]Frame, error) {
	// The queries of a procedure form a list: 1 plus an index into addrs, or 0 at its end.
	first, next := make([]int, len(b.index.procs)), make([]int, len(addrs))
	var procs []Proc
	for i, addr := range addrs {
		if p, ok := b.ProcAt(addr); ok {
			next[i], first[p.id] = first[p.id], i+1
			procs = append(procs, p)
		}
	}
	plan, chains := b.Plan(procs), make([][]Frame, len(addrs))
	return chains, parallel.For(ctx, jobs, plan.Len(), func(batch int) error {
		return plan.runBatch(batch, chainsOnly, func(a *analyzer) error {
			for query := first[a.proc.id]; query != 0; query = next[query-1] {
				chains[query-1] = described{&a.result, a.unit}.frames(addrs[query-1])
			}
			return nil
		})
	})
}

func (d described) frames(addr uint64) []Frame {
	tree, table := &d.proc.Tree, d.proc.Strings
	stmt, _ := tree.Find(addr)
	frame := Frame{File: table.Get(stmt.File), Line: stmt.Line}
	if row, ok := d.unit.RowAt(addr); ok {
		frame.Column, frame.Discriminator = row.Column, row.Discriminator
		if row.Line == 0 {
			// The model keeps no file without a line. If the binary has shrunk, it stays unknown.
			_ = objfile.Guard(func() error { frame.File = table.Get(d.unit.File(row)); return nil })
		}
	}
	var frames []Frame
	for node := stmt.Node; node != inline.Root; node = tree.Parent(node) {
		call, _ := tree.Call(node)
		frame.Name, frame.LinkName = table.Get(call.Name), table.Get(call.Callee)
		frames = append(frames, frame)
		frame = Frame{File: table.Get(call.File), Line: call.Line}
	}
	frame.Name, frame.LinkName = d.proc.Name, d.proc.LinkName
	frames = append(frames, frame)
	slices.Reverse(frames)
	return frames
}
