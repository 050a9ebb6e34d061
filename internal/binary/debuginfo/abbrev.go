package debuginfo

import (
	"debug/dwarf"
	"math"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A role is what the scan of a unit does with an entry.
type role uint8

const (
	roleNone      role = iota
	roleLeaf           // nothing that we use can lie below it
	roleNamespace      // or a module
	roleType           // a class, structure or union
	roleAbstract       // a function with no code of its own
	roleFunction
	roleInline
	roleBlock // a lexical block with code
)

// A field is an attribute that cannot be jumped over, with the fixed-size ones before it.
type field struct {
	before   uint32
	implicit int32
	form     form
	slot     slot
}

// An abbrev is the plan for one kind of entry.
type abbrev struct {
	defined     bool
	children    bool
	siblingLast bool // its last four bytes say where its children end
	noReturn    bool // a function that is declared so
	imports     bool // another unit
	partial     bool // the root of a unit that others import
	role        role

	hasExpression bool // a variable with one location

	firstField, endField int32 // to decode it; into abbrevTable.fields
	firstStep, endStep   int32 // to skip it; into abbrevTable.steps
	stepsTail            uint32
}

func (a *abbrev) inertSize() uint8 {
	if a.children || a.imports || a.role >= roleAbstract || a.firstStep != a.endStep || a.stepsTail >= math.MaxUint8 {
		return 0
	}
	return uint8(1 + a.stepsTail)
}

type abbrevKey struct {
	source *source
	offset uint64
	layout layout
}

// Compilers number abbreviations from 1 upward. Codes far past that go to a map.
const denseSlack = 1024

type abbrevTable struct {
	key    abbrevKey
	dense  []abbrev
	sparse map[uint64]*abbrev
	fields []field
	steps  []field

	// inertSizes gives, by an entry's first byte, its whole size if that is fixed and the scan has no use for it, or else 0.
	inertSizes [256]uint8
}

func (t *abbrevTable) find(code uint64) *abbrev {
	if code < uint64(len(t.dense)) && t.dense[code].defined {
		return &t.dense[code]
	}
	return t.sparse[code]
}

// pastInert passes over inert entries from next on, but never to the end of the data.
func (t *abbrevTable) pastInert(data []byte, next int) int {
	for {
		size := int(t.inertSizes[data[next]])
		if size == 0 || next+size >= len(data) {
			return next
		}
		next += size
	}
}

// load reads the table at key, unless it holds it already. With a code other
// than 0 it may stop as soon as it has that one.
func (t *abbrevTable) load(key abbrevKey, only uint64) error {
	if t.key == key {
		return nil
	}
	*t = abbrevTable{dense: t.dense[:0], fields: t.fields[:0], steps: t.steps[:0]}
	c := key.source.cursor(".debug_abbrev", key.source.abbrev, key.offset)
	for count := uint64(0); c.Len() > 0; count++ {
		code := c.ULEB()
		if code == 0 {
			break
		}
		t.define(code, t.readAbbrev(&c, key.layout), code < 2*count+denseSlack)
		if code == only {
			return c.Err()
		}
	}
	if c.Err() == nil {
		t.key = key
	}
	return c.Err()
}

func (t *abbrevTable) define(code uint64, a abbrev, dense bool) {
	if !dense {
		if t.sparse == nil {
			t.sparse = map[uint64]*abbrev{}
		}
		t.sparse[code] = new(a)
		return
	}
	for uint64(len(t.dense)) <= code {
		t.dense = append(t.dense, abbrev{})
	}
	if t.dense[code] = a; code < 0x80 {
		t.inertSizes[code] = a.inertSize()
	}
}

func (t *abbrevTable) readAbbrev(c *cursor.Cursor, l layout) abbrev {
	tag := dwarf.Tag(c.ULEB())
	a := abbrev{defined: true, children: c.U8() != 0, firstField: int32(len(t.fields)), firstStep: int32(len(t.steps))}
	a.partial, a.imports = tag == dwarf.TagPartialUnit, tag == dwarf.TagImportedUnit
	hasCode, unusedBytes := false, uint32(0)
	for {
		attribute, formCode := c.ULEBPair()
		if attribute == 0 && formCode == 0 {
			break
		}
		f := field{form: l.form(formCode), slot: slotOf(attribute)}
		hasCode = hasCode || f.slot == slotLowPC || f.slot == slotRanges
		a.noReturn = a.noReturn || attribute == uint64(dwarf.AttrNoreturn) && tag == dwarf.TagSubprogram
		a.siblingLast = attribute == uint64(dwarf.AttrSibling) && f.form == form{4, classUnitRef}
		a.hasExpression = a.hasExpression || isExpression(tag, f)
		size, fixed := uint32(f.form.encoding), f.form.encoding <= 16
		if f.form.encoding == encImplicit {
			f.implicit, size, fixed = int32(c.SLEB()), 0, true
		}
		if fixed {
			a.stepsTail += size
		} else {
			f.before, a.stepsTail = a.stepsTail, 0
			t.steps = append(t.steps, f)
		}
		if fixed && f.slot == 0 {
			unusedBytes += size
		} else {
			f.before, unusedBytes = unusedBytes, 0
			t.fields = append(t.fields, f)
		}
	}
	for len(t.fields) > int(a.firstField) && t.fields[len(t.fields)-1].slot == 0 {
		t.fields = t.fields[:len(t.fields)-1]
	}
	a.role, a.endField, a.endStep = roleOf(tag, hasCode), int32(len(t.fields)), int32(len(t.steps))
	return a
}

func roleOf(tag dwarf.Tag, hasCode bool) role {
	const tagGNUCallSite = 0x4109
	switch tag {
	case dwarf.TagSubprogram:
		if hasCode {
			return roleFunction
		}
		return roleAbstract
	case dwarf.TagInlinedSubroutine:
		return roleInline
	case dwarf.TagLexDwarfBlock:
		if hasCode {
			return roleBlock
		}
	case dwarf.TagNamespace, dwarf.TagModule:
		return roleNamespace
	case dwarf.TagClassType, dwarf.TagStructType, dwarf.TagUnionType:
		return roleType
	case dwarf.TagSubroutineType, dwarf.TagArrayType, dwarf.TagCallSite, tagGNUCallSite, dwarf.TagEnumerationType:
		return roleLeaf
	}
	return roleNone
}
