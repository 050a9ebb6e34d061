package html

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// A coverage is the source lines that a page's scopes cover.
type coverage struct {
	r         *attribute.Result
	functions []attribute.ScopeID // by attribute.ScopeID: the function at or around it
	lastLines []int32             // by attribute.ScopeID: where a loop ends
	bodies    map[body][]int32
	reach     map[attribute.ScopeID]map[body]int32 // the last line of each body that a scope has code from
}

// A body is the lines of one function in one file.
type body struct {
	function attribute.ScopeID
	file     string
}

func (e *encoder) cover() *coverage {
	c := &coverage{r: e.r, functions: make([]attribute.ScopeID, len(e.r.Scopes)), lastLines: make([]int32, len(e.r.Scopes)),
		bodies: map[body][]int32{}, reach: map[attribute.ScopeID]map[body]int32{}}
	holders := map[*nest.Nest]map[inline.NodeID]attribute.ScopeID{}
	hold := func(n *nest.Nest, node inline.NodeID, id attribute.ScopeID) {
		if holders[n] == nil {
			holders[n] = map[inline.NodeID]attribute.ScopeID{}
		}
		holders[n][node] = id
	}
	for _, id := range e.scopes {
		s := &e.r.Scopes[id]
		if c.functions[id] = id; s.Kind == attribute.KindLoop || s.Kind == attribute.KindLine {
			c.functions[id] = c.functions[s.Parent]
		}
		// Lines of the base run's build say nothing of today's files.
		if s.BaseOnly {
			continue
		}
		c.add(id, s.Position)
		c.add(s.Parent, s.Call)
		if s.Nest != nil {
			hold(s.Nest, inline.Root, id)
		}
		for _, version := range s.Versions {
			hold(version.Nest, version.Node, id)
		}
	}
	for n, scopes := range holders {
		c.addCode(n.Proc, scopes)
	}
	for _, id := range slices.Backward(e.scopes) {
		c.passOutward(id)
	}
	return c
}

// addCode gives a procedure and its loops all their own code, sampled or not. What was inlined
// there counts as the line of its call.
func (c *coverage) addCode(p *inline.Proc, scopes map[inline.NodeID]attribute.ScopeID) {
	for node := inline.Root + 1; int(node) < p.Tree.Len(); node++ {
		around := scopes[p.Tree.Parent(node)]
		if call, isCall := p.Tree.Call(node); isCall {
			c.add(around, p.Position(call.File, call.Line))
		} else if scopes[node] == attribute.NoScope {
			scopes[node] = around
		}
	}
	for _, s := range p.Tree.Stmts() {
		c.add(scopes[s.Node], p.Position(s.File, s.Line))
	}
}

// add notes that a scope has code at a position.
func (c *coverage) add(scope attribute.ScopeID, p attribute.Position) {
	if scope == attribute.NoScope || p.File == "" || p.Line <= 0 {
		return
	}
	key := body{c.home(scope, p), p.File}
	c.bodies[key] = append(c.bodies[key], p.Line)
	if c.r.Scopes[scope].Kind == attribute.KindLine {
		scope = c.r.Scopes[scope].Parent
	}
	c.extend(scope, key, p.Line)
}

func (c *coverage) extend(scope attribute.ScopeID, key body, line int32) {
	if scope == key.function || scope == attribute.NoScope {
		return
	}
	if c.reach[scope] == nil {
		c.reach[scope] = map[body]int32{}
	}
	c.reach[scope][key] = max(c.reach[scope][key], line)
}

// passOutward ends a loop at the last line of its body. The scopes inside it must have gone first.
func (c *coverage) passOutward(id attribute.ScopeID) {
	s := &c.r.Scopes[id]
	if s.Kind == attribute.KindLoop {
		c.lastLines[id] = c.reach[id][body{c.home(id, s.Position), s.File}]
	}
	for key, line := range c.reach[id] {
		c.extend(s.Parent, key, line)
	}
	delete(c.reach, id)
}

// home returns the function around a scope whose text holds a position. It is not always the
// innermost, as compilers move a caller's instructions into an inlined loop.
func (c *coverage) home(scope attribute.ScopeID, p attribute.Position) attribute.ScopeID {
	best := attribute.NoScope
	for at := c.functions[scope]; at != attribute.NoScope; at = c.functions[c.r.Scopes[at].Parent] {
		if s := &c.r.Scopes[at]; s.File == p.File && s.Line <= p.Line && s.Line > c.r.Scopes[best].Line {
			best = at
		}
	}
	if best == attribute.NoScope {
		return c.functions[scope]
	}
	return best
}
