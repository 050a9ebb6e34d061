package match

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// A statement is the code that one source line has directly in one node of a nest.
// An inlined call counts as code of its line.
type statement struct {
	nest  *nest.Nest
	node  inline.NodeID
	line  uint64 // a key that is equal in both builds
	bytes uint64
}

// A home is a loop that has some of a statement, or with a nil loop, a procedure outside its loops.
type home struct {
	loop  *Loop
	nest  *nest.Nest
	bytes uint64
}

// A side is one of the builds, with the homes of its statements.
type side struct {
	*Match
	isBase    bool
	nests     []*nest.Nest
	all       []*Loop
	lines     map[uint64]bool   // those directly in a loop
	homes     map[uint64][]home // by the keys of eachKey
	positions map[uint64][]*Loop
	functions map[string]uint64 // by name: the hash of Function
}

func (m *Match) newSide(nests []*nest.Nest, isBase bool) *side {
	s := &side{Match: m, isBase: isBase, nests: nests, lines: map[uint64]bool{},
		homes: map[uint64][]home{}, positions: map[uint64][]*Loop{}, functions: map[string]uint64{}}
	for _, n := range nests {
		s.addLoops(n)
		s.eachStatement(n, func(st statement, loop *nest.Loop) {
			if loop != nil && loop.Node == st.node {
				s.loops[loop].statements, s.lines[st.line] = append(s.loops[loop].statements, st), true
				s.loops[loop].bytes += st.bytes
			}
		})
	}
	return s
}

func (s *side) addLoops(n *nest.Nest) {
	byNumber, byKey := map[string]*Loop{}, map[uint64][]*Loop{}
	for _, machine := range n.Loops {
		loop := byNumber[machine.Number]
		if loop == nil {
			loop = &Loop{Loop: machine, Around: s.loops[machine.Parent], inBase: s.isBase}
			loop.at = s.path(statement{nest: n, node: machine.Node, line: s.lineKey(machine.Position)}, nil)
			loop.rank = len(byKey[loop.at])
			byNumber[machine.Number], byKey[loop.at], s.all = loop, append(byKey[loop.at], loop), append(s.all, loop)
			s.positions[loop.at] = append(s.positions[loop.at], loop)
		}
		loop.Copies, s.loops[machine] = append(loop.Copies, machine), loop
	}
	for _, loop := range byNumber {
		loop.sharers = len(byKey[loop.at])
	}
}

// lineKey is 0 for an unknown line.
func (s *side) lineKey(at inline.Position) uint64 {
	if at.Line == 0 {
		return 0
	}
	if s.isBase {
		if now, kept := s.Position(at); kept {
			at = now
		} else {
			at.Line = -at.Line
		}
	}
	if s.pathIDs[at.File] == 0 {
		s.pathIDs[at.File] = uint64(len(s.pathIDs) + 1)
	}
	return s.pathIDs[at.File]<<32 | uint64(uint32(at.Line))
}

// eachStatement visits the statements of a nest at every level of inlining, each with the innermost loop of its code.
func (s *side) eachStatement(n *nest.Nest, visit func(statement, *nest.Loop)) {
	type key struct {
		node inline.NodeID
		file inline.StringID
		line int32
		loop *nest.Loop
	}
	var order []key
	bytes, tree := map[key]uint64{}, &n.Proc.Tree
	add := func(k key, size uint64) {
		if _, known := bytes[k]; !known {
			order = append(order, k)
		}
		bytes[k] += size
	}
	inNode := make([]uint64, tree.Len())
	for _, stmt := range tree.Stmts() {
		inNode[stmt.Node] += stmt.Len()
		add(key{stmt.Node, stmt.File, stmt.Line, n.LoopAround(stmt.Node)}, stmt.Len())
	}
	for holder, size := range inNode {
		for node := inline.NodeID(holder); size > 0 && node != inline.Root; node = tree.Parent(node) {
			if call, ok := tree.Call(node); ok {
				add(key{tree.Parent(node), call.File, call.Line, n.LoopAround(inline.NodeID(holder))}, size)
			}
		}
	}
	for _, k := range order {
		if k.line != 0 {
			visit(statement{n, k.node, s.lineKey(n.Proc.Position(k.file, k.line)), bytes[k]}, k.loop)
		}
	}
}

func (s *side) function(name string) uint64 {
	if _, known := s.functions[name]; !known {
		s.functions[name] = hashOf(Function(name))
	}
	return s.functions[name]
}

// path returns the key of a statement under all its inlined calls. On the way
// out it gives inCall, which may be nil, the statement's key within each inlined function.
func (s *side) path(st statement, inCall func(call inline.NodeID, key uint64)) uint64 {
	key, proc := st.line, st.nest.Proc
	for node := st.node; node != inline.Root; node = proc.Tree.Parent(node) {
		call, ok := proc.Tree.Call(node)
		if !ok {
			continue
		}
		if _, isRegion := names.Region(proc.Strings.Get(call.Callee)); isRegion { // clang inlines a region into its wrapper
			continue
		}
		if inCall != nil {
			inCall(node, mix(key, s.function(proc.Strings.Get(call.Name))))
		}
		key = mix(key, s.lineKey(proc.Position(call.File, call.Line)))
	}
	return key
}

