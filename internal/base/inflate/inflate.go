// Package inflate expands a zlib stream (RFC 1950 and 1951) whose size is known.
//
// Nothing else can start until .debug_info is whole, and one stream cannot be
// shared between threads. Stream decoders keep a window and read a byte at a
// time; with all input and output in memory, neither is needed.
package inflate

import (
	"encoding/binary"
	"errors"
)

// The causes of failure.
var (
	ErrDamaged = errors.New("damaged zlib data")
	ErrSize    = errors.New("inflates to another size than it claims")
)

// A decoder's bits run on into zeros past the end of src; finished checks that none were used.
type decoder struct {
	src, dst []byte
	in, out  int
	bits     uint64 // the next ones, lowest first
	count    uint

	symbols   [symbolTableSize]entry
	distances [distanceTableSize]entry
}

// Zlib fills dst, exactly, from the stream in src, and verifies its checksum.
func Zlib(dst, src []byte) error {
	const deflate, needsDictionary = 8, 0x20
	if len(src) < 2 || src[0]&0xf != deflate || src[1]&needsDictionary != 0 || binary.BigEndian.Uint16(src)%31 != 0 {
		return ErrDamaged
	}
	d, sum := decoder{src: src, dst: dst, in: 2}, adler{low: 1}
	for last := false; !last; {
		start := d.out
		last = d.take(1) == 1
		if err := d.block(); err != nil {
			return err
		}
		if d.in-int(d.count/8) > len(src) {
			return ErrDamaged
		}
		sum.add(dst[start:d.out]) // while it is in the cache
	}
	if d.out != len(dst) {
		return ErrSize
	}
	if trailer := d.takeBytes(4); trailer == nil || binary.BigEndian.Uint32(trailer) != sum.value() {
		return ErrDamaged
	}
	return nil
}

func (d *decoder) block() error {
	const stored, fixed, dynamic = 0, 1, 2
	switch d.take(2) {
	case stored:
		return d.storedBlock()
	case fixed:
		d.useFixedCodes()
	case dynamic:
		if !d.readCodes() {
			return ErrDamaged
		}
	default:
		return ErrDamaged
	}
	return d.expand()
}

// word returns the eight bytes at an offset, with zeros for those past the end.
func word(src []byte, offset int) uint64 {
	if offset+8 <= len(src) {
		return binary.LittleEndian.Uint64(src[offset:])
	}
	var padded [8]byte
	copy(padded[:], src[min(offset, len(src)):])
	return binary.LittleEndian.Uint64(padded[:])
}

// refill leaves at least 56 bits.
func (d *decoder) refill() {
	d.bits |= word(d.src, d.in) << d.count
	d.in += int(63-d.count) / 8
	d.count |= 56
}

func (d *decoder) take(n uint) int {
	d.refill()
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

func (d *decoder) storedBlock() error {
	header := d.takeBytes(4)
	if header == nil || header[0] != ^header[2] || header[1] != ^header[3] {
		return ErrDamaged
	}
	data := d.takeBytes(int(binary.LittleEndian.Uint16(header)))
	if data == nil {
		return ErrDamaged
	}
	if len(data) > len(d.dst)-d.out {
		return ErrSize
	}
	d.out += copy(d.dst[d.out:], data)
	return nil
}

// expand decodes symbols to the end of the block. It keeps the decoder's state in
// locals. One refill is enough for a length and a distance, which take up to 48 bits.
func (d *decoder) expand() error {
	src, dst, in, out, bits, count := d.src, d.dst, d.in, d.out, d.bits, d.count
	for {
		bits |= word(src, in) << (count & 63)
		in += int(63-count) >> 3
		count |= 56

		e := d.symbols[bits%(1<<symbolBits)]
		for e&isLiteral != 0 && count >= 48 && uint(out) < uint(len(dst)) {
			dst[out] = byte(e.value())
			out++
			bits, count = bits>>e.width(), count-e.width()
			e = d.symbols[bits%(1<<symbolBits)]
		}
		if count < 48 {
			continue
		}
		if e&isSpecial != 0 {
			if e&isLink != 0 {
				e = d.symbols[e.follow(bits>>symbolBits)%symbolTableSize]
			}
			if e&isEnd != 0 {
				d.in, d.out, d.bits, d.count = in, out, bits>>e.width(), count-e.width()
				return nil
			} else if e&isInvalid != 0 {
				return ErrDamaged
			} else if e&isLiteral != 0 {
				if out == len(dst) {
					return ErrSize
				}
				dst[out] = byte(e.value())
				out++
				bits, count = bits>>e.width(), count-e.width()
				continue
			}
		}
		length := e.withExtra(bits)
		bits, count = bits>>e.width(), count-e.width()

		if e = d.distances[bits%(1<<distanceBits)]; e&isSpecial != 0 {
			if e&isLink != 0 {
				e = d.distances[e.follow(bits>>distanceBits)%distanceTableSize]
			}
			if e&isInvalid != 0 {
				return ErrDamaged
			}
		}
		from, end := out-e.withExtra(bits), out+length
		bits, count = bits>>e.width(), count-e.width()

		switch {
		case from < 0:
			return ErrDamaged
		case out-from >= min(length, 16) && end+16 <= len(dst):
			// It may write past the match, which later symbols then cover.
			for ; out < end; out, from = out+16, from+16 {
				*(*[16]byte)(dst[out : out+16]) = *(*[16]byte)(dst[from : from+16])
			}
		case end > len(dst):
			return ErrSize
		default:
			for ; out < end; out, from = out+1, from+1 {
				dst[out] = dst[from]
			}
		}
		out = end
	}
}
