package sass

import (
	"encoding/binary"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Classifier implements isa.GPUDecoder.
func (d Decoder) Classifier([]byte) isa.GPUClassifier {
	return func(code []byte) (first, second isa.GPUClass) {
		if len(code) < Size {
			return isa.GPUUnknown, isa.GPUOther
		}
		return d.class(word{binary.LittleEndian.Uint64(code), binary.LittleEndian.Uint64(code[8:])}), isa.GPUOther
	}
}

// class first takes the opcodes whose meaning depends on the generation or on further bits.
func (d Decoder) class(w word) isa.GPUClass {
	switch op := w.opcode(); {
	case op == 0x35 && d.generation >= 100, op == 0x36 && d.generation >= 80: // IADD, VIADD
		return isa.GPUOther
	case (op == 0x49 || op == 0x4a) && d.generation >= 120: // UVIADD, UVIMNMX
		return isa.GPUOther
	case (op == 0x31 || op == 0x35) && w.loadsConstant():
		return isa.GPUOther
	case op == 0x108: // MUFU
		return w.specialFunctionClass()
	case op == 0x1ba && w.high>>9&1 != 0: // UBLKCP.S.G; it is .G.S otherwise
		return isa.GlobalToShared
	}
	return classOf(w.opcode())
}

// loadsConstant spots "HFMA2 R, -RZ, RZ, CONSTANT", which ptxas uses for a move when the other units are busy.
func (w word) loadsConstant() bool {
	const zero, formConstantLast = 0xff, 2
	return w.form() == formConstantLast && w.low>>24&0xff == zero && w.high&0xff == zero
}

func (w word) specialFunctionClass() isa.GPUClass {
	const reciprocal64, inverseRoot64 = 6, 7
	switch function := w.high >> 10 & 15; {
	case function == reciprocal64, function == inverseRoot64:
		return isa.FP64
	case w.high>>8&3 != 0:
		return isa.FP16
	}
	return isa.FP32
}

func classOf(op uint64) isa.GPUClass {
	switch op {
	case 0x30, 0x31, 0x32, 0x35, 0x40, 0x47, 0x7b, 0x7c, 0x7d: // HADD2, HFMA2, HMUL2, HMNMX2, VHMNMX; QFMA4, QMUL4, QADD4
		return isa.FP16
	case 0x09, 0x20, 0x21, 0x22, 0x23, 0x49, 0x4a, 0x4b, 0x76, // FMNMX, FMUL, FADD, FSWZADD, FFMA; FFMA2, FMUL2, FADD2; FMNMX3
		0x50, 0x54, 0x55, 0x56: // UFMNMX, UFADD, UFFMA, UFMUL
		return isa.FP32
	case 0x28, 0x29, 0x2b: // DMUL, DADD, DFMA
		return isa.FP64
	case 0x36, 0x37, 0x3c, 0x3d, 0x3f, 0x7a, 0x7f, // HMMA, IMMA, BMMA, DMMA, QMMA, OMMA
		0x1ea, 0x1f0, 0x1f1, 0x1f2, 0x1f3: // UTCHMMA and its like; HGMMA, IGMMA, BGMMA, QGMMA
		return isa.Matrix
	case 0x17e, 0x181, 0x197, 0x198, 0x199, 0x19a, // LDG; SULD
		0x160, 0x161, 0x162, 0x163, 0x164, 0x165, 0x166, 0x167, 0x168, 0x16c, 0x16d, 0x16e: // TEX, TLD4, TLD, TXD
		return isa.GlobalLoad
	case 0x17f, 0x186, 0x19b, 0x19c, 0x19d, 0x19e: // STG; SUST
		return isa.GlobalStore
	case 0x3b, 0x184: // LDSM, LDS
		return isa.SharedLoad
	case 0x44, 0x188, 0x1bd, 0x1cb: // STSM, STS, STAS, UMEMSETS
		return isa.SharedStore
	case 0x183: // LDL
		return isa.LocalLoad
	case 0x187: // STL
		return isa.LocalStore
	case 0x180: // LD
		return isa.GenericLoad
	case 0x185: // ST
		return isa.GenericStore
	case 0x182, 0xb8, 0xb9, 0xbb, 0x1ac: // LDC, ULDC, LDCU
		return isa.ConstantLoad
	case 0x1ae, 0x1b4: // LDGSTS, UTMALDG
		return isa.GlobalToShared
	case 0x1b5, 0x1ba: // UTMASTG, UBLKCP
		return isa.SharedToGlobal
	case 0x18a, 0x18b, 0x18c, 0x18d, 0x18e, 0x1a2, 0x1a3, 0x1a6, 0x1a8, 0x1a9, // ATOM, ATOMS, ATOMG, RED, REDG
		0x193, 0x194, 0x195, 0x196, 0x19f, 0x1a0, 0x1b6, 0x1bb, 0x1be: // SUATOM, SURED; UTMAREDG, UBLKRED, REDAS
		return isa.GPUAtomic
	case 0x11d, 0x1a7, 0x1b0, 0x1b1, 0x1b2, 0x1c7, 0x1e9: // BAR, SYNCS, ARRIVES, UCGABAR_ARV and _WAIT, UTCBAR
		return isa.GPUBarrier
	}
	for _, r := range otherOpcodes {
		if uint64(r[0]) <= op && op <= uint64(r[1]) {
			return isa.GPUOther
		}
	}
	return isa.GPUUnknown
}

// otherOpcodes are the ranges, both ends included, in which nvdisasm has a name for every opcode.
var otherOpcodes = [...][2]uint16{
	{0x01, 0x0d}, {0x0f, 0x17}, {0x19, 0x2b}, {0x2d, 0x40}, {0x43, 0x56}, {0x59, 0x5a}, {0x5c, 0x5c}, {0x5e, 0x5e}, {0x77, 0x77},
	{0x82, 0x87}, {0x8c, 0x8c}, {0x90, 0x92}, {0x96, 0x97}, {0x99, 0x9f}, {0xa4, 0xa6}, {0xb8, 0xbf}, {0xca, 0xcc},
	{0x100, 0x102}, {0x104, 0x109}, {0x110, 0x113}, {0x118, 0x11d}, {0x11f, 0x127}, {0x13f, 0x14a}, {0x14c, 0x14e},
	{0x150, 0x150}, {0x152, 0x159}, {0x15b, 0x15e}, {0x160, 0x174}, {0x17e, 0x1a3}, {0x1a6, 0x1be}, {0x1c0, 0x1cb},
	{0x1ce, 0x1ce}, {0x1e3, 0x1e3}, {0x1e6, 0x1e7}, {0x1ed, 0x1ee},
}
