package debuginfo

import "github.com/loopscope/loopscope/inline"

// A blockEntry is where a lexical block with code is described.
type blockEntry struct {
	offset          uint64
	function, depth int32
}

// A Block is a lexical block.
type Block struct {
	Ranges []inline.Range
	Depth  int32 // greater than that of any block around it
}

// Blocks returns the lexical blocks of the Fortran function at addr, each before those
// inside it, and without any that is damaged. They are valid until the Reader's next use.
// In other languages, where nearly every function has blocks, they are not read.
func (r *Reader) Blocks(u *Unit, addr uint64) []Block {
	r.blocks, r.ranges = r.blocks[:0], r.ranges[:0]
	var e entry
	for _, owner := range u.ownersIn(inline.Range{Start: addr, End: addr + 1}) {
		function := u.outline.functions[owner.function]
		for _, block := range u.outline.blocks[function.firstBlock:function.endBlock] {
			if block.function != owner.function || u.entries.decode(block.offset, &e) != nil {
				continue
			}
			if ranges, err := u.entries.appendRanges(r.ranges, &e); err == nil {
				r.blocks, r.ranges = append(r.blocks, Block{ranges[len(r.ranges):], block.depth}), ranges
			}
		}
	}
	return r.blocks
}
