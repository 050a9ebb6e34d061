package nest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

const (
	mine    = "/home/user/app/main.cpp"
	library = "/usr/include/lib/algo.h"
)

// A sketch builds a procedure in which each node has some code of its own.
type sketch struct {
	inline.Proc
	next uint64
}

func newSketch() *sketch {
	return &sketch{Proc: inline.Proc{Strings: new(inline.Strings), Name: "main"}}
}

func (s *sketch) stmt(node inline.NodeID, file string, line int32) inline.NodeID {
	s.Tree.AddStmt(inline.Stmt{Range: inline.Range{Start: s.next, End: s.next + 4}, File: s.Strings.Intern(file), Line: line, Node: node})
	s.next += 4
	return node
}

func (s *sketch) loop(parent inline.NodeID, file string, line int32) inline.NodeID {
	return s.stmt(s.Tree.AddLoop(parent, inline.Loop{Header: s.next, File: s.Strings.Intern(file), Line: line}), file, line)
}

// call inlines, at a line of file, a callee whose code is at line 100 of its own file.
func (s *sketch) call(parent inline.NodeID, file string, line int32, callee, calleeFile string) inline.NodeID {
	name := s.Strings.Intern(callee)
	return s.stmt(s.Tree.AddCall(parent, inline.Call{File: s.Strings.Intern(file), Line: line, Callee: name, Name: name}), calleeFile, 100)
}

func (s *sketch) build() *Nest { return Build(banal.Analysis{Proc: &s.Proc}, new(Own)) }

func TestLabels(t *testing.T) {
	for name, c := range map[string]struct {
		fill func(s *sketch, loop inline.NodeID)
		want string
	}{
		"only a caller": {func(*sketch, inline.NodeID) {}, "[from main at main.cpp:7]"},
		"a lambda inside": {func(s *sketch, loop inline.NodeID) {
			s.call(loop, library, 31, "main::{lambda(int)#1}::operator()(int) const", mine)
		}, "[runs lambda in main at main.cpp:100]"},
		"as near as the caller": {func(s *sketch, loop inline.NodeID) {
			s.call(s.call(loop, library, 31, "invoke", library), library, 40, "body", mine)
		}, "[runs body at main.cpp:100]"},
		"further than the caller": {func(s *sketch, loop inline.NodeID) {
			s.call(s.call(s.call(loop, library, 31, "compare", library), library, 40, "invoke", library), library, 50, "less", mine)
		}, "[from main at main.cpp:7]"},
		"under an inner loop": {func(s *sketch, loop inline.NodeID) {
			s.call(s.loop(loop, library, 31), library, 32, "body", mine)
		}, "[runs body at main.cpp:100]"},
		"the larger of two": {func(s *sketch, loop inline.NodeID) {
			s.call(loop, library, 31, "init", mine)
			s.stmt(s.call(loop, library, 32, "body", mine), mine, 101)
		}, "[runs body at main.cpp:100]"},
		"the caller's code, moved into the loop": {func(s *sketch, loop inline.NodeID) {
			s.call(s.stmt(loop, mine, 8), mine, 9, "helper", mine)
		}, "[from main at main.cpp:7]"},
	} {
		s := newSketch()
		loop := s.loop(s.call(s.call(inline.Root, mine, 7, "each", library), library, 20, "each_impl", library), library, 30)
		c.fill(s, loop)
		if got := s.build().LoopAround(loop).Label.Text(false); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
	}
}

func TestLoopsWithoutLabel(t *testing.T) {
	s := newSketch()
	s.call(s.loop(inline.Root, mine, 3), mine, 4, "body", mine)
	s.loop(s.call(inline.Root, library, 5, "inner", library), library, 6)
	s.loop(s.call(inline.Root, mine, 7, "each", library), "", 0)
	for _, loop := range s.build().Loops {
		if loop.Label != nil {
			t.Errorf("the loop at %v has the label %v", loop.Position, loop.Label)
		}
	}
}

