package banal

import (
	"cmp"
	"context"
	"debug/elf"
	"slices"
	"sort"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// A Frame is one function of an address's inline chain, with the place in it:
// the call of the next frame, or for the last frame the address's own line.
type Frame struct {
	Name     string // readable; empty for padding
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
// empty if no procedure owns addr, except that padding which the line table
// covers has one frame with no name. What it reads stays in memory for the next
// call; for many addresses, LookupAll is faster and smaller.
func (b *Binary) Lookup(addr uint64) ([]Frame, error) {
	p, ok := b.procAtOrBefore(addr)
	if !ok {
		return nil, nil
	}
	found, err := b.cache.chains.Get(p.id, func() (found described, err error) {
		err = b.analyzeCached(p, chainsOnly, func(a *analyzer) { found = described{a.result.Clone(), a.unit} })
		return found, err
	})
	if err != nil {
		return nil, err
	}
	return found.appendFrames(nil, p, addr), nil
}

// procAtOrBefore gives padding to the procedure that it follows, whose unit may have lines for it.
func (b *Binary) procAtOrBefore(addr uint64) (Proc, bool) {
	spans := b.index.spans
	i := sort.Search(len(spans), func(i int) bool { return spans[i].Start > addr }) - 1
	if i < 0 || addr >= spans[i].End && !b.file.IsCode(addr) {
		return Proc{}, false
	}
	return Proc{b, spans[i].proc}, true
}

// A lookupBatch answers many addresses, a unit at a time.
type lookupBatch struct {
	addrs       []uint64
	chains      [][]Frame
	first, next []int // the queries of a procedure form a list: 1 plus an index into addrs, or 0 at its end
	plan        *Plan
}

// A lookupScratch is one goroutine's.
type lookupScratch struct {
	analyzer
	bytes  []inline.Range
	frames []Frame // chains are cut from it
}

// LookupAll is Lookup for each address, on up to jobs goroutines.
func (b *Binary) LookupAll(ctx context.Context, jobs int, addrs []uint64) ([][]Frame, error) {
	l := lookupBatch{addrs: addrs, chains: make([][]Frame, len(addrs)), first: make([]int, len(b.index.procs)), next: make([]int, len(addrs))}
	// Each search misses the cache many times, so they too are shared out.
	const addrsAtOnce = 4096
	owners := make([]Proc, len(addrs))
	err := parallel.For(ctx, jobs, (len(addrs)+addrsAtOnce-1)/addrsAtOnce, func(piece int) error {
		for i := piece * addrsAtOnce; i < min(len(addrs), (piece+1)*addrsAtOnce); i++ {
			owners[i], _ = b.procAtOrBefore(addrs[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var procs []Proc
	for i, p := range owners {
		if p.binary != nil {
			if l.first[p.id] == 0 {
				procs = append(procs, p)
			}
			l.next[i], l.first[p.id] = l.first[p.id], i+1
		}
	}
	l.plan = b.Plan(procs)
	scratch := make([]lookupScratch, parallel.Workers(jobs, l.plan.Len()))
	err = parallel.ForWorker(ctx, jobs, l.plan.Len(), func(worker, i int) error {
		return b.wrap(l.answer(l.plan.batches[i], &scratch[worker]))
	})
	return l.chains, cmp.Or(err, b.file.CheckUnchanged(), b.finder.CheckUnchanged())
}

func (l *lookupBatch) answer(batch batch, s *lookupScratch) error {
	const framesAtOnce, usualChain = 4096, 64
	unit, err := l.plan.acquire(batch.unit)
	defer l.plan.release(batch.unit)
	if err != nil {
		return err
	}
	for _, p := range batch.procs {
		if err := s.describeBytes(p, unit, l.askedBytes(p, s)); err != nil {
			return err
		}
		for query := l.first[p.id]; query != 0; query = l.next[query-1] {
			if cap(s.frames) < usualChain {
				s.frames = make([]Frame, 0, framesAtOnce)
			}
			chain := described{&s.result, unit}.appendFrames(s.frames, p, l.addrs[query-1])
			if len(chain) > 0 {
				l.chains[query-1], s.frames = slices.Clip(chain), chain[len(chain):]
			}
		}
	}
	return nil
}

// askedBytes returns the procedure's bytes that were asked about, in order.
func (l *lookupBatch) askedBytes(p Proc, s *lookupScratch) []inline.Range {
	s.bytes = s.bytes[:0]
	for query := l.first[p.id]; query != 0; query = l.next[query-1] {
		if addr := l.addrs[query-1]; p.holds(addr) {
			s.bytes = append(s.bytes, inline.Range{Start: addr, End: addr + 1})
		}
	}
	slices.SortFunc(s.bytes, func(a, b inline.Range) int { return cmp.Compare(a.Start, b.Start) })
	return slices.Compact(s.bytes)
}

func (p Proc) holds(addr uint64) bool {
	ranges := p.Ranges()
	i := sort.Search(len(ranges), func(i int) bool { return ranges[i].End > addr })
	return i < len(ranges) && ranges[i].Contains(addr)
}

// describeBytes is analyze for some bytes only, which saves naming the inlined
// calls elsewhere. A procedure that is damaged or has no declaration goes the long way.
func (a *analyzer) describeBytes(p Proc, unit *debuginfo.Unit, bytes []inline.Range) error {
	a.Binary, a.proc, a.unit = p.binary, p, unit
	a.result = inline.Proc{Strings: &a.strings, Entry: p.Entry(), Tree: a.result.Tree}
	a.result.Tree.Reset()
	done := len(bytes) == 0
	unlessShrunk(func() { // analyze meets any damage again
		decl, _, err := a.reader.Declaration(unit, p.Entry())
		if !done && err == nil && decl.File != 0 && decl.Line != 0 && a.reader.Chains(unit, bytes, &a.result.Tree) == nil {
			a.result.File, a.result.Line = decl.File, decl.Line
			a.setName(&decl)
			done = true
		}
	})
	if done {
		return nil
	}
	return a.analyze(p, unit, chainsOnly)
}

// appendFrames appends the chain of addr, which is in p or pads it, to an empty slice.
func (d described) appendFrames(frames []Frame, p Proc, addr uint64) []Frame {
	tree, table := &d.proc.Tree, d.proc.Strings
	stmt, owned := tree.Find(addr)
	frame := Frame{File: table.Get(stmt.File), Line: stmt.Line}
	row, hasRow := d.unit.RowAt(addr)
	frame.Column, frame.Discriminator = row.Column, row.Discriminator
	if frame.File == "" {
		// The model keeps no file without a line.
		unlessShrunk(func() {
			if hasRow {
				frame.File, frame.Line = table.Get(d.unit.File(row)), row.Line
			} else if owned && stmt.Node == inline.Root {
				frame.File = p.fileBySymbol()
			}
		})
	}
	if !owned {
		if hasRow {
			return append(frames, frame)
		}
		return frames
	}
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

// fileBySymbol returns the source file that the symbol table names before a local symbol, or "".
func (p Proc) fileBySymbol() string {
	symbols := p.symbols()
	if len(symbols) == 0 || symbols[0].Scope == 0 {
		return ""
	}
	b, local := p.binary, symbols[0]
	name, _ := b.cache.symbolFiles.Get(local.Scope, func() (string, error) {
		for _, file := range append([]*objfile.File{b.file}, b.finder.Opened()...) {
			table := file.Symbols(elf.SHT_SYMTAB)
			if !strings.HasPrefix(table.Name(table.At(int(local.Index))), local.Name) {
				continue
			}
			for i := int(local.Index); i > 0; i-- {
				if sym := table.At(i); sym.Type == elf.STT_FILE {
					return strings.Clone(table.Name(sym)), nil
				}
			}
		}
		return "", nil
	})
	return name
}
