package debuginfo

import (
	"encoding/binary"
	"fmt"
	"sort"
)

// An outline is where a unit's functions, inlined calls and scopes are. Making
// it decodes no attribute, so code that is never asked for costs little.
type outline struct {
	functions []function
	inlines   []inlineEntry // in the order of the file, so a parent precedes its children
	scopes    []scope       // likewise
	noReturn  []uint64      // the functions that are declared so
	blocks    []blockEntry  // the lexical blocks, of Fortran only
	imports   bool          // it imports other units
	open      []level

	lastFunction uint64 // the offset of the latest entry for a function, or for code in one
}

type function struct {
	offset                 uint64
	firstInline, endInline int32 // a nested function's lie among them
	firstBlock, endBlock   int32 // likewise
}

type inlineEntry struct {
	offset   uint64
	function int32
	parent   int32 // none for a call by the function itself
}

// A scope is an entry that qualifies the names below it.
type scope struct {
	offset, end uint64
	parent      int32
	role        role
}

const none = -1

// A level is the innermost of each kind around an entry.
type level struct{ function, inline, scope int32 }

// smallestNest is less than a local class with one function that has code can take.
const smallestNest = 24

// scan walks all entries. It is the hottest loop on a large binary, so it
// reads the bytes itself and leaves the cursor for the rare forms.
func (o *outline) scan(u *unit) error {
	*o = outline{o.functions[:0], o.inlines[:0], o.scopes[:0], o.noReturn[:0], o.blocks[:0], false, o.open[:0], 0}
	data, table := u.source.info[:u.end], u.abbrevs
	canJump, flatTypes := u.source.littleEndian, u.language.IsC()
	at := level{none, none, none}
	for next := int(u.root); next < len(data); {
		next = table.pastInert(data, next)
		start, code := next, uint64(data[next])
		if next++; code >= 0x80 {
			if next < len(data) && data[next] < 0x80 {
				code, next = code&0x7f|uint64(data[next])<<7, next+1
			} else {
				code, next = abbrevCode(data, start)
			}
		}
		if code == 0 {
			if len(o.open) == 0 {
				break
			}
			at = o.leave(at, next)
			continue
		}
		a := table.find(code)
		if a == nil {
			return unknownAbbrev(start)
		}
		if a.firstStep != a.endStep {
			next = u.skipSteps(table.steps[a.firstStep:a.endStep], data, next)
		}
		if next += int(a.stepsTail); next > len(data) {
			return fmt.Errorf(".debug_info at offset %#x: truncated entry or unknown form", start)
		}
		if o.imports = o.imports || a.imports; a.noReturn {
			o.noReturn = append(o.noReturn, uint64(start))
		}
		if a.role >= roleAbstract {
			o.lastFunction = uint64(start)
		}
		if !a.children && a.role < roleFunction {
			continue
		}
		if a.siblingLast && canJump && a.role < roleFunction {
			sibling := int(u.offset) + int(binary.LittleEndian.Uint32(data[next-4:]))
			flat := a.role == roleLeaf || a.role == roleType && flatTypes || sibling-next < smallestNest && a.role == roleAbstract
			if flat && sibling > next && sibling <= len(data) {
				next = sibling
				continue
			}
		}
		if a.role < roleFunction && next < len(data) {
			// A function's declaration, with only its parameters below it, is the commonest parent.
			if next = table.pastInert(data, next); data[next] == 0 {
				next++
				continue
			}
		}
		if len(o.open) == MaxNesting {
			return fmt.Errorf(".debug_info at offset %#x: entries nest deeper than %d", start, MaxNesting)
		}
		if a.role == roleBlock && u.language.IsFortran() {
			o.blocks = append(o.blocks, blockEntry{uint64(start), at.function, int32(len(o.open))})
		}
		if at = o.enter(at, a.role, start); !a.children {
			at = o.leave(at, next)
		}
	}
	for len(o.open) > 0 {
		at = o.leave(at, len(data))
	}
	return nil
}

// skipSteps returns the offset after the last step, or one past the data on any damage.
func (u *unit) skipSteps(steps []field, data []byte, next int) int {
	for _, step := range steps {
		if next += int(step.before); next >= len(data) {
			return len(data) + 1
		}
		switch first, encoding := data[next], step.form.encoding; {
		case encoding == encString:
			for next < len(data) && data[next] != 0 {
				next++
			}
			next++
		case first < 0x80 && (encoding == encBlock || encoding == encBlock1):
			next += 1 + int(first)
		case encoding <= encSLEB:
			for next < len(data) && data[next] >= 0x80 {
				next++
			}
			next++
		default:
			c := u.entries(uint64(next))
			if u.read(&c, step.form); c.Err() != nil {
				return len(data) + 1
			}
			next = c.Offset()
		}
	}
	return next
}

func (o *outline) enter(at level, r role, offset int) level {
	o.open = append(o.open, at)
	switch r {
	case roleInline:
		if at.function != none {
			o.inlines = append(o.inlines, inlineEntry{uint64(offset), at.function, at.inline})
			at.inline = int32(len(o.inlines) - 1)
		}
		return at
	case roleFunction:
		at.function, at.inline = int32(len(o.functions)), none
		o.functions = append(o.functions, function{offset: uint64(offset), firstInline: int32(len(o.inlines)), firstBlock: int32(len(o.blocks))})
	case roleAbstract:
		at.function, at.inline = none, none
	case roleNone, roleLeaf, roleBlock:
		return at
	}
	o.scopes = append(o.scopes, scope{offset: uint64(offset), parent: at.scope, role: r})
	at.scope = int32(len(o.scopes) - 1)
	return at
}

func (o *outline) leave(at level, end int) level {
	outer := o.open[len(o.open)-1]
	o.open = o.open[:len(o.open)-1]
	if at.function != outer.function && at.function != none {
		f := &o.functions[at.function]
		f.endInline, f.endBlock = int32(len(o.inlines)), int32(len(o.blocks))
	}
	if at.scope != outer.scope {
		o.scopes[at.scope].end = uint64(end)
		if int(at.scope) == len(o.scopes)-1 && o.lastFunction <= o.scopes[at.scope].offset {
			o.scopes = o.scopes[:at.scope] // it qualifies no function's name, as is true of most
		}
	}
	return outer
}

// scopeAround returns the innermost scope that holds the entry at offset.
func scopeAround(scopes []scope, offset uint64) (scope, bool) {
	i := int32(sort.Search(len(scopes), func(i int) bool { return scopes[i].offset >= offset })) - 1
	for i != none && scopes[i].end <= offset {
		i = scopes[i].parent
	}
	if i == none {
		return scope{}, false
	}
	return scopes[i], true
}
