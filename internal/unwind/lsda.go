package unwind

import "github.com/loopscope/loopscope/internal/cursor"

// A CallSite is a stretch of code whose exceptions go to a landing pad.
type CallSite struct{ Start, End, Pad uint64 }

// AppendCallSites appends the call sites of e that have a landing pad, in the
// table's order, which is by address. table is the binary's bytes from e.LSDA
// on. The format is that of gcc's personality routines, which clang, Rust, Ada
// and C's cleanup attribute share.
func (ix *Index) AppendCallSites(sites []CallSite, e Entry, table []byte) ([]CallSite, error) {
	c := cursor.New("exception table", table, ix.eh.order)
	size := ix.eh.addressSize
	padBase := e.Start
	if enc := encoding(c.U8()); enc != omitted {
		padBase = enc.pointer(&c, size, e.LSDA)
	}
	if encoding(c.U8()) != omitted {
		c.ULEB() // offset of the type table
	}
	enc := encoding(c.U8())
	c.Limit(c.ULEB())
	// With basic-block sections the length runs on over the tables of the
	// function's other parts, so stop at a site that cannot be this part's.
	for covered := e.Start; c.Len() > 0 && covered < e.End; {
		start := e.Start + enc.value(&c, size)
		end := start + enc.value(&c, size)
		pad := enc.value(&c, size)
		c.ULEB() // action
		if c.Err() != nil || start < covered || end < start || end > e.End {
			break
		}
		if pad != 0 {
			sites = append(sites, CallSite{start, end, padBase + pad})
		}
		covered = end
	}
	return sites, c.Err()
}
