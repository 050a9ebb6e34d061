package loops

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// described is a loop as both finders can state it.
type described struct {
	Header                    BlockID
	Depth                     int
	Irreducible               bool
	Blocks                    []BlockID
	Entries, BackEdges, Exits []Edge
}

type set map[BlockID]bool

// reach returns the blocks that edges lead to from start, start included.
func reach(edges []Edge, start BlockID, follow func(Edge) bool) set {
	seen := set{start: true}
	for size := 0; size != len(seen); {
		size = len(seen)
		for _, e := range edges {
			if seen[e.From] && follow(e) {
				seen[e.To] = true
			}
		}
	}
	return seen
}

// slowFind applies the definitions in the package comment, word for word.
func slowFind(all []Edge, roots []BlockID) []described {
	rootOf := map[BlockID]BlockID{}
	for _, root := range slices.Backward(roots) {
		for b := range reach(all, root, func(Edge) bool { return true }) {
			rootOf[b] = root
		}
	}
	edges := slices.DeleteFunc(slices.Clone(all), func(e Edge) bool {
		root, reached := rootOf[e.From]
		return !reached || root != rootOf[e.To]
	})
	natural := map[BlockID]set{}
	for _, back := range edges {
		h, root := back.To, rootOf[back.To]
		avoidHeader := func(e Edge) bool { return e.To != h }
		if h != root && reach(edges, root, avoidHeader)[back.From] {
			continue
		}
		if natural[h] == nil {
			natural[h] = set{h: true}
		}
		for b := range rootOf {
			if b != h && reach(edges, b, avoidHeader)[back.From] {
				natural[h][b] = true
			}
		}
	}
	everything := set{}
	for b := range rootOf {
		everything[b] = true
	}
	s := slow{all, edges, natural}
	return s.inside(everything, noBlock, 1, true)
}

type slow struct {
	all, edges []Edge
	natural    map[BlockID]set
}

// inside lists in preorder the loops within region, which header heads.
func (s slow) inside(region set, header BlockID, depth int, wrap bool) []described {
	var out []described
	taken := set{}
	var groups [][]described
	for _, b := range slices.Sorted(maps.Keys(region)) {
		if b == header || taken[b] {
			continue
		}
		body, head := s.cycleThrough(b, region, header), noBlock
		if !wrap {
			body = s.outermostNatural(b, region)
		}
		for h, loop := range s.natural {
			if maps.Equal(loop, body) {
				head = h
			}
		}
		if head == noBlock && len(body) < 2 {
			continue
		}
		maps.Copy(taken, body)
		loop := s.describe(body, head, depth)
		groups = append(groups, append([]described{loop}, s.inside(body, head, depth+1, head != noBlock)...))
	}
	slices.SortFunc(groups, func(a, b []described) int { return cmp.Compare(a[0].Header, b[0].Header) })
	for _, group := range groups {
		out = append(out, group...)
	}
	return out
}

func (s slow) cycleThrough(b BlockID, region set, header BlockID) set {
	stay := func(e Edge) bool { return region[e.To] && e.To != header }
	body := reach(s.edges, b, stay)
	maps.DeleteFunc(body, func(c BlockID, _ bool) bool { return !reach(s.edges, c, stay)[b] })
	return body
}

func (s slow) outermostNatural(b BlockID, region set) set {
	var best set
	for h, loop := range s.natural {
		if region[h] && loop[b] && len(loop) > len(best) {
			best = loop
		}
	}
	return best
}

func (s slow) describe(body set, header BlockID, depth int) described {
	d := described{Header: header, Depth: depth, Irreducible: header == noBlock, Blocks: slices.Sorted(maps.Keys(body))}
	entered := set{header: true}
	for _, e := range s.edges {
		if !body[e.From] && body[e.To] {
			d.Entries = append(d.Entries, e)
			entered[e.To] = true
			if d.Header == noBlock || e.To < d.Header {
				d.Header = e.To
			}
		}
	}
	for _, e := range s.all {
		if body[e.From] && !body[e.To] {
			d.Exits = append(d.Exits, e)
		}
		if body[e.From] && entered[e.To] && (!d.Irreducible || !s.natural[e.To][e.From]) {
			d.BackEdges = append(d.BackEdges, e)
		}
	}
	return d.sorted()
}

func (d described) sorted() described {
	for _, edges := range [][]Edge{d.Entries, d.BackEdges, d.Exits} {
		slices.SortFunc(edges, func(a, b Edge) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	}
	return d
}

func describeForest(f *Forest, parent LoopID) []described {
	var out []described
	for id := range f.Children(parent) {
		loop := f.Loops[id]
		out = append(out, described{
			loop.Header, int(loop.Depth), loop.Irreducible, slices.Sorted(slices.Values(f.Blocks(id))),
			slices.Collect(f.Entries(id)), slices.Collect(f.BackEdges(id)), slices.Collect(f.Exits(id)),
		}.sorted())
		out = append(out, describeForest(f, id)...)
	}
	return out
}

func TestFindAgreesWithTheDefinitions(t *testing.T) {
	var finder Finder // reused, so stale scratch would show
	var g Graph
	testenv.Check(t, func(t *rapid.T) {
		for range 10 {
			n := rapid.IntRange(1, 12).Draw(t, "blocks")
			block := rapid.Map(rapid.Uint32(), func(v uint32) BlockID { return BlockID(v * 2654435761 >> 8 % uint32(n)) })
			edge := rapid.Custom(func(t *rapid.T) Edge { return Edge{block.Draw(t, "from"), block.Draw(t, "to")} })
			edges := rapid.SliceOfN(edge, n+n/2, 3*n).Draw(t, "edges")
			roots := rapid.SliceOfN(block, 1, 3).Draw(t, "roots")
			g.Reset(n, edges)
			if diff := gocmp.Diff(slowFind(edges, roots), describeForest(finder.Find(&g, roots...), None)); diff != "" {
				t.Fatal(diff)
			}
		}
	})
}

// nest returns depth loops inside each other. With a side entry into the
// innermost, none of them is natural but that one.
func nest(depth int, sideEntry bool) *Graph {
	var edges []Edge
	last := BlockID(2 * depth)
	for b := range last {
		edges = append(edges, Edge{b, b + 1})
	}
	for b := range BlockID(depth) {
		edges = append(edges, Edge{last - b, b + 1})
	}
	if sideEntry {
		edges = append(edges, Edge{0, BlockID(depth)})
	}
	return NewGraph(int(last)+1, edges)
}

func TestDeepNests(t *testing.T) {
	const depth = 200_000
	if got := Find(nest(depth, false), 0).Loops; len(got) != depth || got[depth-1].Depth != depth {
		t.Errorf("found %d loops, want a nest of %d", len(got), depth)
	}
	want := []Loop{
		{Header: 1, Parent: None, End: 2, Depth: 1, Irreducible: true},
		{Header: depth, Parent: 0, End: 2, Depth: 2},
	}
	if diff := gocmp.Diff(want, Find(nest(depth, true), 0).Loops); diff != "" {
		t.Error(diff)
	}
}

func TestReusedFinderDoesNotAllocate(t *testing.T) {
	var finder Finder
	g := nest(50, true)
	if n := testing.AllocsPerRun(5, func() { finder.Find(g, 0) }); n != 0 {
		t.Errorf("%v allocations per run", n)
	}
}

func BenchmarkFind(b *testing.B) {
	for name, g := range map[string]*Graph{"natural": nest(5000, false), "irreducible": nest(5000, true)} {
		b.Run(name, func(b *testing.B) {
			var finder Finder
			for b.Loop() {
				finder.Find(g, 0)
			}
		})
	}
}
