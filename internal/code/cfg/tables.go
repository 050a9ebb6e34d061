package cfg

import (
	"encoding/binary"
	"slices"

	"github.com/loopscope/loopscope/internal/code/cfg/slicer"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// An indirectJump is a jump whose target is computed.
type indirectJump struct {
	transfer int32
	resolved bool
	tailCall bool // it takes the stack frame down first, or its target is not computed here
}

func (j indirectJump) unresolved() bool { return !j.resolved && !j.tailCall }

// A dispatch is one way in which a jump gets its target.
type dispatch struct {
	jump int32 // index into jumps
	slicer.Table
}

// A tableFinder links indirect jumps to their targets.
type tableFinder struct {
	*blockSet
	jumps       []indirectJump
	dispatches  []dispatch
	tableStarts []uint64 // sorted
	lastRead    dispatch
	cases       []pos // of lastRead

	slicer        slicer.Slicer
	scratch       []isa.Effect
	referenced    []uint64 // sorted; see references
	hasReferences bool
}

func (f *tableFinder) startsTable(addr uint64) bool {
	_, found := slices.BinarySearch(f.tableStarts, addr)
	return found
}

// resolve links indirect jumps to the cases in their tables. A table's
// address may be set on a path through another switch, so it goes in rounds.
func (f *tableFinder) resolve(blocks *blockSet) {
	f.blockSet = blocks
	f.jumps, f.dispatches, f.tableStarts, f.hasReferences = f.jumps[:0], f.dispatches[:0], f.tableStarts[:0], false
	f.cases = f.cases[:0]
	for i := range f.transfers {
		if t := &f.transfers[i]; t.flow == isa.IndirectJump && t.target == 0 {
			f.jumps = append(f.jumps, indirectJump{transfer: int32(i)})
		}
	}
	if len(f.jumps) > 0 && f.lister != nil {
		f.linkListedTargets()
	}
	if len(f.jumps) == 0 || f.lifter == nil {
		return
	}
	// Searching may use half of the budget, so that what is left pays for a partial graph.
	for reserve := f.budget / 2; f.budget > reserve && f.findDispatches(reserve); {
		f.connect()
	}
}

func (f *tableFinder) linkListedTargets() {
	for i, jump := range f.jumps {
		for _, addr := range f.lister.Targets(f.addrOf(f.transfers[jump.transfer].at)) {
			if f.budget >= 0 {
				f.linkCases(dispatch{int32(i), slicer.Table{Base: addr}})
			}
		}
	}
	f.connect()
}

// findDispatches tries the jumps that are not yet resolved, and reports whether that added edges.
func (f *tableFinder) findDispatches(reserve int) bool {
	known, links := len(f.dispatches), len(f.links)
	f.slicer.Reset(&f.graph.Graph, f, f.lifter.Convention(), &f.budget)
	for i := range f.jumps {
		if jump := &f.jumps[i]; !jump.resolved && f.budget > reserve {
			t := &f.transfers[jump.transfer]
			id := f.blockAt(f.leaders.before(t.at + 1))
			var tables []slicer.Table
			tables, jump.tailCall = f.slicer.Jump(id, t.via)
			for _, table := range tables {
				f.dispatches = append(f.dispatches, dispatch{int32(i), table})
			}
		}
	}
	for _, d := range f.dispatches[known:] {
		if d.Size != 0 {
			f.tableStarts = append(f.tableStarts, d.Addr)
		}
	}
	slices.Sort(f.tableStarts)
	for _, d := range f.dispatches[known:] {
		f.linkCases(d)
	}
	return len(f.links) > links
}

// maxTableLinks keeps the edges of a threaded interpreter from growing with the
// square of its handlers. Past it, jumps that share their cases go through one of them.
const maxTableLinks = 1 << 18

func (f *tableFinder) linkCases(d dispatch) {
	jump := &f.jumps[d.jump]
	t := &f.transfers[jump.transfer]
	if hub := f.lastRead; len(f.links) > maxTableLinks && d.Size != 0 && hub.Addr == d.Addr && hub.Base == d.Base && len(f.cases) > 0 {
		f.addLink(t.at, f.transfers[f.jumps[hub.jump].transfer].at)
		jump.resolved, t.leaves = true, false
		return
	}
	f.cases, f.lastRead = f.cases[:0], d
	if d.Size != 0 {
		f.readCases(d.Table)
		jump.resolved = jump.resolved || len(f.cases) > 0
	} else if to := f.caseAt(d.Base); to != nowhere {
		f.cases = append(f.cases, to)
		jump.resolved = true
	}
	for _, to := range f.cases {
		f.addLink(t.at, to)
		t.leaves = false
	}
}

// caseAt returns the position of addr if a table can lead there, or nowhere.
// The entry is left out, since a table that holds it is one of functions.
func (f *tableFinder) caseAt(addr uint64) pos {
	if at := f.posOf(addr); at != nowhere && at != f.entry && f.starts.has(at) {
		return at
	}
	return nowhere
}

// readCases lists the distinct runs of t's targets that lie in the procedure.
func (f *tableFinder) readCases(t slicer.Table) {
	data := f.program.At(t.Addr)
	count := min(t.Extent.Most, f.entriesBeforeNextTable(t, len(data)))
	// Missing cases go to a default that may be empty, or in a cold part that
	// stands alone. Beyond the entries known to exist, allow one such address.
	hole, hasHole, sound := uint64(0), false, 0
	for i := 0; i < count && f.budget >= 0; i++ {
		f.budget--
		addr := f.tableTarget(t, data, i)
		to := f.caseAt(addr)
		switch certain := i < t.Extent.Least; {
		case to != nowhere:
			f.cases = append(f.cases, to)
			if certain || t.Size == 8 || f.mayStartCase(to) {
				sound = len(f.cases)
			}
		case certain:
		case hasHole && addr != hole:
			count = i
		default:
			hole, hasHole = addr, true
		}
	}
	f.cases = slices.Compact(f.cases[:sound])
}

// mayStartCase reports whether a block starts at a position, as is true of most
// cases and of few addresses that come from reading past a table's end.
func (f *tableFinder) mayStartCase(at pos) bool {
	if f.leaders.has(at) {
		return true
	}
	previous := f.starts.before(at)
	rest := f.transfersFrom(previous)
	return f.nops.has(previous) || len(rest) > 0 && rest[0].at == previous
}

func (f *tableFinder) entriesBeforeNextTable(t slicer.Table, available int) int {
	end := t.Addr + uint64(available)
	limits := [2][]uint64{f.tableStarts}
	if t.Extent.Least < t.Extent.Most && t.Size < 8 {
		// Relative entries of the next table can look like ours.
		limits[1] = f.references()
		end = min(end, f.referenceAfterProcedure(t))
	}
	for _, addrs := range limits {
		if i, _ := slices.BinarySearch(addrs, t.Addr+1); i < len(addrs) {
			end = min(end, addrs[i])
		}
	}
	if end-t.Addr < uint64(t.Size) {
		return 0
	}
	return int((end-t.Addr-uint64(t.Size))>>t.Stride) + 1
}

func (f *tableFinder) tableTarget(t slicer.Table, data []byte, i int) uint64 {
	offset := i << t.Stride
	var entry uint64
	switch data = data[offset:]; t.Size {
	case 1:
		entry = uint64(data[0])
	case 2:
		entry = uint64(binary.LittleEndian.Uint16(data))
	case 4:
		entry = uint64(binary.LittleEndian.Uint32(data))
	default:
		entry, _ = f.program.Pointer(t.Addr + uint64(offset))
	}
	if t.Signed {
		entry = uint64(isa.SignExtend(entry, 8*uint(t.Size)))
	}
	return t.Base + entry<<t.Shift
}

// AppendEffects, FallsInto, At and Pointer make a tableFinder a slicer.Code.

func (f *tableFinder) AppendEffects(effects []isa.Effect, id loops.BlockID) []isa.Effect {
	blk := f.blocks[id]
	if t := f.lastTransfer(&blk); t != nil && t.via != isa.Zero {
		blk.end = t.at // the call in a thunk changes no register
	}
	return f.lift(effects, blk.start, blk.end)
}

func (f *tableFinder) FallsInto(from, to loops.BlockID) bool {
	return f.blocks[from].end == f.blocks[to].start
}

func (f *tableFinder) At(addr uint64) []byte { return f.program.At(addr) }

func (f *tableFinder) Pointer(addr uint64) (uint64, bool) { return f.program.Pointer(addr) }
