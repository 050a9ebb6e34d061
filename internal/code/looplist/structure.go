package looplist

import (
	"context"
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/structxml"
)

func (r *run[T]) structureFile(ctx context.Context) error {
	if err := r.checkTargets(nil); err != nil {
		return err
	}
	var m *Module
	var visitErr error
	err := structxml.Read(r.structure, func(module *structxml.Module, p *inline.Proc) error {
		if m == nil || m.Name != module.Path {
			m = &Module{Name: module.Path}
		}
		var results batch[T]
		if visitErr = ctx.Err(); visitErr == nil && r.asksFor(p) {
			visitErr = r.visit(m, banal.Analysis{Proc: withPathsReplaced(p, r.Binary.ReplacePaths)}, &results)
		}
		if visitErr == nil {
			visitErr = r.deliver(m, &results)
		}
		return visitErr
	})
	if err != nil && visitErr == nil {
		return fmt.Errorf("%s: %w", r.path, err)
	}
	return err
}

func (o *Options) asksFor(p *inline.Proc) bool {
	holds := func(addr uint64) bool {
		_, ok := p.Tree.Find(addr)
		return ok
	}
	return (len(o.Filter.Addresses) == 0 || slices.ContainsFunc(o.Filter.Addresses, holds)) &&
		(len(o.Functions) == 0 || o.Functions.match(p.Name, p.LinkName) || p.LinkName != "" && o.Functions.matchLink(p.LinkName))
}

// withPathsReplaced does for a structure file what banal does for a binary.
func withPathsReplaced(p *inline.Proc, replacements []banal.Replacement) *inline.Proc {
	if len(replacements) == 0 {
		return p
	}
	replace := func(file *inline.StringID) {
		if *file != 0 {
			*file = p.Strings.Intern(banal.ReplacePath(replacements, p.Strings.Get(*file)))
		}
	}
	moved := *p
	moved.Tree = inline.Tree{}
	replace(&moved.File)
	nodes := make([]inline.NodeID, p.Tree.Len())
	for node := inline.Root + 1; int(node) < len(nodes); node++ {
		parent := nodes[p.Tree.Parent(node)]
		if loop, ok := p.Tree.Loop(node); ok {
			replace(&loop.File)
			nodes[node] = moved.Tree.AddLoop(parent, loop)
		} else {
			call, _ := p.Tree.Call(node)
			replace(&call.File)
			replace(&call.DeclFile)
			nodes[node] = moved.Tree.AddCall(parent, call)
		}
	}
	for _, s := range p.Tree.Stmts() {
		replace(&s.File)
		s.Node = nodes[s.Node]
		moved.Tree.AddStmt(s)
	}
	return &moved
}
