package amdgpu

import "fmt"

// A family is the processors that share their encodings and the meaning of their opcodes.
type family struct {
	generation int // 9, 11 or 12
	formats    []format
	classes    *[numFormats]string // by format, then by opcode
}

var (
	vega  = family{9, gfx9Formats, &vegaClasses}
	cdna2 = family{9, gfx9Formats, &cdna2Classes} // each of these two gives some opcodes new meanings
	cdna3 = family{9, gfx9Formats, &cdna3Classes}
	rdna3 = family{11, gfx11Formats, &rdna3Classes}
	rdna4 = family{12, gfx12Formats, &rdna4Classes}
)

// processors is indexed by the number in a code object's e_flags.
var processors = [...]struct {
	name   string
	family *family
}{
	0x2c: {"gfx900", &vega}, 0x2d: {"gfx902", &vega}, 0x2e: {"gfx904", &vega}, 0x2f: {"gfx906", &vega},
	0x30: {"gfx908", &vega}, 0x31: {"gfx909", &vega}, 0x32: {"gfx90c", &vega}, 0x51: {"gfx9-generic", &vega},
	0x3f: {"gfx90a", &cdna2}, 0x40: {"gfx940", &cdna3}, 0x4b: {"gfx941", &cdna3}, 0x4c: {"gfx942", &cdna3},
	0x4f: {"gfx950", &cdna3}, 0x5f: {"gfx9-4-generic", &cdna3},
	0x41: {"gfx1100", &rdna3}, 0x46: {"gfx1101", &rdna3}, 0x47: {"gfx1102", &rdna3}, 0x44: {"gfx1103", &rdna3},
	0x43: {"gfx1150", &rdna3}, 0x4a: {"gfx1151", &rdna3}, 0x55: {"gfx1152", &rdna3}, 0x58: {"gfx1153", &rdna3},
	0x54: {"gfx11-generic", &rdna3},
	0x48: {"gfx1200", &rdna4}, 0x4e: {"gfx1201", &rdna4}, 0x59: {"gfx12-generic", &rdna4},
}

// New names the processor that a code object's e_flags state, and returns its decoder or nil.
//
// The function at returns the file's bytes from an address on. A long branch computes its
// target in the instructions before it.
func New(flags uint32, at func(addr uint64) []byte) (name string, d *Decoder) {
	number := int(flags & 0xff)
	if number >= len(processors) || processors[number].family == nil {
		return fmt.Sprintf("processor %#x", number), nil
	}
	p := processors[number]
	return p.name, &Decoder{p.family, at}
}