func TestPositionsAndVersions(t *testing.T) {
	s := newSketch()
	s.loop(inline.Root, mine, 20)
	for range 2 { // an outer loop in two versions, of which one has a second inner loop
		outer := s.loop(inline.Root, mine, 10)
		s.loop(outer, mine, 12)
		if s.next > 16 {
			s.loop(outer, mine, 12)
			s.loop(outer, mine, 14)
		}
	}
	s.loop(s.call(inline.Root, mine, 30, "each", library), library, 5) // one line, two identities
	s.loop(s.call(inline.Root, mine, 31, "each", library), library, 5)
	s.loop(inline.Root, "", 0) // nothing says that these are copies
	s.loop(inline.Root, "", 0)
	var got []string
	for _, loop := range s.build().Loops {
		got = append(got, fmt.Sprintf("%s line %d, %d/%d", loop.Number, loop.Position.Line, loop.Version, len(loop.Versions)))
	}
	want := []string{"1 line 0, 1/1", "2 line 0, 1/1", "3 line 10, 1/2", "3.1 line 12, 1/1", "3 line 10, 2/2", "3.1 line 12, 1/2",
		"3.1 line 12, 2/2", "3.2 line 14, 1/1", "4 line 20, 1/1", "5 line 5, 1/1", "6 line 5, 1/1"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestPositionsStandForPaths(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		s := newSketch()
		for range rapid.IntRange(1, 40).Draw(t, "nodes") {
			parent := inline.NodeID(rapid.IntRange(0, s.Tree.Len()-1).Draw(t, "parent"))
			file, line := rapid.SampledFrom([]string{mine, library}).Draw(t, "file"), rapid.Int32Range(1, 3).Draw(t, "line")
			if rapid.Bool().Draw(t, "loop") {
				s.loop(parent, file, line)
			} else {
				s.call(parent, file, line, "f", file)
			}
		}
		n := s.build()
		if len(n.Loops) != s.Tree.NumLoops() {
			t.Fatalf("%d of %d loops are listed", len(n.Loops), s.Tree.NumLoops())
		}
		pathOf, positionOf := map[string]string{}, map[string]string{}
		for i, loop := range n.Loops {
			var path string
			for _, step := range n.Path(loop) {
				path += Where(step.Position, true) + " " + step.Function + ";"
			}
			if pathOf[loop.Number] == "" && positionOf[path] == "" {
				pathOf[loop.Number], positionOf[path] = path, loop.Number
			}
			if pathOf[loop.Number] != path || positionOf[path] != loop.Number {
				t.Fatalf("position %s and path %s do not stand for each other", loop.Number, path)
			}
			if strings.Count(loop.Number, ".")+1 != loop.Depth || loop.Parent != nil && !slices.Contains(n.Loops[:i], loop.Parent) {
				t.Fatalf("loop %s at depth %d is out of place", loop.Number, loop.Depth)
			}
		}
	})
}

func TestChoose(t *testing.T) {
	s := newSketch()
	outer := s.loop(inline.Root, mine, 1)                                           // 0x0
	s.loop(s.loop(s.call(outer, mine, 2, "each", library), library, 3), library, 4) // 0x8, 0xc
	s.loop(inline.Root, "/home/user/app/other.c", 5)
	n := s.build()
	for want, filter := range map[string]Filter{
		"0000": {},
		"1100": {Innermost: true},
		"1002": {MinDepth: 2},
		"0002": {Files: Globs{"**/main.cpp"}}, // by their labels
		"1102": {Addresses: []uint64{0xd}},
		"2222": {Within: func(name, _ string) bool { return name == "main" }},
	} {
		chosen, got := n.Choose(filter), ""
		for _, loop := range n.Loops {
			got += strconv.Itoa(int(loop.Choice))
		}
		if got != want || chosen != strings.Count(want, "0") {
			t.Errorf("%+v chose %d as %s, want %s", filter, chosen, got, want)
		}
	}
}

func TestOwnLine(t *testing.T) {
	s := newSketch()
	loop := s.loop(inline.Root, mine, 1)
	s.call(s.call(loop, mine, 2, "each", library), library, 3, "inner", library)
	stmts := s.Tree.Stmts()
	if place, node, ok := new(Own).OwnLine(&s.Proc, stmts[len(stmts)-1]); !ok || place != (inline.Position{File: mine, Line: 2}) || node != loop {
		t.Errorf("charged to %v in node %d", place, node)
	}
}
