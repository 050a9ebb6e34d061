package profile

import (
	"encoding/binary"
	"slices"
)

// Registers are the general registers of a thread at a sample, and the stack slots of the
// procedure that it was in. For a sample in the kernel they are those of the innermost frame
// outside it. They can hold the user's data: only what is derived from them may be stored.
type Registers struct {
	PC     uint64     // a run-time address; in a caller, the return address
	Known  uint32     // has a bit for each of Values
	Values [32]uint64 // by DWARF number
	// Slots holds the two ends of the procedure's frame, or all of it in the first.
	// x86-64's red zone, below the stack pointer, is never there.
	Slots [2]Memory
	// Caller is the next frame of the sample's stack, with the registers that a call preserves, or nil if unknown.
	Caller *Registers
}

// Frames has room for the Registers of as many frames as a sample keeps, innermost first.
type Frames [4]Registers

// Set gives a register, by its DWARF number, a value.
func (r *Registers) Set(number int, value uint64) {
	r.Values[number] = value
	r.Known |= 1 << number
}

// Memory is a copy of some of a process's bytes.
type Memory struct {
	Start uint64
	Bytes []byte
}

// OmittedWord stands in Memory for an aligned word that was not kept. It is a NaN that no processor makes.
const OmittedWord = 0xfff4f4f4fff4f4f4

// Get returns a register by its DWARF number.
func (r *Registers) Get(number int) (value uint64, known bool) {
	if uint(number) >= uint(len(r.Values)) {
		return 0, false
	}
	return r.Values[number], r.Known>>number&1 != 0
}

// Load returns the aligned little-endian number of 1, 2, 4 or 8 bytes at an address in the stack.
func (r *Registers) Load(addr uint64, size int) (value uint64, known bool) {
	const wordSize = 8
	within := addr % wordSize
	for _, m := range r.Slots {
		if offset := addr - within - m.Start; offset < uint64(len(m.Bytes)) && uint64(len(m.Bytes))-offset >= wordSize {
			word := binary.LittleEndian.Uint64(m.Bytes[offset:])
			return word >> (8 * within) & (1<<(8*size) - 1), word != OmittedWord && within+uint64(size) <= wordSize
		}
	}
	return 0, false
}

// Clone returns a copy that outlives the sample. That of nil is nil.
func (r *Registers) Clone() *Registers {
	if r == nil {
		return nil
	}
	clone := *r
	clone.Caller = r.Caller.Clone()
	for i := range clone.Slots {
		clone.Slots[i].Bytes = slices.Clone(r.Slots[i].Bytes)
	}
	return &clone
}
