package debuginfo

import (
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/loopscope/loopscope/inline"
)

// isLive tells real code from what the linker discarded, whose addresses it
// sets to 0 or to all ones. Code stands at 0 where we placed it, and in firmware.
func (d *Info) isLive(r inline.Range) bool {
	return r.Start < r.End && d.Code.IsCode(r.Start) && (r.Start != 0 || d.Code.Relocatable() || d.extents().runFromZeroTo(r.End))
}

// isLiveFunction knows that gold moves a discarded section to 0 as a whole,
// which lays the later functions in it over real code.
func (u *Unit) isLiveFunction(r inline.Range) bool {
	return u.info.isLive(r) && (r.End > u.discardedEnd || u.info.Code.Section(".note.gnu.gold-version") == nil || !u.info.extents().contradict(r))
}

// extents are sorted and disjoint.
type extents []inline.Range

// readExtents lists the functions of the symbol table, which few binaries come to need.
func (d *Info) readExtents() extents {
	var found extents
	symbols := d.main.file.Symbols(elf.SHT_SYMTAB)
	for i := range symbols.Len() {
		if sym := symbols.At(i); sym.Type == elf.STT_FUNC && symbols.InCode(sym) {
			if d.Code.Machine == elf.EM_ARM {
				sym.Addr &^= 1 // marks Thumb code
			}
			found = append(found, inline.Range{Start: sym.Addr, End: sym.Addr + sym.Size})
		}
	}
	slices.SortFunc(found, func(a, b inline.Range) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End)) })
	return makeDisjoint(found, func(r *inline.Range) *inline.Range { return r }, compareStarts)
}

// meeting returns the first that shares a byte with r.
func (e extents) meeting(r inline.Range) (inline.Range, bool) {
	if i := sort.Search(len(e), func(i int) bool { return e[i].End > r.Start }); i < len(e) && e[i].Start < r.End {
		return e[i], true
	}
	return inline.Range{}, false
}

// runFromZeroTo reports whether one function starts at 0, and one ends at end.
func (e extents) runFromZeroTo(end uint64) bool {
	last, _ := e.meeting(inline.Range{Start: end - 1, End: end})
	return last.End == end && e[0].Start == 0
}

// contradict reports whether another function than r has some of its bytes.
// DWARF may start a function after its symbol, past a patchable entry.
func (e extents) contradict(r inline.Range) bool {
	met, found := e.meeting(r)
	return found && (r.Start < met.Start || r.End != met.End)
}
