package inline_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

const space = 64 // addresses

// A model is the naive form of a tree: its nodes as paths, and a map entry for each byte.
type model struct {
	paths map[string]bool
	bytes map[uint64]owner
}

type owner struct {
	path string
	file inline.StringID
	line int32
}

// A pair is a tree and its model, changed together.
type pair struct {
	tree inline.Tree
	model
}

func newPair() *pair {
	return &pair{model: model{map[string]bool{"": true}, map[uint64]owner{}}}
}

func callStep(c inline.Call) string { return fmt.Sprintf("/call(%d,%d,%d)", c.File, c.Line, c.Callee) }
func loopStep(l inline.Loop) string { return fmt.Sprintf("/loop(%d,%t)", l.Header, l.Irreducible) }

func pathOf(tree *inline.Tree, node inline.NodeID) string {
	var path strings.Builder
	for _, step := range tree.Path(node) {
		if call, ok := tree.Call(step); ok {
			path.WriteString(callStep(call))
		} else {
			loop, _ := tree.Loop(step)
			path.WriteString(loopStep(loop))
		}
	}
	return path.String()
}

func small(t *rapid.T) int32 { return rapid.Int32Range(0, 2).Draw(t, "small") }

func (p *pair) drawNode(t *rapid.T) inline.NodeID {
	return inline.NodeID(rapid.IntRange(0, p.tree.Len()-1).Draw(t, "node"))
}

func (p *pair) drawStmt(t *rapid.T) inline.Stmt {
	start := rapid.Uint64Range(0, space).Draw(t, "start")
	end := rapid.Uint64Range(start, min(start+12, space)).Draw(t, "end")
	return inline.Stmt{Range: inline.Range{Start: start, End: end}, File: inline.StringID(small(t) / 2), Line: small(t), Node: p.drawNode(t)}
}

func (m model) claim(r inline.Range, by owner) {
	for addr := r.Start; addr < r.End; addr++ {
		if _, taken := m.bytes[addr]; !taken {
			m.bytes[addr] = by
		}
	}
}

func (p *pair) change(t *rapid.T) {
	parent := p.drawNode(t)
	switch rapid.IntRange(0, 3).Draw(t, "change") {
	case 0:
		call := inline.Call{File: inline.StringID(small(t)), Line: small(t), Callee: inline.StringID(small(t)), DeclLine: small(t)}
		p.paths[pathOf(&p.tree, parent)+callStep(call)] = true
		p.tree.AddChain(parent, call)
	case 1:
		loop := inline.Loop{Header: uint64(small(t)), Irreducible: small(t) == 0, Line: small(t)}
		p.paths[pathOf(&p.tree, parent)+loopStep(loop)] = true
		p.tree.AddLoop(parent, loop)
	case 2:
		s := p.drawStmt(t)
		p.claim(s.Range, owner{pathOf(&p.tree, s.Node), s.File, s.Line})
		p.tree.AddStmt(s)
	case 3:
		stmts := rapid.SliceOfN(rapid.Custom(p.drawStmt), 0, 5).Draw(t, "stmts")
		for start := range uint64(space) {
			for _, s := range stmts {
				if s.Start == start {
					p.claim(s.Range, owner{pathOf(&p.tree, s.Node), s.File, s.Line})
				}
			}
		}
		p.tree.AddStmts(stmts)
	}
}

func drawPair(t *rapid.T) *pair {
	p := newPair()
	for range rapid.IntRange(0, 80).Draw(t, "changes") {
		p.change(t)
	}
	return p
}

func (p *pair) check(t *rapid.T) {
	var paths []string
	for pending := []inline.NodeID{inline.Root}; len(pending) > 0; pending = pending[1:] {
		paths = append(paths, pathOf(&p.tree, pending[0]))
		pending = slices.AppendSeq(pending, p.tree.Children(pending[0]))
	}
	if want := slices.Sorted(maps.Keys(p.paths)); !slices.Equal(slices.Sorted(slices.Values(paths)), want) || p.tree.Len() != len(want) {
		t.Fatalf("got nodes %q, want %q", paths, want)
	}
	for addr := range uint64(space + 1) {
		want, owned := p.bytes[addr]
		if s, found := p.tree.Find(addr); found != owned || found && (owner{pathOf(&p.tree, s.Node), s.File, s.Line}) != want {
			t.Fatalf("at %d: got %+v, want %+v", addr, s, want)
		}
	}
	for i, s := range p.tree.Stmts() {
		if s.Start >= s.End {
			t.Fatalf("%+v is empty", s)
		}
		if before := p.tree.Stmts()[max(i-1, 0)]; i > 0 && (before.End > s.Start || before.End == s.Start && p.bytes[before.Start] == p.bytes[s.Start]) {
			t.Fatalf("%+v overlaps or continues %+v", s, before)
		}
	}
}

func TestTreeAgreesWithTheNaiveModel(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		p := drawPair(t)
		p.check(t)
		clone := pair{p.tree.Clone(), p.model}
		p.tree.Reset()
		p.model = newPair().model
		p.change(t)
		p.check(t)
		clone.check(t)
	})
}

func TestMergeAgreesWithTheNaiveModel(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		into, from := drawPair(t), drawPair(t)
		at := into.drawNode(t)
		prefix := pathOf(&into.tree, at)
		for path := range from.paths {
			into.paths[prefix+path] = true
		}
		for addr, by := range from.bytes {
			into.claim(inline.Range{Start: addr, End: addr + 1}, owner{prefix + by.path, by.file, by.line})
		}
		into.tree.Merge(at, &from.tree)
		into.check(t)
		from.check(t)
	})
}

func TestStringsAgreeAcrossGoroutines(t *testing.T) {
	const count = 30_000
	var table inline.Strings
	var ids [4][count]inline.StringID
	name := func(i int) string { return strings.Repeat("x", i%700) + fmt.Sprint(i) }
	var group sync.WaitGroup
	for worker := range ids {
		group.Go(func() {
			for i := range count {
				i = (i + worker*count/4) % count
				ids[worker][i] = table.Intern(name(i))
			}
		})
	}
	group.Wait()
	for i := range count {
		if id := ids[0][i]; table.Get(id) != name(i) || id != ids[1][i] || id != ids[2][i] || id != ids[3][i] {
			t.Fatalf("string %d has ID %d, which gives %q", i, id, table.Get(id))
		}
	}
	if table.Intern("") != 0 || table.Get(0) != "" {
		t.Error("the empty string is not 0")
	}
	upper := table.Readable(ids[0][5], strings.ToUpper)
	if table.Get(upper) != "XXXXX5" || table.Readable(ids[0][5], nil) != upper {
		t.Error("a readable name was not remembered")
	}
}

func ExampleTree() {
	var names inline.Strings
	var tree inline.Tree
	file := names.Intern("heat.c")
	loop := tree.AddLoop(inline.Root, inline.Loop{Header: 0x10, File: file, Line: 13})
	average := inline.Call{File: file, Line: 14, Callee: names.Intern("average")}
	for _, r := range []inline.Range{{Start: 0x10, End: 0x18}, {Start: 0x18, End: 0x20}} {
		tree.AddStmt(inline.Stmt{Range: r, File: file, Line: 9, Node: tree.AddCall(loop, average)})
	}

	stmt, _ := tree.Find(0x1c)
	fmt.Printf("[%#x, %#x) is line %d of %s\n", stmt.Start, stmt.End, stmt.Line, names.Get(tree.InlinePath(stmt.Node)[0].Callee))
	// Output: [0x10, 0x20) is line 9 of average
}
