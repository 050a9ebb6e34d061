package banal

import (
	"fmt"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/gotable"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/cfg"
)

// MaxProcSize is the size in bytes past which a procedure gets neither lines nor loops.
const MaxProcSize = 1 << 30

// A depth is how far an analysis goes.
type depth uint8

const (
	chainsOnly depth = iota
	withLoops
)

// An analyzer is one goroutine's scratch space. It grows to fit the largest procedure, then is reused.
type analyzer struct {
	*Binary
	proc   Proc
	unit   *debuginfo.Unit
	result inline.Proc
	graph  *Graph // of result, if that has loops

	reader     debuginfo.Reader
	goReader   gotable.Reader
	builder    cfg.Builder
	placer     placer
	weaver     weaver
	demangler  names.Demangler
	nameBuffer []byte
	rows       []debuginfo.Row
}

// Analyze returns a procedure's structure. Its unit stays in memory for the
// next call; to analyse many procedures, a Plan is faster and smaller.
func (b *Binary) Analyze(p Proc) (result *inline.Proc, err error) {
	err = b.analyzeCached(p, withLoops, func(a *analyzer) { result = a.result.Clone() })
	return result, err
}

// analyze fills a.result. Damage that is tolerated leaves it with less detail.
func (a *analyzer) analyze(p Proc, unit *debuginfo.Unit, depth depth) error {
	a.Binary, a.proc, a.unit, a.graph = p.binary, p, unit, nil
	a.result = inline.Proc{Strings: &a.strings, Entry: p.Entry(), Tree: a.result.Tree, Calls: a.result.Calls[:0]}
	if err := objfile.Guard(a.describe); err != nil {
		a.describeBare()
		return a.tolerate(damagedProc, int(p.id), a.inProc(err))
	}
	if depth == chainsOnly {
		return nil
	}
	return a.tolerate(loopsSkipped, int(p.id), a.inProc(objfile.Guard(a.addLoops)))
}

func (a *analyzer) inProc(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s at %#x: %w", names.Short(a.result.Name), a.result.Entry, err)
}

// describe gives the procedure its name and place, and every byte its line and chain.
func (a *analyzer) describe() error {
	if a.proc.Size() > MaxProcSize {
		return fmt.Errorf("larger than the limit of %d bytes", MaxProcSize)
	}
	decl, _, err := a.reader.Declaration(a.unit, a.result.Entry)
	if err != nil {
		return err
	}
	if a.goTable != nil {
		a.goChains()
	} else {
		err = a.reader.Chains(a.unit, a.proc.Ranges(), &a.result.Tree)
	}
	if err != nil {
		return err
	}
	a.result.File, a.result.Line = decl.File, decl.Line
	if decl.File == 0 || decl.Line == 0 {
		a.placeByCode()
	}
	a.setName(&decl)
	return nil
}

func (a *analyzer) describeBare() {
	a.result.Name, a.result.LinkName = a.proc.Name(), a.proc.LinkName()
	a.result.Tree.Reset()
	for _, r := range a.proc.Ranges() {
		a.result.Tree.AddStmt(inline.Stmt{Range: r})
	}
}

// placeByCode serves what has no declaration, such as assembly and what a
// compiler generates: it stands on its own first line, never on a callee's.
func (a *analyzer) placeByCode() {
	result, tree := &a.result, &a.result.Tree
	// Of several rows at the entry, the first is the one for the procedure itself.
	rows := a.unit.RowsIn(inline.Range{Start: result.Entry, End: result.Entry + 1})
	if first, _ := tree.Find(result.Entry); len(rows) > 0 && rows[0].Line > 0 && (first.Node == inline.Root || len(rows) > 1) {
		result.File, result.Line = a.unit.File(rows[0]), rows[0].Line
		return
	}
	for _, stmt := range tree.Stmts() {
		if stmt.End <= result.Entry {
			continue
		}
		if calls := tree.InlinePath(stmt.Node); len(calls) > 0 {
			stmt.File, stmt.Line = calls[0].File, calls[0].Line
		}
		if stmt.Line > 0 {
			result.File, result.Line = stmt.File, stmt.Line
			return
		}
	}
}

func (a *analyzer) addLoops() error {
	a.gpu.annotate(a)
	graph, err := a.loopGraph()
	if graph == nil {
		return err
	}
	a.result.Partial = graph.Partial
	a.recordDoubt(graph)
	if graph.Loops != nil && len(graph.Loops.Loops) > 0 {
		a.weaver.weave(&a.result.Tree, graph, a.placer.place(a, graph))
		a.graph = graph
	}
	return err
}
