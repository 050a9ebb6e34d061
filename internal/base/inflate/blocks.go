package inflate

import (
	"encoding/binary"
	"slices"
)

// A code stands for a byte of output. The first 256 are those bytes. The rest stand for the
// bytes of the window, which is what came before the decoder's output and may not be known yet.
type code = uint16

const (
	literals  = 256
	maxWindow = 32 << 10
	maxMatch  = 258
	stride    = 16                    // codes are copied this many at a time
	spare     = 1 + maxMatch + stride // what one step may write
	first     = literals + maxWindow  // where the output starts among the codes
)

// A decoder turns blocks into codes. Its bits run on into zeros past the end of src.
type decoder struct {
	src   []byte
	in    int
	bits  uint64 // the next ones, lowest first
	count uint

	// Before first, each element is its own index, so that a literal is copied as a match is.
	codes []code
	out   int

	symbols   [symbolTableSize]entry
	distances [distanceTableSize]entry
}

func (d *decoder) allocate(window, room int) {
	d.codes = make([]code, first+room+spare)
	for i := range literals {
		d.codes[i] = code(i)
	}
	for i := first - window; i < first; i++ {
		d.codes[i] = code(i)
	}
}

func (d *decoder) isFull() bool { return d.out >= len(d.codes)-spare }

// position counts in bits.
func (d *decoder) position() int { return 8*d.in - int(d.count) }

func (d *decoder) seek(position int) {
	d.in, d.bits, d.count = position/8, 0, 0
	d.take(uint(position % 8))
}

// word returns the eight bytes at an offset, with zeros for those past the end.
func word(src []byte, offset int) uint64 {
	if offset+8 <= len(src) {
		return binary.LittleEndian.Uint64(src[offset : offset+8])
	}
	var w uint64
	for i := len(src) - 1; i >= offset; i-- { // a call of copy would cost expand its registers
		w = w<<8 | uint64(src[i])
	}
	return w
}

// refilled gives at least 56 bits.
func (d *decoder) refilled(bits uint64, count uint) (uint64, uint) {
	bits |= word(d.src, d.in) << (count & 63)
	d.in += int(63^count) >> 3
	return bits, count | 56
}

func (d *decoder) take(n uint) int {
	d.bits, d.count = d.refilled(d.bits, d.count)
	value := d.bits & (1<<n - 1)
	d.bits, d.count = d.bits>>n, d.count-n
	return int(value)
}

// takeBytes goes on from the next whole byte. It returns nil if there are too few.
func (d *decoder) takeBytes(n int) []byte {
	start := d.in - int(d.count/8)
	if start+n > len(d.src) {
		return nil
	}
	d.in, d.bits, d.count = start+n, 0, 0
	return d.src[start:d.in]
}

// block decodes the next block. When codes is full it calls drain, which must empty it.
func (d *decoder) block(drain func() error) (last bool, err error) {
	const stored, fixed, dynamic = 0, 1, 2
	last = d.take(1) == 1
	switch kind := d.take(2); {
	case kind == stored:
		return last, d.storedBlock(drain)
	case kind == fixed:
		d.useFixedCodes()
	case kind != dynamic || !d.readCodes():
		return last, ErrDamaged
	}
	for ended := false; !ended && err == nil; {
		switch ended, err = d.expand(); {
		case d.position() > 8*len(d.src):
			err = ErrDamaged
		case !ended && err == nil:
			err = drain()
		}
	}
	return last, err
}

func (d *decoder) storedBlock(drain func() error) error {
	header := d.takeBytes(4)
	if header == nil || header[0] != ^header[2] || header[1] != ^header[3] {
		return ErrDamaged
	}
	data := d.takeBytes(int(binary.LittleEndian.Uint16(header)))
	if data == nil {
		return ErrDamaged
	}
	for piece := range slices.Chunk(data, maxMatch) {
		if d.isFull() {
			if err := drain(); err != nil {
				return err
			}
		}
		for i, b := range piece {
			d.codes[d.out+i] = code(b)
		}
		d.out += len(piece)
	}
	return nil
}

// expand decodes symbols until the block ends or codes is full. Whether a symbol is a literal or
// a match cannot be predicted, so both take one path, with masks in place of branches.
func (d *decoder) expand() (ended bool, err error) {
	codes, out, bits, count := d.codes, d.out, d.bits, d.count
	for out < len(codes)-spare {
		// One refill is enough: a literal, a length and a distance take up to 11, 16 and 28 bits.
		bits, count = d.refilled(bits, count)

		// Most symbols are literals, so first take one, if it is one.
		e := &d.symbols[bits%(1<<symbolBits)]
		codes[out] = code(e.literal)
		out += 1 + int(e.ifMatch)
		width := uint(e.width &^ uint8(e.ifMatch))
		bits, count = bits>>(width&63), count-width

		e = &d.symbols[bits%(1<<symbolBits)]
		if e.width&flags != 0 {
			bits, count = d.refilled(bits, count)
			if e.width == isLink {
				e = &d.symbols[e.value(bits)]
			}
			switch e.width & flags {
			case isEnd:
				d.out, d.bits, d.count = out, bits>>e.codeWidth, count-uint(e.codeWidth)
				return true, nil
			case isInvalid:
				return false, ErrDamaged
			}
		}
		length, ifMatch, from := e.value(bits), int(e.ifMatch), int(e.literal)
		bits, count = bits>>(e.width&63), count-uint(e.width)

		e = &d.distances[bits%(1<<distanceBits)]
		if width = uint(e.width) & uint(ifMatch); width&flags != 0 {
			if width == isLink {
				e = &d.distances[e.value(bits)]
			}
			if width = uint(e.width); width&flags != 0 {
				return false, ErrDamaged
			}
		}
		from += (out - e.value(bits)) & ifMatch
		bits, count = bits>>(width&63), count-width

		if length <= stride && from+length <= out {
			// It writes past the match, which later symbols then cover.
			copyStride(codes, out, from)
		} else if out-from >= stride {
			for i := 0; i < length; i += stride {
				copyStride(codes, out+i, from+i)
			}
		} else {
			for i := range length {
				codes[out+i] = codes[from+i]
			}
		}
		out += length
	}
	d.out, d.bits, d.count = out, bits, count
	return false, nil
}

// copyStride goes by halves, which the compiler copies without a call.
func copyStride(codes []code, to, from int) {
	type half = [stride / 2]code
	dst, src := codes[to:to+stride], codes[from:from+stride]
	*(*half)(dst) = *(*half)(src)
	*(*half)(dst[stride/2:]) = *(*half)(src[stride/2:])
}

// isDynamic reads the first three bits of a block: it is not the last, and has its own codes.
func isDynamic(header uint64) bool { return header&7 == 0b100 }

func (d *decoder) wordAt(position int) uint64 { return word(d.src, position/8) >> (position % 8) }

// findBlock returns the first position in a range at which a dynamic block seems to start, or -1.
// Few others pass, since each of the header's three prefix codes must be complete.
func (d *decoder) findBlock(from, to int) int {
	const headerBits, mostCodes = 17, 29
	for position := from; position < to; position++ {
		header := d.wordAt(position)
		if !isDynamic(header) || header>>3&31 > mostCodes || header>>8&31 > mostCodes {
			continue
		}
		lengths, used := d.wordAt(position+headerBits), 0
		for range 4 + header>>13&15 {
			used, lengths = used+128>>(lengths&7)&127, lengths>>3
		}
		if used != 128 {
			continue
		}
		if d.seek(position + 3); d.readCodes() {
			return position
		}
	}
	return -1
}
