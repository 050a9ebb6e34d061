package x86

import "github.com/loopscope/loopscope/internal/code/isa"

// legacyForms gives the form of each opcode of the one-byte map and then of the
// 0F map, sixteen to a row. Letters are explained in formOf.
const legacyForms = "" +
	"mmmmbzxxmmmmbzx*" + // 00
	"mmmmbzxxmmmmbzxx" + // 10
	"mmmmbz*xmmmmbz*x" + // 20
	"mmmmbz*xmmmmbz*x" + // 30
	"****************" + // 40
	"................" + // 50
	"xx*m****zZbB...." + // 60
	"jjjjjjjjjjjjjjjj" + // 70
	"BZxBmmmmmmmmmmm*" + // 80
	"*.........x....." + // 90
	"****....bz......" + // a0
	"bbbbbbbbvvvvvvvv" + // b0
	"BBRr**BGe.Rrnbxr" + // c0
	"mmmmx*x.mmmmmmmm" + // d0
	"jjjjbbbbcLxs...." + // e0
	"*.**..gg......mg" + // f0

	"mmmmx..r..xtxm.B" + // 0f 00
	"mmmmmmmmmmmmmmmN" + // 0f 10
	"bbbbxxxxmmmmmmmm" + // 0f 20
	".....rx.*x*xxxxx" + // 0f 30
	"mmmmmmmmmmmmmmmm" + // 0f 40
	"mmmmmmmmmmmmmmmm" + // 0f 50
	"mmmmmmmmmmmmmmmm" + // 0f 60
	"BBBBmmm.*mxxmmmm" + // 0f 70
	"JJJJJJJJJJJJJJJJ" + // 0f 80
	"mmmmmmmmmmmmmmmm" + // 0f 90
	"...mBmmm...mBmmm" + // 0f a0
	"mmmmmmmmmTBmmmmm" + // 0f b0
	"mmBmBBBm........" + // 0f c0
	"mmmmmmmmmmmmmmmm" + // 0f d0
	"mmmmmmmmmmmmmmmm" + // 0f e0
	"mmmmmmmmmmmmmmmT" //   0f f0

// A form is what follows an opcode, and the instruction's flow.
type form struct {
	modRM   uint8 // 0xff if there is a ModRM byte, as a mask for its length
	imm     uint8 // bytes of immediate at the default operand size
	wideImm uint8 // more bytes under REX.W
	flow    isa.Flow
	sized   bool // the operand-size prefix shortens the immediate
	special bool // a prefix, an escape, or an opcode whose ModRM decides
	_       [2]byte
}

func formOf(letter byte) form {
	switch letter {
	case '.':
		return form{}
	case 'm':
		return form{modRM: 0xff}
	case 'b':
		return form{imm: 1}
	case 'B':
		return form{modRM: 0xff, imm: 1}
	case 'z':
		return form{imm: 4, sized: true}
	case 'Z':
		return form{modRM: 0xff, imm: 4, sized: true}
	case 'v':
		return form{imm: 4, wideImm: 4, sized: true}
	case 'e': // enter
		return form{imm: 3}
	case 'j':
		return form{imm: 1, flow: isa.Branch}
	case 'J':
		return form{imm: 4, flow: isa.Branch}
	case 's':
		return form{imm: 1, flow: isa.Jump}
	case 'L':
		return form{imm: 4, flow: isa.Jump}
	case 'c':
		return form{imm: 4, flow: isa.Call}
	case 'r':
		return form{flow: isa.Return}
	case 'R':
		return form{imm: 2, flow: isa.Return}
	case 'n': // int3 pads between functions, and resumes when a program runs it
		return form{flow: isa.Nop}
	case 'N':
		return form{modRM: 0xff, flow: isa.Nop}
	case 't':
		return form{flow: isa.Trap}
	case 'T':
		return form{modRM: 0xff, flow: isa.Trap}
	case 'g': // a group, whose ModRM byte says more
		return form{modRM: 0xff, special: true}
	case 'G':
		return form{modRM: 0xff, imm: 4, sized: true, special: true}
	case '*':
		return form{special: true}
	}
	return form{flow: isa.Invalid}
}

var forms = func() (table [512]form) {
	for i := range table {
		table[i] = formOf(legacyForms[i])
	}
	return table
}()

// addressLen gives the bytes of ModRM, SIB and displacement. Its index is the
// ModRM byte and, above it, the low three bits of the byte that follows.
var addressLen = func() (table [2048]uint8) {
	for i := range table {
		mod, base := i>>6&3, i&7
		n := [4]uint8{1, 2, 5, 1}[mod]
		if mod != 3 && base == 4 {
			n, base = n+1, i>>8
		}
		if mod == 0 && base == 5 {
			n += 4
		}
		table[i] = n
	}
	return table
}()
