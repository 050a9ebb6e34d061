package debuginfo

import (
	"math"

	"github.com/loopscope/loopscope/inline"
)

// appendRanges appends an entry's address ranges as they are stored, empty ones included.
func (u *unit) appendRanges(dst []inline.Range, e *entry) ([]inline.Range, error) {
	switch {
	case e.has(slotRanges) && u.version >= 5:
		return u.appendRangeList(dst, e.values[slotRanges])
	case e.has(slotRanges):
		return u.appendOldRangeList(dst, u.rangesBase+e.number(slotRanges))
	case !e.has(slotLowPC) || !e.has(slotHighPC):
		return dst, nil
	}
	start, err := u.address(e.values[slotLowPC])
	high := e.values[slotHighPC]
	end := start + high.number
	if high.class != classConstant && err == nil {
		end, err = u.address(high)
	}
	return append(dst, inline.Range{Start: start, End: end}), err
}

func (u *unit) maxAddress() uint64 { return math.MaxUint64 >> (64 - 8*uint(u.addrSize)) }

func (u *unit) appendOldRangeList(dst []inline.Range, offset uint64) ([]inline.Range, error) {
	c := u.source.cursor(".debug_ranges", u.source.ranges, offset)
	for base := u.base; ; {
		start, end := c.Uint(int(u.addrSize)), c.Uint(int(u.addrSize))
		switch {
		case start == 0 && end == 0:
			return dst, c.Err()
		case start == u.maxAddress():
			base = end
		case base < u.maxAddress()-1:
			dst = append(dst, inline.Range{Start: base + start, End: base + end})
		}
	}
}

// The kinds of entry in .debug_rnglists.
const (
	rangeEnd = iota
	rangeBaseIndex
	rangeIndexIndex
	rangeIndexLength
	rangeOffsets
	rangeBase
	rangeStartEnd
	rangeStartLength
)

func (u *unit) appendRangeList(dst []inline.Range, list value) ([]inline.Range, error) {
	c := u.source.cursor(".debug_rnglists", u.source.rnglists, 0)
	if list.class == classRangesIndex {
		c.Seek(u.rnglistsBase + list.number*uint64(u.offsetSize))
		list.number = u.rnglistsBase + c.Uint(int(u.offsetSize))
	}
	c.Seek(list.number)
	indexed := func() uint64 {
		addr, err := u.address(value{c.ULEB(), classAddressIndex})
		if err != nil {
			c.Fail(err.Error())
		}
		return addr
	}
	for base, size := u.base, int(u.addrSize); ; {
		var start, end uint64
		switch c.U8() {
		case rangeEnd:
			return dst, c.Err()
		case rangeBaseIndex:
			base = indexed()
			continue
		case rangeBase:
			base = c.Uint(size)
			continue
		case rangeOffsets:
			start, end = c.ULEBPair()
			if start, end = base+start, base+end; base == u.maxAddress() {
				continue // the base was discarded, and the sums wrap around
			}
		case rangeIndexIndex:
			start, end = indexed(), indexed()
		case rangeIndexLength:
			start = indexed()
			end = start + c.ULEB()
		case rangeStartEnd:
			start, end = c.Uint(size), c.Uint(size)
		case rangeStartLength:
			start = c.Uint(size)
			end = start + c.ULEB()
		default:
			c.Fail("unknown kind of range")
		}
		dst = append(dst, inline.Range{Start: start, End: end})
	}
}
