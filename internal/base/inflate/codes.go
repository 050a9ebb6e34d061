package inflate

import "math/bits"

// A table is indexed by the next bits of the input. Codes that are longer go
// through a link to a second table behind it. The sizes hold any complete code.
const (
	symbolBits, symbolTableSize     = 11, 4096
	distanceBits, distanceTableSize = 8, 1024
	maxCodeLength                   = 15
)

// An entry is what some bits of the input mean. Each field is ready for use, since unpacking them would take most of the time.
type entry struct {
	width     uint8 // the bits to consume, or one of the flags below
	codeWidth uint8 // those of the code alone
	literal   uint8
	ifMatch   int8   // 0 for a literal, and all ones otherwise
	base      uint16 // a length, which is 1 for a literal; a distance; or a link's table
	extraMask uint16
}

const (
	isLink    = 1 << 6
	isEnd     = 2 << 6
	isInvalid = 3 << 6
	flags     = 3 << 6
)

// value adds the bits that follow the code to its base.
func (e *entry) value(input uint64) int {
	return int(e.base) + int(input>>(e.codeWidth&63))&int(e.extraMask)
}

func based(base, extraBits int) entry {
	return entry{width: uint8(extraBits), ifMatch: -1, base: uint16(base), extraMask: 1<<extraBits - 1}
}

func flagged(flag uint8) entry { return entry{width: flag, ifMatch: -1} }

// symbolMeaning and distanceMeaning are the tables of RFC 1951, section 3.2.5.
func symbolMeaning(symbol int) entry {
	switch n := symbol - 257; {
	case symbol < 256:
		return entry{literal: uint8(symbol), base: 1}
	case symbol == 256:
		return flagged(isEnd)
	case n < 8:
		return based(3+n, 0)
	case n < 28:
		return based(3+(4+n%4)<<(n/4-1), n/4-1)
	case n == 28:
		return based(258, 0)
	}
	return flagged(isInvalid)
}

func distanceMeaning(n int) entry {
	switch {
	case n < 4:
		return based(1+n, 0)
	case n < 30:
		return based(1+(2+n%2)<<(n/2-1), n/2-1)
	}
	return flagged(isInvalid)
}

// buildTable reports whether the lengths make a prefix code. As in zlib, it
// must be complete unless it has at most one symbol.
func buildTable(table []entry, firstBits int, lengths []uint8, meaning func(int) entry) bool {
	var counts, next [maxCodeLength + 1]int
	for _, length := range lengths {
		counts[length]++
	}
	used := 0
	for length := 1; length <= maxCodeLength; length++ {
		next[length] = 2 * used
		used = 2*used + counts[length]
	}
	if used != 1<<maxCodeLength {
		if used != 0 && (used != 1<<(maxCodeLength-1) || counts[1] != 1) {
			return false
		}
		fill(table[:1<<firstBits], 0, 1, flagged(isInvalid))
	}
	linkTables(table, firstBits, counts, next)
	for symbol, length := range lengths {
		if length == 0 {
			continue
		}
		code := reversed(next[length], int(length))
		next[length]++
		e := meaning(symbol)
		e.width, e.codeWidth = e.width+length, length
		if int(length) <= firstBits {
			fill(table[:1<<firstBits], code, 1<<length, e)
		} else {
			link := table[code%(1<<firstBits)]
			fill(table[link.base:][:link.extraMask+1], code>>firstBits, 1<<(int(length)-firstBits), e)
		}
	}
	return true
}

// linkTables gives each prefix of the long codes a table that fits the longest of them.
func linkTables(table []entry, firstBits int, counts, first [maxCodeLength + 1]int) {
	free, done := 1<<firstBits, 1<<firstBits
	for length := maxCodeLength; length > firstBits; length-- {
		// Longer codes have higher prefixes, so those at or past done have their tables.
		for lowest := first[length] >> (length - firstBits); counts[length] > 0 && done > lowest; {
			done--
			link := based(free, length-firstBits)
			link.width, link.codeWidth = isLink, uint8(firstBits)
			table[reversed(done, firstBits)] = link
			free += 1 << (length - firstBits)
		}
	}
}

func reversed(code, length int) int { return int(bits.Reverse16(uint16(code)) >> (16 - length)) }

func fill(table []entry, start, step int, e entry) {
	for i := start; i < len(table); i += step {
		table[i] = e
	}
}

func (d *decoder) useCodes(symbols, distances []uint8) bool {
	return buildTable(d.symbols[:], symbolBits, symbols, symbolMeaning) && buildTable(d.distances[:], distanceBits, distances, distanceMeaning)
}

func (d *decoder) useFixedCodes() {
	var lengths []uint8
	for _, run := range [][2]int{{144, 8}, {256, 9}, {280, 7}, {288, 8}, {288 + 32, 5}} {
		for len(lengths) < run[0] {
			lengths = append(lengths, uint8(run[1]))
		}
	}
	d.useCodes(lengths[:288], lengths[288:])
}

// readCodes reads a dynamic block's code lengths, which are themselves coded.
func (d *decoder) readCodes() bool {
	const lengthBits = 7
	symbols, distances, listed := 257+d.take(5), 1+d.take(5), 4+d.take(4)
	var lengthLengths [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:listed] {
		lengthLengths[symbol] = uint8(d.take(3))
	}
	var table [1 << lengthBits]entry
	if !buildTable(table[:], lengthBits, lengthLengths[:], func(symbol int) entry { return based(symbol, 0) }) {
		return false
	}
	lengths := make([]uint8, 0, 288+32+138)
	for len(lengths) < symbols+distances {
		d.bits, d.count = d.refilled(d.bits, d.count)
		e := table[d.bits%(1<<lengthBits)]
		d.take(uint(e.codeWidth))
		length, repeat := uint8(e.base), 1
		switch {
		case e.width&flags != 0, length == 16 && len(lengths) == 0:
			return false
		case length == 16:
			length, repeat = lengths[len(lengths)-1], 3+d.take(2)
		case length == 17:
			length, repeat = 0, 3+d.take(3)
		case length == 18:
			length, repeat = 0, 11+d.take(7)
		}
		for range repeat {
			lengths = append(lengths, length)
		}
	}
	const end = 256
	return len(lengths) == symbols+distances && lengths[end] > 0 && d.useCodes(lengths[:symbols], lengths[symbols:])
}
