package html

import (
	"fmt"
	"math/rand/v2"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/profile"
)

// randomResult makes a seeded cost tree of about the given size, with two events and several ranks.
// Nearly every node has a scope of its own, which is the worst case for a page's size.
func randomResult(seed uint64, size, ranks int) *attribute.Result {
	g := generator{random: rand.New(rand.NewPCG(seed, 0)), ranks: ranks, r: &attribute.Result{
		Modules: []attribute.Module{{}, {Path: "/opt/app", Name: "app"}},
		Scopes:  []attribute.Scope{{}},
		Nodes:   []attribute.Node{{}},
		Run: attribute.Run{Title: "app", Events: []attribute.Event{
			{Name: "time", Unit: profile.Nanoseconds, Sampled: true}, {Name: "misses", Unit: profile.Count}}},
	}}
	for rank := range ranks {
		g.r.Threads = append(g.r.Threads, attribute.Thread{Rank: rank})
	}
	g.grow(attribute.Root, size-1)
	return g.r
}

type generator struct {
	r      *attribute.Result
	random *rand.Rand
	ranks  int
}

// grow adds size nodes below one.
func (g *generator) grow(parent attribute.NodeID, size int) {
	for left := size; left > 0; {
		below := g.random.IntN(min(left, 1+size/2))
		id := attribute.NodeID(len(g.r.Nodes))
		g.r.Nodes = append(g.r.Nodes, attribute.Node{Parent: parent, Scope: g.scope(g.r.Nodes[parent].Scope, below)})
		if below == 0 {
			g.charge(id)
		}
		g.grow(id, below)
		left -= below + 1
	}
	g.r.Nodes[parent].End = attribute.NodeID(len(g.r.Nodes))
}

func (g *generator) scope(parent attribute.ScopeID, below int) attribute.ScopeID {
	id := attribute.ScopeID(len(g.r.Scopes))
	name := fmt.Sprintf("solver::Stage%x::apply", g.random.Uint32())
	s := attribute.Scope{Parent: parent, Module: 1, Position: g.r.Scopes[parent].Position}
	s.Line += 1 + g.random.Int32N(20)
	switch choice := g.random.IntN(3); {
	case parent == attribute.NoScope || below > 0 && choice == 0:
		s = attribute.Scope{Kind: attribute.KindProcedure, Module: 1, Name: name, FullName: name + "(std::vector<double>&, int)",
			Position: attribute.Position{File: fmt.Sprintf("/src/part%d.cpp", g.random.IntN(900)), Line: 1 + g.random.Int32N(900)}}
	case below == 0:
		s.Kind = attribute.KindLine
	case choice == 1:
		s.Kind, s.Vector, s.Versions = attribute.KindLoop, "scalar", []attribute.Version{{Loop: &nest.Loop{Nest: empty, Header: 0x1000 + 64*uint64(id)}}}
	default:
		s.Kind, s.Name, s.FullName, s.Call = attribute.KindInline, name, name+"<double, 3>(int)", s.Position
		s.Library = g.random.IntN(2) == 0
		s.Wrapper = s.Library && g.r.Scopes[parent].Library
	}
	g.r.Scopes = append(g.r.Scopes, s)
	return id
}

func (g *generator) charge(node attribute.NodeID) {
	for e := range g.r.Events {
		event := &g.r.Events[e]
		for rank := g.random.IntN(g.ranks); rank < g.ranks; rank += 1 + g.random.IntN(g.ranks) {
			samples := 1 + g.random.Int64N(1<<g.random.IntN(12))
			amount := attribute.Amount{Value: float64(samples * 250_000), Samples: samples}
			event.Costs = append(event.Costs, attribute.Cost{Node: node, Thread: attribute.ThreadID(rank), Amount: amount})
			event.Total.Add(amount)
		}
	}
}

var empty = nest.Build(banal.Analysis{Proc: new(inline.Proc)}, nil)
