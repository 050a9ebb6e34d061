package loops

import "slices"

// Clone returns a copy that outlasts the reuse of g.
func (g *Graph) Clone() Graph { return Graph{g.succs.clone(), g.preds.clone()} }

// Clone returns a copy that outlasts the reuse of its Finder, and refers to a clone of its graph.
func (f *Forest) Clone(graph *Graph) *Forest {
	return &Forest{slices.Clone(f.Loops), graph, f.reached, slices.Clone(f.innermost), slices.Clone(f.root), f.own.clone(), nil}
}

func (a *adjacency) clone() adjacency { return adjacency{slices.Clone(a.first), slices.Clone(a.items)} }
