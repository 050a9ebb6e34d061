package debuginfo

import (
	"debug/dwarf"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// HasSkeletons reports whether some unit leaves its entries to a split file.
// It reads the abbreviations alone, so nothing large is inflated.
func HasSkeletons(file *objfile.File) bool {
	const gnuSplitName, implicitConst = 0x2130, 0x21
	if file.DebugSection("addr") == nil {
		return false
	}
	data, _ := file.DebugSection("abbrev").Data() // the analysis reports any damage
	for c := cursor.New(".debug_abbrev", data, file.ByteOrder); c.Len() > 0; {
		if code := c.ULEB(); code == 0 {
			continue
		}
		c.ULEB() // the tag
		c.U8()   // whether it has children
		for attr, form := c.ULEB(), c.ULEB(); attr != 0 || form != 0; attr, form = c.ULEB(), c.ULEB() {
			if attr == gnuSplitName || attr == uint64(dwarf.AttrDwoName) {
				return true
			} else if form == implicitConst {
				c.SLEB()
			}
		}
	}
	return false
}

// MissingSplitUnits counts the skeletons whose split unit cannot be had.
func (d *Info) MissingSplitUnits() (count int) {
	var u Unit
	for _, h := range d.units {
		if u.main.openInto(d.main, h, &u.mainAbbrevs, true) != nil || !u.main.top.has(slotSplitName) {
			continue
		}
		u.main.files = &u.fileTable
		if _, err := u.fileTable.read(d, &u.main); err != nil || d.openSplit(&u.main, &u.split, &u.splitAbbrevs) != nil {
			count++
		}
	}
	return count
}
