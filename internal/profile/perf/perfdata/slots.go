package perfdata

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/profile"
)

// The raw data of an unwound sample holds stack slots: 4 bytes of padding, and then for each part
// its distance from the stack pointer and its length, in 4 bytes each, and its bytes. As a stack
// dump they would make perf unwind the sample again.

// Slots returns the stack slots of a sample whose Attr IsUnwound.
func (s *Sample) Slots(sp uint64) (slots [2]profile.Memory) {
	c := Fields(s.Raw)
	c.Skip(4)
	for i := range slots {
		slots[i] = profile.Memory{Start: sp + uint64(c.U32()), Bytes: c.Bytes(uint64(c.U32()))}
	}
	return slots
}

// AppendSlots appends the raw data for some slots, of which it takes whole words.
func AppendSlots(raw []byte, sp uint64, slots [2]profile.Memory) []byte {
	raw = binary.LittleEndian.AppendUint32(raw, 0)
	for _, m := range slots {
		if size := len(m.Bytes) &^ 7; size > 0 {
			raw = binary.LittleEndian.AppendUint64(raw, m.Start-sp|uint64(size)<<32)
			raw = append(raw, m.Bytes[:size]...)
		}
	}
	return raw
}
