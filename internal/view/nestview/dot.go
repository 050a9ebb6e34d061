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

// positionsPerBlock keeps a block of much inlined code small.
const positionsPerBlock = 4

type dotLayout struct{ Options }

func (dotLayout) before(*looplist.Module, bool) []byte { return nil }

func (dotLayout) end(*looplist.Outcome) []byte { return nil }

// A dotGraph is one procedure being printed.
type dotGraph struct {
	Options
	nest   *nest.Nest
	graph  *banal.Graph
	blocks map[*nest.Loop][]loops.BlockID // by innermost loop; nil is outside all
	inner  map[*nest.Loop][]*nest.Loop
	out    bytes.Buffer
}

func (l dotLayout) procedure(_ *looplist.Module, n *nest.Nest) ([]byte, error) {
	graph, err := n.Graph()
	if err != nil {
		return nil, err
	}
	g := dotGraph{Options: l.Options, nest: n, graph: graph,
		blocks: map[*nest.Loop][]loops.BlockID{}, inner: map[*nest.Loop][]*nest.Loop{}}
	for id := range graph.Blocks {
		loop := n.LoopOf(loops.BlockID(id))
		g.blocks[loop] = append(g.blocks[loop], loops.BlockID(id))
	}
	for _, loop := range n.Loops {
		g.inner[loop.Parent] = append(g.inner[loop.Parent], loop)
	}
	name := l.name(n.Proc.Name, n.Proc.LinkName)
	fmt.Fprintf(&g.out, "digraph \"%s\" {\n  label=%s; labelloc=t; labeljust=l; fontname=monospace\n  node [shape=box, fontname=monospace]\n",
		text.Hex(n.Proc.Entry), dotLabel(name, l.whereIfKnown(n.Proc.Position(n.Proc.File, n.Proc.Line))))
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
		var at inline.Position
		for _, inst := range g.list(g.nest, block) {
			if inst.at != at {
				at, lines = inst.at, append(lines, g.where(inst.at))
			}
			lines = append(lines, "  "+inst.text)
		}
		return lines
	}
	for s, ok := g.nest.Proc.Tree.Find(block.Start); ok && s.Start < block.End; s, ok = g.nest.Proc.Tree.Find(s.End) {
		at := g.where(g.nest.Proc.Position(s.File, s.Line))
		if s.Line == 0 || slices.Contains(lines, at) {
			continue
		}
		if len(lines) > positionsPerBlock {
			return append(lines, "...")
		}
		lines = append(lines, at)
	}
	return lines
}

// edges draws back edges dashed, and keeps them from pulling the layout upwards.
func (g *dotGraph) edges() {
	for from := range g.graph.Blocks {
		around := g.nest.LoopOf(loops.BlockID(from))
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
