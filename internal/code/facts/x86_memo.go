package facts

import (
	"sync"

	"golang.org/x/arch/x86/x86asm"

	"github.com/loopscope/loopscope/internal/code/isa/x86"
)

// An x86Memo remembers the effects of instructions without VEX by all that
// decides them. A large program has a few thousand such shapes, and decoding
// each instruction with x86asm would take a seventh of the whole run.
type x86Memo map[x86Shape]effect

type x86Shape uint32

var x86Memos = sync.Pool{New: func() any { return x86Memo{} }}

func (x86Dialect) classify(code []byte) effect {
	shape, ok := shapeOf(code)
	if !ok {
		return classifyX86(code)
	}
	memo := x86Memos.Get().(x86Memo)
	e, ok := memo[shape]
	if !ok {
		e = classifyX86(code)
		memo[shape] = e
	}
	x86Memos.Put(memo)
	return e
}

// shapeOf declines an instruction with any prefix other than one that selects the opcode, and REX.
func shapeOf(code []byte) (x86Shape, bool) {
	f := x86.Parse(code)
	var shape x86Shape
	add := func(value uint8, width int) { shape = shape<<width | x86Shape(value) }
	flag := func(set bool) {
		if shape <<= 1; set {
			shape |= 1
		}
	}
	if f.Prefix != 0 && code[0] == f.Prefix {
		code = code[1:]
	}
	if f.REX && len(code) > 0 && code[0]>>4 == 4 {
		code = code[1:]
	}
	if f.Scheme != x86.Legacy || len(code) == 0 || f.Map == 0 && code[0] != f.Opcode || f.Map != 0 && code[0] != 0x0f {
		return 0, false
	}
	if f.Map == 1 && f.Opcode>>3 == 0x20>>3 { // control registers, which only some numbers name
		return 0, false
	}
	add(f.Prefix, 8)
	add(f.Map, 2)
	add(f.Opcode, 8)
	add(f.Reg&7, 3)
	flag(f.W)
	flag(f.Mod == 3)
	if f.Mod == 3 {
		add(f.RM&7, 3)
		flag(f.Reg == f.RM)
	} else {
		add(0, 2)
		flag(f.Base == uint8(x86asm.RSP-x86asm.RAX))
		flag(f.Base == uint8(x86asm.RBP-x86asm.RAX))
	}
	return shape, true
}
