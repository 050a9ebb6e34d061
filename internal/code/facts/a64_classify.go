package facts

import "encoding/binary"

// a64Dialect classifies the base instructions and NEON by the groups of the
// encoding, which also covers the extensions that arm64asm lacks.
type a64Dialect struct{}

// A word is one AArch64 instruction.
type word uint32

// bits returns bits high down to low, as the architecture manual numbers them.
func (w word) bits(high, low uint) uint32 { return uint32(w) >> low & (1<<(high-low+1) - 1) }

func (w word) bit(n uint) bool { return w>>n&1 != 0 }

func (a64Dialect) classify(code []byte) effect {
	if len(code) < 4 {
		return effect{traits: unclassified}
	}
	w := word(binary.LittleEndian.Uint32(code))
	switch group := w.bits(28, 25); {
	case group == 0b0010:
		return classifySVE(w)
	case group < 0b0100: // SME, or unallocated
		return effect{traits: unclassified}
	case group&0b0101 == 0b0100:
		return w.memory()
	case group&0b0111 != 0b0111:
		return effect{}
	case w.bit(28) && !w.bit(30):
		return effect{traits: w.scalarFloat()}
	case w.bit(31): // SHA-3 and SHA-512
		return effect{packedOther, Vector{Set: NEON, Bits: 128}}
	}
	return w.simd()
}

func (w word) neon() Vector { return Vector{Set: NEON, Bits: 64 << w.bits(30, 30)} }

// base tells whether the base register is on the stack.
func (w word) base() traits {
	return viaStackPointer.when(w.bits(9, 5) == 31) | viaFrameRegister.when(w.bits(9, 5) == 29)
}

func direction(load bool) traits { return loads.when(load) | stores.when(!load) }

func (w word) memory() effect {
	access, quad := direction(w.bit(22)), false
	simd := w.bit(26)
	switch w.bits(29, 28) {
	case 0:
		if simd { // ld1 and its kin: whole registers, or one lane
			return effect{access | w.base() | packedMove.when(!w.bit(24)), w.neon()}
		}
		if compareAndSwap := w.bit(21) && (w.bit(23) || !w.bit(31)); compareAndSwap {
			access = loads | stores | atomic
		}
		access |= atomic.when(!w.bit(23) && !w.bit(22)) // an exclusive store
	case 1:
		switch {
		case !w.bit(24): // from a literal, or its prefetch
			return effect{traits: loads.when(simd || w.bits(31, 30) != 3)}
		case w.bit(21) || w.bits(11, 10) != 0 || simd: // memory tags, block copies
			return effect{traits: unclassified}
		}
		access = direction(w.bits(23, 22) != 0)
	case 2:
		quad = simd && w.bits(31, 30) == 2
	case 3:
		if quad = simd && w.bit(23); !simd {
			access = w.integerAccess()
		}
	}
	if quad {
		return effect{access | w.base() | packedMove, Vector{Set: NEON, Bits: 128}}
	}
	return effect{traits: access | w.base().when(access != 0)}
}

func (w word) integerAccess() traits {
	if !w.bit(24) && w.bit(21) && w.bits(11, 10) != 2 {
		updates := w.bits(11, 10) == 0 && w.bits(15, 12) != 0b1100 // the rest are ldapr and ldraa
		return loads | (stores | atomic).when(updates)
	}
	prefetch := w.bits(31, 30) == 3 && w.bits(23, 22) == 2
	return direction(w.bits(23, 22) != 0).when(!prefetch)
}

func (w word) scalarFloat() traits {
	switch {
	case w.bit(24):
		return scalarFP | fuses
	case w.bit(21) && w.bits(11, 10) == 2:
		return scalarFP | divides.when(w.bits(15, 12) == 1)
	case w.bits(21, 10) == 0b1_000011_10000:
		return scalarFP | roots
	}
	return 0
}

// simd classifies Advanced SIMD, whose scalar forms mirror the vector ones.
func (w word) simd() effect {
	t := w.simdTraits()
	if pairwise := w.bits(24, 17)&0b10011111 == 0b11000 && w.bits(11, 10) == 2; w.bit(28) && pairwise {
		return effect{t, Vector{Set: NEON, Bits: 64 << w.bits(22, 22)}}
	}
	if w.bit(28) {
		return effect{traits: t&^(packedFP|packedOther) | scalarFP.when(t.has(packedFP))}
	}
	return effect{t, w.neon().widenedBy(w)}
}

