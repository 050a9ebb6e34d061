package amdgpu

import "encoding/binary"

// A formatID is one of the encodings that AMD's manuals define, under their name for it.
type formatID uint8

const (
	sopp formatID = iota
	sopc
	sop1
	sopk
	sop2
	smem
	vopc
	vop1
	vop2
	vop3
	vop3p
	vopd // two operations, issued together
	vinterp
	ldsdir
	ds
	flat
	scratch
	global
	mubuf
	mtbuf
	mimg
	vsample
	export
	numFormats
)

// A format says how to recognise an encoding by its first word, and where its opcode is.
type format struct {
	id              formatID
	mask, match     uint32
	opShift, opBits uint8
	size            uint8 // without any literal or extra word
}

func (f *format) opcode(word uint32) uint32 { return word >> f.opShift & (1<<f.opBits - 1) }

// aluFormats are the same in all generations. Here and below, the first that matches holds.
var aluFormats = []format{
	{vop1, 0xfe000000, 0x7e000000, 9, 8, 4},
	{vopc, 0xfe000000, 0x7c000000, 17, 8, 4},
	{vop2, 0x80000000, 0x00000000, 25, 6, 4},
	{sopp, 0xff800000, 0xbf800000, 16, 7, 4},
	{sopc, 0xff800000, 0xbf000000, 16, 7, 4},
	{sop1, 0xff800000, 0xbe800000, 8, 8, 4},
	{sopk, 0xf0000000, 0xb0000000, 23, 5, 4},
	{sop2, 0xc0000000, 0x80000000, 23, 7, 4},
}

var gfx9Formats = []format{
	{smem, 0xfc000000, 0xc0000000, 18, 8, 8},
	{export, 0xfc000000, 0xc4000000, 0, 0, 8},
	{vop3p, 0xff800000, 0xd3800000, 16, 7, 8},
	{vop3, 0xfc000000, 0xd0000000, 16, 10, 8},
	{vinterp, 0xfc000000, 0xd4000000, 16, 2, 4},
	{ds, 0xfc000000, 0xd8000000, 17, 8, 8},
	{scratch, 0xfc00c000, 0xdc004000, 18, 7, 8},
	{global, 0xfc00c000, 0xdc008000, 18, 7, 8},
	{flat, 0xfc000000, 0xdc000000, 18, 7, 8},
	{mubuf, 0xfc000000, 0xe0000000, 18, 7, 8},
	{mtbuf, 0xfc000000, 0xe8000000, 15, 4, 8},
	{mimg, 0xfc000000, 0xf0000000, 18, 7, 8},
}

var gfx11Formats = []format{
	{vopd, 0xfc000000, 0xc8000000, 17, 5, 8},
	{vop3p, 0xff000000, 0xcc000000, 16, 7, 8},
	{vinterp, 0xff000000, 0xcd000000, 16, 7, 8},
	{ldsdir, 0xff000000, 0xce000000, 20, 2, 4},
	{vop3, 0xfc000000, 0xd4000000, 16, 10, 8},
	{ds, 0xfc000000, 0xd8000000, 18, 8, 8},
	{scratch, 0xfc030000, 0xdc010000, 18, 7, 8},
	{global, 0xfc030000, 0xdc020000, 18, 7, 8},
	{flat, 0xfc000000, 0xdc000000, 18, 7, 8},
	{mubuf, 0xfc000000, 0xe0000000, 18, 8, 8},
	{mtbuf, 0xfc000000, 0xe8000000, 15, 4, 8},
	{mimg, 0xfc000000, 0xf0000000, 18, 8, 8},
	{smem, 0xfc000000, 0xf4000000, 18, 8, 8},
	{export, 0xfc000000, 0xf8000000, 0, 0, 8},
}