// The ways to look a statement up, which keep their keys apart.
const (
	byLabel = iota + 1
	byLinkName
	byPath
	asProcedure // its key within a function that is a procedure
	asInlined   // its key within a function that is inlined
)

// exactKeys are those of a statement with the same inlined calls, the most telling
// first. The instances of a template share all lines but those of their lambdas.
func (s *side) exactKeys(path uint64, n *nest.Nest, loop *nest.Loop) (keys []uint64) {
	if loop != nil && loop.Label != nil && loop.Label.Inside {
		keys = append(keys, mix(mix(path, byLabel), s.lineKey(loop.Label.Position)))
	}
	return append(keys, mix(mix(path, byLinkName), hashOf(n.Proc.LinkName)), mix(path, byPath))
}

// index notes the homes of the statements that are directly in a loop in either build.
func (s *side) index(other *side) {
	for _, n := range s.nests {
		s.eachStatement(n, func(st statement, loop *nest.Loop) {
			if !s.lines[st.line] && !other.lines[st.line] {
				return
			}
			add := func(key uint64) {
				homes, at := s.homes[key], home{s.loops[loop], n, st.bytes}
				for i := len(homes) - 1; i >= 0 && homes[i].nest == n; i-- {
					if homes[i].loop == at.loop {
						homes[i].bytes += at.bytes
						return
					}
				}
				s.homes[key] = append(homes, at)
			}
			path := s.path(st, func(_ inline.NodeID, key uint64) { add(mix(key, asInlined)) })
			add(mix(mix(path, s.function(n.Proc.Name)), asProcedure))
			for _, key := range s.exactKeys(path, n, loop) {
				add(key)
			}
		})
	}
}

// maxHomes is how many places may have a statement before it says nothing about any of them.
const maxHomes = 64

// homesIn finds a statement of one of s's loops in a side, which may be s.
func (s *side) homesIn(in *side, st statement, loop *Loop) []home {
	var outOfLine, elsewhere []uint64
	path := s.path(st, func(call inline.NodeID, key uint64) {
		outOfLine = append(outOfLine, mix(key, asProcedure))
		if !st.nest.Library(call) { // a library's loops are everywhere
			elsewhere = append(elsewhere, mix(key, asInlined))
		}
	})
	slices.Reverse(outOfLine)
	slices.Reverse(elsewhere)
	inlined := mix(mix(path, s.function(st.nest.Proc.Name)), asInlined)
	for _, key := range slices.Concat(s.exactKeys(path, st.nest, loop.Loop), []uint64{inlined}, outOfLine, elsewhere) {
		if homes := in.homes[key]; len(homes) > maxHomes {
			return nil
		} else if len(homes) > 0 {
			return innermost(s.likeliest(homes, in, loop))
		}
	}
	return nil
}

// likeliest prefers the loop's own procedure, and among the loops of one line, the one of its rank.
func (s *side) likeliest(homes []home, in *side, loop *Loop) []home {
	proc := loop.Nest.Proc
	for _, likely := range []func(h home) bool{
		func(h home) bool { return h.nest.Proc.LinkName == proc.LinkName },
		func(h home) bool { return h.nest.Proc.Name == proc.Name },
		func(h home) bool { return in.function(h.nest.Proc.Name) == s.function(proc.Name) },
		func(h home) bool { return loop.sharers > 1 && h.loop != nil && h.loop.standsAs(loop) },
	} {
		if slices.ContainsFunc(homes, likely) {
			homes = slices.DeleteFunc(slices.Clone(homes), func(h home) bool { return !likely(h) })
		}
	}
	return homes
}

// standsAs reports whether two loops have the same position, and the same rank among as many others there.
func (l *Loop) standsAs(other *Loop) bool {
	return l.at == other.at && l.sharers == other.sharers && l.rank == other.rank
}

// innermost drops the homes around another, which have only its peeled iterations or
// what was hoisted from it. A stray instruction, which is little of either, displaces nothing.
func innermost(homes []home) []home {
	const stray = 8
	return slices.DeleteFunc(slices.Clone(homes), func(outer home) bool {
		return slices.ContainsFunc(homes, func(inner home) bool {
			return inner.nest == outer.nest && inner.loop != nil && inner.loop.within(outer.loop) && stray*inner.bytes >= min(outer.bytes, inner.loop.bytes)
		})
	})
}

// within reports whether l lies inside outer. Every loop lies inside nil.
func (l *Loop) within(outer *Loop) bool {
	for l = l.Around; l != nil && l != outer; {
		l = l.Around
	}
	return l == outer
}
