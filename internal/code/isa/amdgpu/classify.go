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
// is where spills go up to gfx90a. A function is given it in s[0:3]. A kernel that has any starts by
// adding its wave's offset to it, before it has waited for its arguments.
func (d *Decoder) privateBuffer(entry []byte) (register uint32, found bool) {
	const waitForAll, waitMask = 0xbf8c0000, 0xffff0000 // s_waitcnt 0, with which only functions start
	if d.family != &vega && d.family != &cdna2 {        // the others have instructions for private memory
		return 0, false
	} else if wordAt(entry, 0) == waitForAll {
		return 0, true
	}
	for len(entry) >= 4 && wordAt(entry, 0)&waitMask != waitForAll {
		word := wordAt(entry, 0)
		if r := word & 0xff; r%4 == 1 && word == addTo(addCarry, r, zero) {
			return r - 1, true
		}
		entry = entry[d.Decode(entry, 0).Len:]
	}
	return 0, false
}
