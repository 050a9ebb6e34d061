package loops

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/base/scratch"
)

// arrange fills the forest with the found loops in preorder, siblings by header.
func (f *Finder) arrange() {
	f.listChildren()
	forest := &f.forest
	f.place = scratch.Resized(f.place, len(f.found))
	stack := append(f.work[:0], f.children.of(0)...)
	for len(stack) > 0 {
		id := stack[len(stack)-1]
		stack = append(stack[:len(stack)-1], f.children.of(id+1)...)
		f.place[id] = LoopID(len(forest.Loops))
		forest.add(f.found[id], f.place)
	}
	f.work = stack
	f.assignBlocks()
	forest.index()
}

// add appends a loop. ids turns its Parent into an ID of the forest.
func (f *Forest) add(loop Loop, ids []LoopID) {
	loop.End, loop.Depth = LoopID(len(f.Loops))+1, 1
	if loop.Parent != None {
		loop.Parent = ids[loop.Parent]
		loop.Depth += f.Loops[loop.Parent].Depth
	}
	f.Loops = append(f.Loops, loop)
}

// index works out each loop's End and own blocks.
func (f *Forest) index() {
	for _, loop := range slices.Backward(f.Loops) {
		if loop.Parent != None {
			parent := &f.Loops[loop.Parent]
			parent.End = max(parent.End, loop.End)
		}
	}
	f.own.reset(len(f.Loops), len(f.innermost))
	for _, loop := range f.innermost {
		if loop != None {
			f.own.count(BlockID(loop))
		}
	}
	f.own.layOut()
	for b, loop := range f.innermost {
		if loop != None {
			f.own.add(BlockID(loop), BlockID(b))
		}
	}
}

// listChildren lists the loops inside each found loop, under its number plus
// one, by descending header.
func (f *Finder) listChildren() {
	f.byHeader = scratch.Resized(f.byHeader, len(f.found))
	f.children.reset(len(f.found)+1, len(f.found))
	for id := range f.found {
		loop := &f.found[id]
		if !loop.Irreducible {
			loop.Parent = f.within[loop.Header]
		}
		f.byHeader[id] = LoopID(id)
		f.children.count(BlockID(loop.Parent + 1))
	}
	slices.SortFunc(f.byHeader, func(a, b LoopID) int { return cmp.Compare(f.found[b].Header, f.found[a].Header) })
	f.children.layOut()
	for _, id := range f.byHeader {
		f.children.add(BlockID(f.found[id].Parent+1), BlockID(id))
	}
}

func (f *Finder) assignBlocks() {
	forest := &f.forest
	forest.innermost = scratch.Resized(forest.innermost, f.graph.Len())
	for b, loop := range f.headed {
		if loop == None {
			loop = f.within[b]
		}
		if loop != None {
			loop = f.place[loop]
		}
		forest.innermost[b] = loop
	}
}
