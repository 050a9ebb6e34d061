package cubintest

import (
	"regexp"
	"strings"
)

// A Graph is one function of "nvdisasm -bbcfg". Its first block is the entry.
type Graph struct {
	Name   string
	Blocks []*Block
}

// A Block is a basic block. Only a recursive call ends one.
type Block struct {
	Instructions []Instruction
	Successors   []*Block
}

// Start returns the block's address.
func (b *Block) Start() uint64 { return b.Instructions[0].Addr }

// leadsTo is false for the two kinds of edge that nvdisasm draws and no thread
// takes within one call: onward from a trap, and from a recursive call to the entry.
func (b *Block) leadsTo(next *Block, g *Graph) bool {
	if len(b.Instructions) == 0 {
		return true
	}
	last := b.Instructions[len(b.Instructions)-1].Text
	isRecursion := next == g.Blocks[0] && strings.Contains(last, "CALL.")
	return !isRecursion && !strings.HasPrefix(last, "BPT.TRAP")
}

// Graphs returns the graph of every function.
func (c *Cubin) Graphs() []*Graph {
	var (
		edgeLine = regexp.MustCompile(`^"([^"]+)":\S+ -> "([^"]+)":`)
		codeLine = regexp.MustCompile(`(?:^|>)([0-9a-f]{4,}):\s+(.*)`)

		graphs []*Graph
		blocks map[string]*Block
		block  *Block
	)
	named := func(name string) *Block {
		if blocks[name] == nil {
			blocks[name] = new(Block)
		}
		return blocks[name]
	}
	for _, line := range c.listing("graph", "-bbcfg", "-poff") {
		if name, ok := strings.CutPrefix(line, `subgraph "cluster_`); ok {
			graphs, blocks = append(graphs, &Graph{Name: strings.TrimSuffix(name, `" {`)}), map[string]*Block{}
		} else if m := edgeLine.FindStringSubmatch(line); m != nil {
			if from, to := named(m[1]), named(m[2]); from.leadsTo(to, graphs[len(graphs)-1]) {
				from.Successors = append(from.Successors, to)
			}
		} else if strings.HasPrefix(line, `"`) {
			block = named(strings.Trim(line, `"`))
		} else if strings.HasPrefix(line, "[label=") {
			g := graphs[len(graphs)-1]
			for row := range strings.SplitSeq(line, `\l`) {
				if m := codeLine.FindStringSubmatch(strings.ReplaceAll(row, `\`, "")); m != nil {
					block.Instructions = append(block.Instructions, Instruction{Addr: c.Functions[g.Name].base + hex(m[1]), Text: m[2]})
				}
			}
			if len(block.Instructions) > 0 {
				g.Blocks = append(g.Blocks, block)
			}
		}
	}
	return graphs
}

// Callee reports whether an instruction calls a function, and that function's
// entry if the cubin defines it. A call to a label is a branch.
func (c *Cubin) Callee(inst Instruction) (entry uint64, isCall bool) {
	_, operands, isCall := strings.Cut(inst.Text, "CALL.")
	if !isCall || strings.Contains(operands, "`(.L") {
		return 0, false
	}
	if fields := strings.Fields(operands); strings.HasPrefix(fields[1], "`(") {
		entry = c.Functions[strings.Trim(fields[1], "`();")].Entry
	}
	return entry, true
}

// NaturalLoops returns the blocks of each natural loop, by its header, straight from the definition.
func (g *Graph) NaturalLoops() map[*Block]map[*Block]bool {
	predecessors := map[*Block][]*Block{}
	forward := func(b *Block) []*Block { return b.Successors }
	live := reach([]*Block{g.Blocks[0]}, nil, forward)
	for b := range live {
		for _, next := range b.Successors {
			predecessors[next] = append(predecessors[next], b)
		}
	}
	loops := map[*Block]map[*Block]bool{}
	for header := range live {
		var latches []*Block
		undominated := reach([]*Block{g.Blocks[0]}, header, forward)
		for _, b := range predecessors[header] {
			if !undominated[b] {
				latches = append(latches, b)
			}
		}
		if len(latches) > 0 {
			loops[header] = reach(latches, header, func(b *Block) []*Block { return predecessors[b] })
			loops[header][header] = true
		}
	}
	return loops
}

func reach(work []*Block, avoid *Block, next func(*Block) []*Block) map[*Block]bool {
	seen := map[*Block]bool{}
	for len(work) > 0 {
		b := work[len(work)-1]
		if work = work[:len(work)-1]; b != avoid && !seen[b] {
			seen[b] = true
			work = append(work, next(b)...)
		}
	}
	return seen
}
