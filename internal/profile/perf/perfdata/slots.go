package perfdata

import (
	"math/bits"

	"github.com/loopscope/loopscope/internal/profile"
)

// The raw data of an unwound sample holds the state of its innermost frames. As a stack dump
// it would make perf unwind the sample again. It is 4 bytes that count the frames, and then words:
//
//	for a caller: its return address, a mask of registers by DWARF number, and their values;
//	for every frame, twice: the address of some stack slots, their size in bytes, and the slots.

// ReadFrames adds to the sampled registers, in frames[0], the rest of what a sample has whose Attr IsUnwound.
func (s *Sample) ReadFrames(frames *profile.Frames) {
	c := Fields(s.Raw)
	for depth := range min(int(c.U32()), len(frames)) {
		frame := &frames[depth]
		if depth > 0 {
			*frame, frames[depth-1].Caller = profile.Registers{PC: c.U64()}, frame
			for mask := uint32(c.U64()); mask != 0 && c.Len() >= 8; mask &= mask - 1 {
				frame.Set(bits.TrailingZeros32(mask), c.U64())
			}
		}
		for i := range frame.Slots {
			frame.Slots[i] = profile.Memory{Start: c.U64(), Bytes: c.Bytes(c.U64())}
		}
	}
}

// Frames appends the raw data for the frames from r outward, which may be nil.
func (b *Buffer) Frames(r *profile.Registers) {
	var count uint32
	for frame := r; frame != nil; frame = frame.Caller {
		count++
	}
	b.U32(count)
	for frame := r; frame != nil; frame = frame.Caller {
		if frame != r {
			b.U64(frame.PC, uint64(frame.Known))
			for mask := frame.Known; mask != 0; mask &= mask - 1 {
				b.U64(frame.Values[bits.TrailingZeros32(mask)])
			}
		}
		for _, m := range frame.Slots {
			slots := Words(m.Bytes[:len(m.Bytes)&^7])
			b.U64(m.Start, uint64(len(slots)))
			start := len(*b)
			*b = append(*b, slots...)
			omitReals((*b)[start:])
		}
	}
}

// omitReals blanks the words that look like floating-point numbers. They are the
// user's data and do not compress, and no counter, bound or address is among them.
func omitReals(slots []byte) {
	for ; len(slots) >= 8; slots = slots[8:] {
		word := order.Uint64(slots)
		high, low := int32(word>>32), int32(word)
		const small = 1 << 26 // a 32-bit integer may share its word with anything
		if (high > small || high < -small) && (low > small || low < -small) {
			order.PutUint64(slots, profile.OmittedWord)
		}
	}
}
