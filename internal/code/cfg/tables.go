package cfg

import (
	"encoding/binary"
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// A table is an array whose entries give the targets of a jump: each is base + entry<<shift.
type table struct {
	addr   uint64
	base   uint64
	size   uint8 // of an entry
	stride uint8 // log2 of the distance between entries
	shift  uint8
	signed bool
	extent extent
}

// An indirectJump is a jump whose target is computed.
type indirectJump struct {
	transfer int32
	resolved bool
	tailCall bool // it takes the stack frame down first, or its target is not computed here
}

func (j indirectJump) unresolved() bool { return !j.resolved && !j.tailCall }

// A dispatch is one way in which a jump gets its target: a table, or with a size of 0 the constant base.
type dispatch struct {
	jump int32 // index into jumps
	table
}

type tableFinder struct {
	jumps      []indirectJump
	dispatches []dispatch
	starts     []uint64 // of the tables, sorted
	lastRead   dispatch
	cases      []pos // of lastRead

	slicer
	scratch       []isa.Effect
	referenced    []uint64 // sorted; see references
	hasReferences bool
}

func (f *tableFinder) startsTable(addr uint64) bool {
	_, found := slices.BinarySearch(f.starts, addr)
	return found
}

// resolveTables links indirect jumps to the cases in their tables. A table's
// address may be set on a path through another switch, so it goes in rounds.
func (b *Builder) resolveTables() {
	f := &b.tables
	f.jumps, f.dispatches, f.starts, f.hasReferences = f.jumps[:0], f.dispatches[:0], f.starts[:0], false
	f.cases = f.cases[:0]
	for i := range b.transfers {
		if t := &b.transfers[i]; t.flow == isa.IndirectJump && t.target == 0 {
			f.jumps = append(f.jumps, indirectJump{transfer: int32(i)})
		}
	}
	if len(f.jumps) > 0 && b.lister != nil {
		b.linkListedTargets()
	}
	if len(f.jumps) == 0 || b.lifter == nil {
		return
	}
	// Searching may use half of the budget, so that what is left pays for a partial graph.
	for reserve := b.budget / 2; b.budget > reserve && b.findDispatches(reserve); {
		b.connect()
	}
}

func (b *Builder) linkListedTargets() {
	for i, jump := range b.tables.jumps {
		for _, addr := range b.lister.Targets(b.addrOf(b.transfers[jump.transfer].at)) {
			if b.budget >= 0 {
				b.linkCases(dispatch{int32(i), table{base: addr}})
			}
		}
	}
	b.connect()
}

// findDispatches tries the jumps that are not yet resolved, and reports whether that added edges.
func (b *Builder) findDispatches(reserve int) bool {
	f := &b.tables
	known, links := len(f.dispatches), len(b.links)
	f.startRound(b)
	for i := range f.jumps {
		if jump := &f.jumps[i]; !jump.resolved && b.budget > reserve {
			t := &b.transfers[jump.transfer]
			id := b.blockAt(b.leaders.before(t.at + 1))
			targets, computed := f.jumpTargets(id, t.via)
			jump.tailCall = !computed || f.popsFrame(id)
			f.addDispatches(int32(i), targets)
		}
	}
	for _, d := range f.dispatches[known:] {
		if d.size != 0 {
			f.starts = append(f.starts, d.addr)
		}
	}
	slices.Sort(f.starts)
	for _, d := range f.dispatches[known:] {
		b.linkCases(d)
	}
	return len(b.links) > links
}

func (f *tableFinder) addDispatches(jump int32, targets []value) {
	first := len(f.dispatches)
	for _, v := range targets {
		d := dispatch{jump, table{base: v.offset}}
		if v.kind == tableEntry {
			d.table, d.base, d.shift = v.table, v.offset, v.shift
			d.extent = f.extentOf(v.index)
		}
		// The handlers of a threaded interpreter all load from one table.
		if last := len(f.dispatches) - 1; last < first || f.dispatches[last] != d {
			f.dispatches = append(f.dispatches, d)
		}
	}
}

// maxTableLinks keeps the edges of a threaded interpreter from growing with the
// square of its handlers. Past it, jumps that share their cases go through one of them.
const maxTableLinks = 1 << 18

func (b *Builder) linkCases(d dispatch) {
	f := &b.tables
	jump := &f.jumps[d.jump]
	t := &b.transfers[jump.transfer]
	if hub := f.lastRead; len(b.links) > maxTableLinks && d.size != 0 && hub.addr == d.addr && hub.base == d.base && len(f.cases) > 0 {
		b.addLink(t.at, b.transfers[f.jumps[hub.jump].transfer].at)
		jump.resolved, t.leaves = true, false
		return
	}
	f.cases, f.lastRead = f.cases[:0], d
	if d.size != 0 {
		b.readCases(d.table)
		jump.resolved = jump.resolved || len(f.cases) > 0
	} else if to := b.caseAt(d.base); to != nowhere {
		f.cases = append(f.cases, to)
		jump.resolved = true
	}
	for _, to := range f.cases {
		b.addLink(t.at, to)
		t.leaves = false
	}
}

// caseAt returns the position of addr if a table can lead there, or nowhere.
// The entry is left out, since a table that holds it is one of functions.
func (b *Builder) caseAt(addr uint64) pos {
	if at := b.posOf(addr); at != nowhere && at != b.entry && b.starts.has(at) {
		return at
	}
	return nowhere
}

// readCases lists the distinct runs of t's targets that lie in the procedure.
func (b *Builder) readCases(t table) {
	f := &b.tables
	data := b.program.At(t.addr)
	count := min(t.extent.most, b.entriesBeforeNextTable(t, len(data)))
	// Missing cases go to a default that may be empty, or in a cold part that
	// stands alone. Beyond the entries known to exist, allow one such address.
	hole, hasHole, sound := uint64(0), false, 0
	for i := 0; i < count && b.budget >= 0; i++ {
		b.budget--
		addr := b.tableTarget(t, data, i)
		to := b.caseAt(addr)
		switch certain := i < t.extent.least; {
		case to != nowhere:
			f.cases = append(f.cases, to)
			if certain || t.size == 8 || b.mayStartCase(to) {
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
func (b *Builder) mayStartCase(at pos) bool {
	if b.leaders.has(at) {
		return true
	}
	previous := b.starts.before(at)
	rest := b.transfersFrom(previous)
	return b.nops.has(previous) || len(rest) > 0 && rest[0].at == previous
}

func (b *Builder) entriesBeforeNextTable(t table, available int) int {
	end := t.addr + uint64(available)
	limits := [2][]uint64{b.tables.starts}
	if t.extent.least < t.extent.most && t.size < 8 {
		// Relative entries of the next table can look like ours.
		limits[1] = b.references()
		end = min(end, b.referenceAfterProcedure(t))
	}
	for _, addrs := range limits {
		if i, _ := slices.BinarySearch(addrs, t.addr+1); i < len(addrs) {
			end = min(end, addrs[i])
		}
	}
	if end-t.addr < uint64(t.size) {
		return 0
	}
	return int((end-t.addr-uint64(t.size))>>t.stride) + 1
}

func (b *Builder) tableTarget(t table, data []byte, i int) uint64 {
	offset := i << t.stride
	var entry uint64
	switch data = data[offset:]; t.size {
	case 1:
		entry = uint64(data[0])
	case 2:
		entry = uint64(binary.LittleEndian.Uint16(data))
	case 4:
		entry = uint64(binary.LittleEndian.Uint32(data))
	default:
		entry, _ = b.program.Pointer(t.addr + uint64(offset))
	}
	if t.signed {
		entry = uint64(isa.SignExtend(entry, 8*uint(t.size)))
	}
	return t.base + entry<<t.shift
}