// widenedBy accounts for instructions that read or write a whole register
// although their Q bit only chooses its half.
func (v Vector) widenedBy(w word) Vector {
	var widens bool
	switch opcode := w.bits(16, 12); {
	case w.bit(24) && w.bit(10): // shifts that narrow or widen
		widens = w.bits(15, 11)-0b10000 <= 4 && w.bits(22, 19) != 0
	case w.bit(24): // long multiplies by element
		widens = w.bits(13, 13) == 1 && w.bits(15, 14) != 3 && (!w.bit(29) || !w.bit(12)) ||
			w.bits(23, 22) == 3 && !w.bit(29) && (w.bits(15, 12) == 15 || w.bits(15, 12) == 0) || w.bit(29) && !w.bit(23) && w.bits(15, 12) == 8
	case !w.bit(21) && w.bit(10): // the same, by vector
		widens = w.bits(15, 11) == 31 && w.bits(23, 22) == 3 || w.bits(15, 11) == 0b11000 && !w.bit(29)
	case w.bit(21) && w.bits(11, 10) == 0: // three registers of different widths
		widens = true
	case w.bits(21, 17) == 0b10000 && w.bits(11, 10) == 2: // xtn, shll, fcvtn, fcvtl
		widens = opcode-0b10010 <= 5
	}
	if widens {
		v.Bits = 128
	}
	return v
}

func (w word) simdTraits() traits {
	unsigned := w.bit(29)
	switch {
	case w.bit(24) && w.bit(10):
		return packedOther.when(w.bits(22, 19) != 0) // a shift, or else a constant
	case w.bit(24):
		return w.byElement()
	case w.bit(21) && w.bit(10):
		return w.threeSame(w.bits(15, 11))
	case w.bits(22, 21) == 2 && w.bits(15, 14) == 0 && w.bit(10): // half precision
		return w.threeSame(0b11000 | w.bits(13, 11))
	case !w.bit(21) && w.bit(15) && w.bit(10): // complex numbers, bfloat16, dot products
		if w.bit(14) && (unsigned || w.bits(13, 11) != 0b110) {
			return packedFP | fuses.when(w.bits(13, 13) == 0 || w.bit(11))
		}
		return packedOther
	case !w.bit(21): // copies, permutations and table look-ups
		return 0
	case w.bits(11, 10) == 2:
		return w.twoRegisters()
	}
	return packedOther
}

func (w word) threeSame(opcode uint32) traits {
	unsigned := w.bit(29)
	switch {
	case opcode == 0b00011: // bitwise
		return 0
	case opcode < 0b11000 || opcode == 0b11100 || opcode == 0b11101 && unsigned || opcode == 0b11111 && unsigned && w.bit(23):
		return packedOther
	}
	return packedFP | fuses.when(opcode == 0b11001 || opcode == 0b11101) | divides.when(opcode == 0b11111 && unsigned)
}

func (w word) byElement() traits {
	opcode, unsigned := w.bits(15, 12), w.bit(29)
	switch {
	case opcode == 0b1001:
		return packedFP
	case opcode&0b1001 == 1 && (unsigned || !w.bit(13)), // fmla, fmls, fcmla
		opcode&3 == 0 && w.bit(15) == unsigned,     // fmlal, fmlsl
		opcode == 0b1111 && !unsigned && w.bit(22): // bfdot, bfmlal
		return packedFP | fuses
	}
	return packedOther
}

// twoRegisters covers the instructions with one source, reductions included.
func (w word) twoRegisters() traits {
	opcode, unsigned := w.bits(16, 12), w.bit(29)
	switch {
	case w.bits(20, 17) == 0b1000:
		if opcode >= 0b01100 && opcode <= 0b01111 {
			return packedFP
		}
	case opcode <= 1 || opcode == 0b00101 && unsigned && !w.bit(22): // rev and mvn
		return 0
	case w.bit(23) && opcode == 0b11101:
		return packedFP
	case w.bit(23) && opcode == 0b11111 && unsigned:
		return packedFP | roots
	}
	return packedOther
}

// frameStep looks for "mov x29, sp" or "add x29, sp, #n".
func (a64Dialect) frameStep(code []byte, _ bool) frameState {
	if len(code) == 4 && binary.LittleEndian.Uint32(code)&0xffc003ff == 0x910003fd {
		return frameKept
	}
	return frameUnknown
}
