package debuginfo

import (
	"debug/dwarf"
	"fmt"

	"github.com/go-delve/delve/pkg/dwarf/op"

	"github.com/loopscope/loopscope/inline"
)

// Variables returns where a loaded unit's global and static variables are declared, by address.
// Little needs them, so this walks the entries again, and the scan of a unit stays lean.
func (u *Unit) Variables() (map[uint64]inline.Position, error) {
	found := map[uint64]inline.Position{}
	entries := u.entries
	if entries == nil || entries.kind == unitLineOnly {
		return nil, nil
	}
	data, table := entries.source.info[:entries.end], entries.abbrevs
	var e entry
	for next := int(entries.root); next < len(data); {
		start := next
		var code uint64
		if code, next = abbrevCode(data, start); code == 0 {
			continue
		}
		a := table.find(code)
		if a == nil {
			return found, unknownAbbrev(start)
		}
		if next = entries.skipSteps(table.steps[a.firstStep:a.endStep], data, next) + int(a.stepsTail); next > len(data) {
			return found, fmt.Errorf(".debug_info at offset %#x: truncated entry or unknown form", start)
		}
		if !a.hasExpression {
			continue
		}
		if err := entries.decode(uint64(start), &e); err != nil {
			return found, err
		}
		if addr, ok := entries.fixedAddress(e.values[slotLocation]); ok {
			decl, err := u.info.declaration(entries, reference{entries.source, uint64(start)})
			if err != nil {
				return found, err
			}
			found[addr] = inline.Position{File: u.info.Strings.Get(decl.File), Line: decl.Line}
		}
	}
	return found, nil
}

// isExpression reports whether an attribute is a variable's location, and one expression rather than a list.
func isExpression(tag dwarf.Tag, f field) bool {
	return tag == dwarf.TagVariable && f.slot == slotLocation && (f.form.encoding == encBlock || f.form.encoding == encBlock1)
}

// fixedAddress reads an expression that is an address and no more.
func (u *unit) fixedAddress(location value) (addr uint64, ok bool) {
	const addressIndex, gnuAddressIndex = 0xa1, 0xfb // DW_OP_addrx and its forerunner
	c := u.entries(location.number)
	c.Limit(c.ULEB()) // a length of one byte, as before DWARF 4, reads the same below 128
	var err error
	switch c.U8() {
	case byte(op.DW_OP_addr):
		addr = c.Uint(int(u.addrSize))
	case addressIndex, gnuAddressIndex:
		addr, err = u.address(value{c.ULEB(), classAddressIndex})
	default:
		return 0, false
	}
	return addr, err == nil && c.Err() == nil && c.Len() == 0
}
