package facts

import (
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

// A Reader counts and lists the code of one program.
type Reader struct {
	program   Program
	decoder   isa.Decoder
	printer   isa.Printer
	describer isa.Describer // nil if the decoder is none
}

// NewReader returns nil for a processor whose instructions it cannot list.
func NewReader(decoder isa.Decoder, program Program) *Reader {
	printer, ok := decoder.(isa.Printer)
	if !ok {
		return nil
	}
	describer, _ := decoder.(isa.Describer)
	return &Reader{program, decoder, printer, describer}
}

// Counts reports whether Count and KeepsFramePointer may be called.
func (r *Reader) Counts() bool { return r.describer != nil }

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
	c := r.describer.Convention()
	var in isa.Instruction
	saved := !c.PushesFrame
	for inst := range r.instructions(procedure) {
		r.describer.Describe(&in, inst.code, inst.addr)
		from := in.Sources[0].Reg
		switch pushes := in.Memory.Step < 0; {
		case !saved:
			saved = pushes && from == c.Frame
		case in.Result.Reg == c.Frame && from == c.Stack && (in.Op == isa.OpMove || in.Op == isa.OpAdd && !c.PushesFrame):
			return true
		case c.PushesFrame && (pushes || in.Op == isa.OpSub && in.Result.Reg == c.Stack):
			return false
		}
	}
	return false
}

// Count gives the facts of some code. It asks framePointer only if the answer matters.
func (r *Reader) Count(ranges []inline.Range, framePointer func() bool) *Facts {
	var t tally
	var calls callTally
	c := r.describer.Convention()
	var in isa.Instruction
	for inst := range r.instructions(ranges) {
		r.describer.Describe(&in, inst.code, inst.addr)
		base := in.Memory.Base
		t.add(&in, base == c.Stack || base == c.Frame && in.Memory.Accessed() && framePointer())
		calls.add(r, inst.Inst)
	}
	t.Calls = calls.list()
	t.Vector = t.vector()
	return &t.Facts
}

// A callTally counts calls by their callee.
type callTally struct {
	calls []Call
	index map[Call]int
}

// add passes over an instruction that is no call.
func (t *callTally) add(r *Reader, inst isa.Inst) {
	if !inst.Flow.IsCall() {
		return
	}
	var call Call
	if name, link := r.program.Callee(inst); !r.isThunk(link) {
		call.Name, call.LinkName = name, link
	}
	if t.index == nil {
		t.index = map[Call]int{}
	}
	if _, seen := t.index[call]; !seen {
		t.index[call] = len(t.calls)
		t.calls = append(t.calls, call)
	}
	t.calls[t.index[call]].Count++
}

// list is never nil, which JSON would write as null.
func (t *callTally) list() []Call { return append([]Call{}, t.calls...) }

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
		line := Instruction{Addr: inst.addr, Len: len(inst.code)}
		if inst.Flow != isa.Invalid {
			line.Text = r.printer.Text(inst.code, inst.addr)
		}
		if line.Text == "" {
			line.Text = byteDirective(inst.code)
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
