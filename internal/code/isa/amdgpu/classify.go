package amdgpu

import "github.com/loopscope/loopscope/internal/code/isa"

// Classifier implements isa.GPUDecoder.
func (d *Decoder) Classifier(entry []byte) isa.GPUClassifier {
	private, hasPrivate := d.privateBuffer(entry)
	return func(code []byte) (first, second isa.GPUClass) {
		word := wordAt(code, 0)
		format := d.formatOf(word)
		switch {
		case format == nil || len(code) < int(format.size):
			return isa.GPUUnknown, isa.GPUOther
		case format.id == vopd:
			return d.classOf(vopd, firstOfPair(word)), d.classOf(vopd, format.opcode(word))
		case d.isScaledMatrix(code):
			return isa.Matrix, isa.GPUOther
		}
		class := d.classOf(format.id, format.opcode(word))
		isPrivate := format.id == mubuf && hasPrivate && wordAt(code, 1)>>16&0x1f == private/4
		switch {
		case class == isa.GlobalLoad && d.loadsIntoShared(format, word):
			class = isa.GlobalToShared
		case class == isa.GlobalLoad && isPrivate:
			class = isa.LocalLoad
		case class == isa.GlobalStore && isPrivate:
			class = isa.LocalStore
		}
		return class, isa.GPUOther
	}
}

func (f *family) classOf(id formatID, op uint32) isa.GPUClass {
	if classes := f.classes[id]; int(op) < len(classes) {
		return isa.GPUClass(classes[op])
	}
	return isa.GPUUnknown
}

// loadsIntoShared reads GFX9's "lds" bit.
func (d *Decoder) loadsIntoShared(format *format, word uint32) bool {
	return d.generation == 9 && (format.id == mubuf && word>>16&1 != 0 || format.id == global && word>>13&1 != 0)
}

// privateBuffer returns the first of the four registers that describe a thread's private memory, which
// is where spills go up to gfx90a. It arrives in s[0:3]. A kernel that has any may copy it elsewhere,
// and adds its wave's offset to it; both are in its first block, in any order with other work.
func (d *Decoder) privateBuffer(entry []byte) (register uint32, found bool) {
	const waitForAll = 0xbf8c0000                             // s_waitcnt 0, with which only functions start
	const copyUpperHalf, destination = 0xbe800102, 0x7f << 16 // s_mov_b64 s[D:D+1], s[2:3]
	if d.family != &vega && d.family != &cdna2 {              // the others have instructions for private memory
		return 0, false
	} else if wordAt(entry, 0) == waitForAll {
		return 0, true
	}
	for overwritten := false; len(entry) >= 4; {
		word, inst := wordAt(entry, 0), d.Decode(entry, 0)
		switch {
		case inst.Flow != isa.Next && inst.Flow != isa.Nop:
			return 0, false
		case word == addTo(addCarry, register+1, zero) && (register != 0 || !overwritten):
			return register, true
		case word&^destination == copyUpperHalf && word>>16&3 == 2 && register == 0 && !overwritten:
			register = word&destination>>16 - 2
		case d.formatOf(word).id == smem && word>>6&0x7f < 4:
			overwritten = true
		}
		entry = entry[inst.Len:]
	}
	return 0, false
}
