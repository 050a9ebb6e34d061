package facts

import (
	"debug/elf"
	"fmt"
	"iter"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// A Program is the code that a Reader reads.
type Program interface {
	// Code returns the bytes of r, or as many as there are.
	Code(r inline.Range) []byte
	// Callee names the target of a call or a jump. Both names are empty if it is computed at run time.
	Callee(inst isa.Inst) (name, linkName string)
}

// A dialect gives the text of one instruction, whose length is known.
type dialect interface {
	text(code []byte, pc uint64) string
}

// A classifier is a dialect that also knows what instructions do.
type classifier interface {
	dialect
	classify(code []byte) effect
	// frameStep takes the instructions of a procedure in order; saved is whether the last gave frameSaved.
	frameStep(code []byte, saved bool) frameState
}

type frameState int

const (
	frameUnknown frameState = iota
	frameSaved
	frameKept
	frameAbsent
)

// A Reader counts and lists the code of one program.
type Reader struct {
	program    Program
	decoder    isa.Decoder
	dialect    dialect
	classifier classifier // nil if the dialect is none
}

// NewReader returns nil for a processor whose instructions it cannot list.
func NewReader(machine elf.Machine, decoder isa.Decoder, program Program) *Reader {
	r := &Reader{program: program, decoder: decoder}
	switch machine {
	case elf.EM_X86_64:
		r.dialect = x86Dialect{}
	case elf.EM_AARCH64:
		r.dialect = a64Dialect{}
	case elf.EM_PPC64:
		r.dialect = ppc64Dialect{}
	case elf.EM_RISCV:
		r.dialect = riscvDialect{decoder}
	default:
		return nil
	}
	r.classifier, _ = r.dialect.(classifier)
	return r
}

// Counts reports whether Count and KeepsFramePointer may be called.
func (r *Reader) Counts() bool { return r.classifier != nil }

const longestInstruction = 15

type instruction struct {
	isa.Inst
	addr uint64
	code []byte
}

// instructions yields those that start in the ranges. One that is cut by the
// end of a range is still whole, as when a branch skips a lock prefix.
func (r *Reader) instructions(ranges []inline.Range) iter.Seq[instruction] {
	return func(yield func(instruction) bool) {
		for _, span := range ranges {
			code := r.program.Code(inline.Range{Start: span.Start, End: span.End + longestInstruction})
			for addr := span.Start; addr < span.End && len(code) > 0; {
				inst := r.decoder.Decode(code, addr)
				if !yield(instruction{inst, addr, code[:inst.Len]}) {
					return
				}
				addr, code = addr+uint64(inst.Len), code[inst.Len:]
			}
		}
	}
}

// KeepsFramePointer reports whether a procedure, given from its entry on, sets
// up a frame pointer. Otherwise that register may point anywhere.
func (r *Reader) KeepsFramePointer(procedure []inline.Range) bool {
	state := frameUnknown
	for inst := range r.instructions(procedure) {
		if state = r.classifier.frameStep(inst.code, state == frameSaved); state >= frameKept {
			break
		}
	}
	return state == frameKept
}

// Count gives the facts of some code. It asks framePointer only if the answer matters.
func (r *Reader) Count(ranges []inline.Range, framePointer func() bool) *Facts {
	t := tally{Facts: Facts{Calls: []Call{}}}
	callIndex := map[Call]int{}
	for inst := range r.instructions(ranges) {
		e := effect{traits: unclassified}
		if inst.Flow != isa.Invalid {
			e = r.classifier.classify(inst.code)
		}
		e.traits |= viaStackPointer.when(e.has(viaFrameRegister) && framePointer())
		t.add(e, len(inst.code))
		if !inst.Flow.IsCall() {
			continue
		}
		var call Call
		if name, link := r.program.Callee(inst.Inst); !r.isThunk(link) {
			call.Name, call.LinkName = name, link
		}
		if _, seen := callIndex[call]; !seen {
			callIndex[call] = len(t.Calls)
			t.Calls = append(t.Calls, call)
		}
		t.Calls[callIndex[call]].Count++
	}
	t.Vector = t.vector()
	return &t.Facts
}

// isThunk tells a retpoline, which stands for a call through a pointer.
func (r *Reader) isThunk(link string) (is bool) {
	if thunks, ok := r.decoder.(isa.ThunkFinder); ok {
		_, _, is = thunks.NamedThunk(link)
	}
	return is
}

// List gives the instructions of some code.
func (r *Reader) List(ranges []inline.Range) []Instruction {
	var listing []Instruction
	for inst := range r.instructions(ranges) {
		line := Instruction{Addr: inst.addr, Len: len(inst.code), Text: byteDirective(inst.code)}
		if inst.Flow != isa.Invalid {
			line.Text = r.dialect.text(inst.code, inst.addr)
		}
		if inst.Flow.IsCall() {
			line.Callee, line.CalleeLinkName = r.program.Callee(inst.Inst)
		}
		listing = append(listing, line)
	}
	return listing
}

func byteDirective(code []byte) string {
	return ".byte " + strings.ReplaceAll(fmt.Sprintf("% #x", code), " ", ",")
}
