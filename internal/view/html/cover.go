package html

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// A coverage is the source lines that a page's scopes cover.
type coverage struct {
	r         *attribute.Result
	lastLines []int32 // by attribute.ScopeID: where a loop ends
	bodies    map[body][]int32
}

// A body is the lines of one function in one file.
type body struct {
	function attribute.ScopeID
	file     string
}

func (e *encoder) cover() *coverage {
	c := &coverage{r: e.r, lastLines: make([]int32, len(e.r.Scopes)), bodies: map[body][]int32{}}
	for _, id := range e.scopes {
		s := &e.r.Scopes[id]
		c.add(id, s.Position)
		c.add(s.Parent, s.Call)
		// A procedure or a loop covers all its code, sampled or not.
		if s.Nest != nil {
			for _, position := range s.Nest.Lines(inline.Root) {
				c.add(id, position)
			}
		}
		for _, version := range s.Versions {
			for _, position := range version.Nest.Lines(version.Node) {
				c.add(id, position)
			}
		}
	}
	return c
}

// add notes that a scope has code at a position.
func (c *coverage) add(scope attribute.ScopeID, p attribute.Position) {
	// Lines of the base run's build say nothing of today's files.
	if p.File == "" || p.Line <= 0 || c.r.Scopes[scope].BaseOnly {
		return
	}
	home := c.home(scope, p)
	key := body{home, p.File}
	c.bodies[key] = append(c.bodies[key], p.Line)
	for at := scope; at != attribute.NoScope && at != home; at = c.r.Scopes[at].Parent {
		if s := &c.r.Scopes[at]; s.Kind == attribute.KindLoop && s.File == p.File && c.home(at, s.Position) == home {
			c.lastLines[at] = max(c.lastLines[at], p.Line)
		}
	}
}

// home returns the function around a scope whose text holds a position. It is not always the
// innermost, as compilers move a caller's instructions into an inlined loop.
func (c *coverage) home(scope attribute.ScopeID, p attribute.Position) attribute.ScopeID {
	innermost, best := attribute.NoScope, attribute.NoScope
	for at := scope; at != attribute.NoScope; at = c.r.Scopes[at].Parent {
		s := &c.r.Scopes[at]
		if s.Kind == attribute.KindLoop || s.Kind == attribute.KindLine {
			continue
		}
		if innermost == attribute.NoScope {
			innermost = at
		}
		if s.File == p.File && s.Line <= p.Line && s.Line > c.r.Scopes[best].Line {
			best = at
		}
	}
	if best == attribute.NoScope {
		return innermost
	}
	return best
}
