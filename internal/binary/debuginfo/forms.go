package debuginfo

import (
	"debug/dwarf"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// An encoding says how to get past a value. Up to 16 it is the value's size in bytes.
type encoding uint8

const (
	encULEB encoding = 17 + iota
	encSLEB
	encString
	encBlock1
	encBlock2
	encBlock4
	encBlock
	encIndexOffset
	encIndirect
	encImplicit
	encUnknown

	// A unit's layout turns these into sizes.
	encOffset
	encAddress
	encRefAddr
)

// A class says what a value means.
type class uint8

const (
	classConstant class = iota
	classAddress
	classAddressIndex
	classIndexOffset // an address index in the upper half, and what to add to that address in the lower
	classString      // the value is its offset in the section that holds the attribute
	classStrp
	classLineStrp
	classSupplementaryStrp
	classStringIndex
	classUnitRef
	classSectionRef
	classSupplementaryRef
	classRangesIndex
	classOther
)

type form struct {
	encoding encoding
	class    class
}

// standardForms is table 7.6 of DWARF 5, by code.
var standardForms = [...]form{
	0x00: {encUnknown, classOther},
	0x01: {encAddress, classAddress},
	0x02: {encUnknown, classOther},
	0x03: {encBlock2, classOther},
	0x04: {encBlock4, classOther},
	0x05: {2, classConstant},
	0x06: {4, classConstant},
	0x07: {8, classConstant},
	0x08: {encString, classString},
	0x09: {encBlock, classOther},
	0x0a: {encBlock1, classOther},
	0x0b: {1, classConstant},
	0x0c: {1, classConstant}, // flag
	0x0d: {encSLEB, classConstant},
	0x0e: {encOffset, classStrp},
	0x0f: {encULEB, classConstant},
	0x10: {encRefAddr, classSectionRef},
	0x11: {1, classUnitRef},
	0x12: {2, classUnitRef},
	0x13: {4, classUnitRef},
	0x14: {8, classUnitRef},
	0x15: {encULEB, classUnitRef},
	0x16: {encIndirect, classOther},
	0x17: {encOffset, classConstant}, // sec_offset
	0x18: {encBlock, classOther},     // exprloc
	0x19: {0, classOther},            // flag_present
	0x1a: {encULEB, classStringIndex},
	0x1b: {encULEB, classAddressIndex},
	0x1c: {4, classSupplementaryRef},
	0x1d: {encOffset, classSupplementaryStrp},
	0x1e: {16, classOther}, // data16
	0x1f: {encOffset, classLineStrp},
	0x20: {8, classOther}, // ref_sig8
	0x21: {encImplicit, classConstant},
	0x22: {encULEB, classOther}, // loclistx
	0x23: {encULEB, classRangesIndex},
	0x24: {8, classSupplementaryRef},
	0x25: {1, classStringIndex},
	0x26: {2, classStringIndex},
	0x27: {3, classStringIndex},
	0x28: {4, classStringIndex},
	0x29: {1, classAddressIndex},
	0x2a: {2, classAddressIndex},
	0x2b: {3, classAddressIndex},
	0x2c: {4, classAddressIndex},
}

// A layout is what decides the sizes of a unit's or a line table's values.
type layout struct {
	version              uint16
	offsetSize, addrSize uint8
}

func (l layout) form(code uint64) form {
	f := form{encUnknown, classOther}
	switch {
	case code < uint64(len(standardForms)):
		f = standardForms[code]
	case code == 0x1f01: // GNU's forerunners of DWARF 5
		f = form{encULEB, classAddressIndex}
	case code == 0x1f02:
		f = form{encULEB, classStringIndex}
	case code == 0x1f20:
		f = form{encOffset, classSupplementaryRef}
	case code == 0x1f21:
		f = form{encOffset, classSupplementaryStrp}
	case code == 0x2001: // DW_FORM_LLVM_addrx_offset
		f = form{encIndexOffset, classIndexOffset}
	}
	switch {
	case f.encoding < encOffset:
	case f.encoding == encAddress, f.encoding == encRefAddr && l.version == 2:
		f.encoding = encoding(l.addrSize)
	default:
		f.encoding = encoding(l.offsetSize)
	}
	return f
}

// A value is an attribute as stored, before any table is consulted.
type value struct {
	number uint64
	class  class
}

// read reads one value. Those that have no number give their offset.
func (l layout) read(c *cursor.Cursor, f form) value {
	if f.encoding-1 < 8 {
		return value{c.Uint(int(f.encoding)), f.class}
	}
	start := uint64(c.Offset())
	switch f.encoding {
	case encULEB:
		return value{c.ULEB(), f.class}
	case encSLEB:
		return value{uint64(c.SLEB()), f.class}
	case encIndexOffset:
		return value{c.ULEB()<<32 | uint64(c.U32()), f.class}
	case encString:
		c.CString()
	case encBlock1:
		c.Skip(uint64(c.U8()))
	case encBlock2:
		c.Skip(uint64(c.U16()))
	case encBlock4:
		c.Skip(uint64(c.U32()))
	case encBlock:
		c.Skip(c.ULEB())
	case encIndirect:
		if f = l.form(c.ULEB()); f.encoding != encIndirect {
			return l.read(c, f)
		}
		c.Fail("an indirect form names itself")
	case 0, 16:
		c.Skip(uint64(f.encoding))
	default:
		c.Fail("unknown form")
	}
	return value{start, f.class}
}

// A slot is an attribute that we use. Slot 0 takes all others.
type slot uint8

const (
	slotName slot = iota + 1
	slotLinkageName
	slotLowPC
	slotHighPC
	slotRanges
	slotOrigin
	slotSpecification
	slotDeclFile
	slotDeclLine
	slotCallFile
	slotCallLine
	slotLines
	slotCompDir
	slotLanguage
	slotProducer
	slotStrOffsetsBase
	slotAddrBase
	slotRnglistsBase
	slotRangesBase
	slotSplitName
	slotSplitID
	slotLocation
	numSlots
)

var standardSlots = [...]slot{
	dwarf.AttrName: slotName, dwarf.AttrLinkageName: slotLinkageName,
	dwarf.AttrLowpc: slotLowPC, dwarf.AttrHighpc: slotHighPC, dwarf.AttrRanges: slotRanges,
	dwarf.AttrAbstractOrigin: slotOrigin, dwarf.AttrSpecification: slotSpecification,
	dwarf.AttrDeclFile: slotDeclFile, dwarf.AttrDeclLine: slotDeclLine,
	dwarf.AttrCallFile: slotCallFile, dwarf.AttrCallLine: slotCallLine,
	dwarf.AttrStmtList: slotLines, dwarf.AttrCompDir: slotCompDir, dwarf.AttrLanguage: slotLanguage, dwarf.AttrProducer: slotProducer,
	dwarf.AttrStrOffsetsBase: slotStrOffsetsBase, dwarf.AttrAddrBase: slotAddrBase, dwarf.AttrRnglistsBase: slotRnglistsBase,
	dwarf.AttrDwoName: slotSplitName, dwarf.AttrLocation: slotLocation,
}

func slotOf(attribute uint64) slot {
	if attribute < uint64(len(standardSlots)) {
		return standardSlots[attribute]
	}
	switch attribute {
	case 0x2007: // DW_AT_MIPS_linkage_name
		return slotLinkageName
	case 0x2130: // DW_AT_GNU_dwo_name
		return slotSplitName
	case 0x2131: // DW_AT_GNU_dwo_id
		return slotSplitID
	case 0x2132: // DW_AT_GNU_ranges_base
		return slotRangesBase
	case 0x2133: // DW_AT_GNU_addr_base
		return slotAddrBase
	}
	return 0
}
