package nestview

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/loops"
)

// placesPerBlock keeps a block of much inlined code small.
const placesPerBlock = 4

type dotLayout struct{ Options }

func (dotLayout) before(*looplist.Module, bool) []byte { return nil }

func (dotLayout) end(*looplist.Outcome) []byte { return nil }

// A dotGraph is one procedure being printed.
type dotGraph struct {
	Options
	module *looplist.Module
	nest   *nest.Nest
	graph  *banal.Graph
	blocks map[*nest.Loop][]loops.BlockID // by innermost loop; nil is outside all
	inner  map[*nest.Loop][]*nest.Loop
	out    bytes.Buffer
}

func (l dotLayout) procedure(m *looplist.Module, n *nest.Nest) ([]byte, error) {
	proc, _ := m.Binary.ProcAt(n.Proc.Entry)
	graph, err := m.Binary.Graph(proc)
	if err != nil {
		return nil, err
	}
	g := dotGraph{Options: l.Options, module: m, nest: n, graph: graph,
		blocks: map[*nest.Loop][]loops.BlockID{}, inner: map[*nest.Loop][]*nest.Loop{}}
	for id, block := range graph.Blocks {
		loop := n.LoopAt(block.Start)
		g.blocks[loop] = append(g.blocks[loop], loops.BlockID(id))
	}
	for _, loop := range n.Loops {
		g.inner[loop.Parent] = append(g.inner[loop.Parent], loop)
	}
	name := l.name(n.Proc.Name, n.Proc.LinkName)
	fmt.Fprintf(&g.out, "digraph \"%s\" {\n  label=%s; labelloc=t; labeljust=l; fontname=monospace\n  node [shape=box, fontname=monospace]\n",
		text.Hex(n.Proc.Entry), dotLabel(name, l.knownPlace(placeOfProcedure(n))))
	g.cluster("  ", nil)
	g.edges()
	g.out.WriteString("}\n")
	return g.out.Bytes(), nil
}

// dotLabel quotes lines, each flush left. Graphviz would expand escapes and entities.
func dotLabel(lines ...string) string {
	label := `"`
	for _, line := range lines {
		if line != "" {
			line = strings.ReplaceAll(text.Printable(line), `\`, `\\`)
			label += strings.ReplaceAll(strings.ReplaceAll(line, `"`, `\"`), "&", "&amp;") + `\l`
		}
	}
	return label + `"`
}

func (g *dotGraph) cluster(indent string, loop *nest.Loop) {
	for _, id := range g.blocks[loop] {
		style := ""
		if id == g.graph.Entry || loop != nil && g.graph.Blocks[id].Start == loop.Header {
			style = ", style=bold"
		}
		fmt.Fprintf(&g.out, "%sb%d [label=%s%s]\n", indent, id, dotLabel(g.blockLines(id)...), style)
	}
	for _, inner := range g.inner[loop] {
		fmt.Fprintf(&g.out, "%ssubgraph cluster_%d {\n%s  label=%s; style=rounded\n", indent, inner.Node, indent, dotLabel(g.loopHeading(inner)...))
		g.cluster(indent+"  ", inner)
		fmt.Fprintf(&g.out, "%s}\n", indent)
	}
}

func (g *dotGraph) blockLines(id loops.BlockID) []string {
	block := inline.Range{Start: g.graph.Blocks[id].Start, End: g.graph.Blocks[id].End}
	lines := []string{text.Hex(block.Start) + "-" + text.Hex(block.End)}
	if g.Asm {
		var place nest.Place
		for _, inst := range g.list(g.module, g.nest, block) {
			if inst.place != place {
				place, lines = inst.place, append(lines, g.place(inst.place))
			}
			lines = append(lines, "  "+inst.text)
		}
		return lines
	}
	for s, ok := g.nest.Proc.Tree.Find(block.Start); ok && s.Start < block.End; s, ok = g.nest.Proc.Tree.Find(s.End) {
		place := g.place(placeOfStmt(g.nest, s))
		if s.Line == 0 || slices.Contains(lines, place) {
			continue
		}
		if len(lines) > placesPerBlock {
			return append(lines, "...")
		}
		lines = append(lines, place)
	}
	return lines
}

// edges draws back edges dashed, and keeps them from pulling the layout upwards.
func (g *dotGraph) edges() {
	for from, block := range g.graph.Blocks {
		around := g.nest.LoopAt(block.Start)
		for _, to := range g.graph.Succs(loops.BlockID(from)) {
			style := ""
			for loop := around; loop != nil; loop = loop.Parent {
				if loop.Header == g.graph.Blocks[to].Start {
					style = " [style=dashed, constraint=false]"
				}
			}
			fmt.Fprintf(&g.out, "  b%d -> b%d%s\n", from, to, style)
		}
	}
}
