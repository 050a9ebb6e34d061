package nest

import "slices"

// A Filter chooses loops. The zero value chooses all; a loop must meet every condition.
type Filter struct {
	Files     Globs                            // for the loop's file or its label's
	Addresses []uint64                         // the innermost loop at any of them, and those inside it
	Within    func(name, linkName string) bool // for a function inlined around the loop; may be nil
	Innermost bool
	MinDepth  int
}

// A Choice is what a Filter made of a loop.
type Choice uint8

// The choices.
const (
	Chosen  Choice = iota
	Context        // not chosen, but around one that is
	Omitted
)

// Choose marks the loops, and returns how many it chose.
func (n *Nest) Choose(f Filter) (chosen int) {
	within := n.within(f.Within)
	addressed := map[*Loop]bool{}
	for _, addr := range f.Addresses {
		if loop := n.LoopAt(addr); loop != nil {
			addressed[loop] = true
		}
	}
	for _, loop := range n.Loops {
		if addressed[loop.Parent] {
			addressed[loop] = true
		}
		if loop.Choice = Omitted; f.admits(loop) && (within == nil || within[loop.Node]) && (len(f.Addresses) == 0 || addressed[loop]) {
			loop.Choice = Chosen
			chosen++
		}
	}
	for _, loop := range slices.Backward(n.Loops) {
		if loop.Choice != Omitted && loop.Parent != nil && loop.Parent.Choice == Omitted {
			loop.Parent.Choice = Context
		}
	}
	return chosen
}

// within marks the nodes under a matching call, among those that lead to loops.
func (n *Nest) within(matches func(name, linkName string) bool) []bool {
	if matches == nil {
		return nil
	}
	marked := make([]bool, n.Proc.Tree.Len())
	for parent, children := range n.inner {
		for _, node := range children {
			step := n.Step(node)
			marked[node] = marked[parent] || step.Loop == nil && matches(step.Function, step.LinkName)
		}
	}
	return marked
}

func (f Filter) admits(loop *Loop) bool {
	if loop.Depth < f.MinDepth || f.Innermost && !loop.Innermost {
		return false
	}
	return len(f.Files) == 0 || f.Files.Match(loop.Position.File) || loop.Label != nil && f.Files.Match(loop.Label.Position.File)
}
