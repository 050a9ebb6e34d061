package debuginfo

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// An entry holds those attributes of a debug entry that have a slot.
type entry struct {
	present uint32 // a bit per slot; the other values are stale
	values  [numSlots]value
}

func (e *entry) has(s slot) bool { return e.present&(1<<s) != 0 }

// number returns a constant or an offset, or 0 if it is absent.
func (e *entry) number(s slot) uint64 {
	if !e.has(s) {
		return 0
	}
	return e.values[s].number
}

// decode reads the entry at a section offset within the unit. Nearly all
// values are small numbers, which it takes without a cursor.
func (u *unit) decode(offset uint64, e *entry) error {
	data := u.source.info[:u.end]
	code, next := abbrevCode(data, int(min(offset, u.end)))
	a := u.abbrevs.find(code)
	if a == nil {
		return unknownAbbrev(int(offset))
	}
	lastWord := len(data) - 8
	if !u.source.littleEndian {
		lastWord = -1
	}
	var present uint32
	fields := u.abbrevs.fields[a.firstField:a.endField]
	for i := range fields {
		f := &fields[i]
		next += int(f.before)
		present |= 1 << (f.slot % 32)
		switch size := f.form.encoding; {
		case size-1 < 8 && next <= lastWord:
			spare := (64 - 8*size) % 64
			e.values[f.slot] = value{binary.LittleEndian.Uint64(data[next:]) << spare >> spare, f.form.class}
			next += int(size)
		case size == encImplicit:
			e.values[f.slot] = value{uint64(f.implicit), classConstant}
		default:
			c := u.entries(uint64(next))
			if e.values[f.slot] = u.read(&c, f.form); c.Err() != nil {
				return c.Err()
			}
			next = c.Offset()
		}
	}
	e.present = present
	return nil
}

// abbrevCode reads the number that starts an entry. Past the data, it gives one that no table has.
func abbrevCode(data []byte, start int) (code uint64, next int) {
	if start < len(data) && data[start] < 0x80 {
		return uint64(data[start]), start + 1
	}
	code, size := binary.Uvarint(data[start:])
	if size <= 0 {
		return 1<<64 - 1, len(data)
	}
	return code, start + size
}

func unknownAbbrev(offset int) error {
	return fmt.Errorf(".debug_info at offset %#x: unknown abbreviation", offset)
}

func (u *unit) entries(offset uint64) cursor.Cursor {
	return u.source.cursor(".debug_info", u.source.info[:u.end], offset)
}

// text returns a string attribute, or "" if it is absent or in a missing supplementary file.
func (u *unit) text(e *entry, s slot) (string, error) {
	if !e.has(s) {
		return "", nil
	}
	return u.resolveString(e.values[s], u.source.info)
}

// resolveString follows a string value that was read from the section holder.
func (u *unit) resolveString(v value, holder []byte) (string, error) {
	s, table := u.source, holder
	switch v.class {
	case classString:
	case classStrp:
		table = s.str
	case classLineStrp:
		table = s.lineStr
	case classSupplementaryStrp:
		if s.supplementary == nil {
			return "", nil
		}
		table = s.supplementary.str
	case classStringIndex:
		c := s.cursor(".debug_str_offsets", s.strOffsets, u.strOffsetsBase+v.number*uint64(u.offsetSize))
		if table, v.number = s.str, c.Uint(int(u.offsetSize)); c.Err() != nil {
			return "", c.Err()
		}
	default:
		return "", errors.New("a name is not a string")
	}
	text, ok := cursor.StringAt(table, v.number)
	if !ok {
		return "", fmt.Errorf("no string at offset %#x", v.number)
	}
	return text, nil
}

func (u *unit) address(v value) (uint64, error) {
	var past uint64
	switch v.class {
	case classAddressIndex:
	case classIndexOffset:
		v.number, past = v.number>>32, uint64(uint32(v.number))
	default:
		return v.number, nil
	}
	c := u.source.cursor(".debug_addr", u.source.addr, u.addrBase+v.number*uint64(u.addrSize))
	return c.Uint(int(u.addrSize)) + past, c.Err()
}

// A reference is the place of an entry. The zero value leads nowhere.
type reference struct {
	source *source
	offset uint64
}

func (u *unit) reference(v value) reference {
	switch v.class {
	case classUnitRef:
		return reference{u.source, u.offset + v.number}
	case classSectionRef:
		return reference{u.source, v.number}
	case classSupplementaryRef:
		return reference{u.source.supplementary, v.number}
	}
	return reference{}
}

// next returns the entry that an instance or a definition completes.
func (u *unit) next(e *entry) reference {
	switch {
	case e.has(slotOrigin):
		return u.reference(e.values[slotOrigin])
	case e.has(slotSpecification):
		return u.reference(e.values[slotSpecification])
	}
	return reference{}
}
