package unwind

import (
	"iter"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A CallSite is a stretch of code whose exceptions go to a landing pad.
type CallSite struct{ Start, End, Pad uint64 }

// CallSites yields the call sites of e that have a landing pad, by address, as
// far as they can be read. table is the binary's bytes from e.LSDA on. The
// format is that of gcc's personality routines, which clang, Rust, Ada and C's
// cleanup attribute share.
func (ix *Index) CallSites(e Entry, table []byte) iter.Seq[CallSite] {
	return func(yield func(CallSite) bool) {
		c := cursor.New("exception table", table, ix.eh.order)
		size := ix.eh.addressSize
		padBase, enc := readTableHeader(&c, e, size)
		// With basic-block sections the table's length runs on over those of the
		// function's other parts, so stop at a site that cannot be this part's.
		for covered := e.Start; c.Len() > 0 && covered < e.End; {
			start := e.Start + enc.value(&c, size)
			end := start + enc.value(&c, size)
			pad := enc.value(&c, size)
			c.ULEB() // action
			if c.Err() != nil || start < covered || end < start || end > e.End {
				return
			}
			if pad != 0 && !yield(CallSite{start, end, padBase + pad}) {
				return
			}
			covered = end
		}
	}
}

// readTableHeader leaves c on the call sites, and limits it to them.
func readTableHeader(c *cursor.Cursor, e Entry, addressSize int) (padBase uint64, sites encoding) {
	padBase = e.Start
	if enc := encoding(c.U8()); enc != omitted {
		padBase = enc.pointer(c, addressSize, e.LSDA)
	}
	if encoding(c.U8()) != omitted {
		c.ULEB() // offset of the type table
	}
	sites = encoding(c.U8())
	c.Limit(c.ULEB())
	return padBase, sites
}