var gfx12Formats = []format{
	{mubuf, 0xfc000000, 0xc4000000, 14, 8, 12},
	{vopd, 0xfc000000, 0xc8000000, 17, 5, 8},
	{vop3p, 0xff000000, 0xcc000000, 16, 7, 8},
	{vinterp, 0xff000000, 0xcd000000, 16, 7, 8},
	{ldsdir, 0xff000000, 0xce000000, 20, 2, 4},
	{mimg, 0xfc000000, 0xd0000000, 14, 8, 12},
	{vop3, 0xfc000000, 0xd4000000, 16, 10, 8},
	{ds, 0xfc000000, 0xd8000000, 18, 8, 8},
	{vsample, 0xfc000000, 0xe4000000, 14, 8, 12},
	{flat, 0xff000000, 0xec000000, 14, 8, 12},
	{scratch, 0xff000000, 0xed000000, 14, 8, 12},
	{global, 0xff000000, 0xee000000, 14, 8, 12},
	{smem, 0xfc000000, 0xf4000000, 13, 6, 8},
	{export, 0xfc000000, 0xf8000000, 0, 0, 8},
}

// formatOf returns nil for a word that starts no instruction.
func (f *family) formatOf(word uint32) *format {
	formats := aluFormats
	if word>>30 == 0b11 {
		formats = f.formats
	}
	for i := range formats {
		if word&formats[i].mask == formats[i].match {
			return &formats[i]
		}
	}
	return nil
}

// wordAt gives 0 past the end of code.
func wordAt(code []byte, i int) uint32 {
	if len(code) < 4*i+4 {
		return 0
	}
	return binary.LittleEndian.Uint32(code[4*i:])
}

// The operand that stands for a constant in a further word.
const literal = 255

// length returns the size of the instruction in format that code starts with.
func (f *family) length(format *format, code []byte) uint8 {
	word, second := wordAt(code, 0), wordAt(code, 1)
	op, extra := format.opcode(word), false
	switch rdna := f.generation > 9; format.id {
	case sop1:
		const sendMessage32, sendMessage64 = 0x4c, 0x4d // their operand is a message's number
		extra = word&0xff == literal && op != sendMessage32 && op != sendMessage64
	case sop2, sopc:
		const fmaak, fmamk = 0x45, 0x46
		extra = word&0xff == literal || word>>8&0xff == literal || format.id == sop2 && rdna && (op == fmaak || op == fmamk)
	case sopk:
		extra = op == f.flowOpcodes().setRegisterLiteral
	case vop1, vopc, vop2:
		extra = f.takesWord(word&0x1ff) || format.id == vop2 && f.hasConstant(op)
	case vop3, vop3p:
		extra = rdna && (f.takesWord(second&0x1ff) || second>>9&0x1ff == literal || second>>18&0x1ff == literal)
		if f.isScaledMatrix(code) {
			return 16
		}
	case vopd:
		const fmaak, fmamk = 1, 2
		x := firstOfPair(word)
		extra = word&0x1ff == literal || second&0x1ff == literal || x == fmaak || x == fmamk || op == fmaak || op == fmamk
	case mimg:
		extra = f.generation == 11 && word&1 != 0 // its address registers are listed one by one
	}
	if extra {
		return format.size + 4
	}
	return format.size
}

// firstOfPair returns the other opcode of a dual-issue instruction.
func firstOfPair(word uint32) uint32 { return word >> 22 & 0xf }

// takesWord reports whether a vector instruction's first operand is described in a further word.
func (f *family) takesWord(operand uint32) bool {
	const dpp8, dpp8Inactive, sdwa, dpp16 = 233, 234, 249, 250
	if f.generation == 9 {
		return operand == literal || operand == sdwa || operand == dpp16
	}
	return operand == literal || operand == dpp16 || operand == dpp8 || operand == dpp8Inactive
}

// hasConstant tells v_fmamk, v_fmaak and their forerunners, whose constant is no operand.
func (f *family) hasConstant(op uint32) bool {
	if f.generation == 9 {
		return op == 0x17 || op == 0x18 || op == 0x24 || op == 0x25
	}
	return op == 0x2c || op == 0x2d || op == 0x37 || op == 0x38
}

// isScaledMatrix tells gfx950's v_mfma_scale, which is a load of the scales joined to a matrix instruction.
func (f *family) isScaledMatrix(code []byte) bool {
	const loadScale, matrix16, matrix32 = 0xd3ac, 0xd3ad, 0xd3ae
	third := wordAt(code, 2) >> 16
	return f == &cdna3 && wordAt(code, 0)>>16 == loadScale && (third == matrix16 || third == matrix32)
}
