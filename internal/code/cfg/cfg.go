// Package cfg builds the control-flow graph of one procedure and finds its loops.
//
// A graph is a function of the program's bytes and symbols alone: it does not
// depend on which procedures were built before, or by whom. Any bytes give a
// graph, in time and memory proportional to their number. An Image is shared;
// each worker has its own Builder.
package cfg

import (
	"iter"
	"sort"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// A Procedure is the code of one graph.
type Procedure struct {
	Entry  uint64
	Ranges []inline.Range // disjoint and by address, cold parts included
	Name   string         // the link name; empty if nothing names it
	// Loose marks bytes that no symbol or unwind entry vouches for, which may be data or several functions.
	Loose bool
	// Declarations may be nil.
	Declarations Declarations
}

// Declarations is what a procedure's debug information says of the functions that it calls.
type Declarations interface {
	NeverReturns(link string) bool
}

// A Program is what a Builder needs to know of the binary around a procedure.
// It must be safe for concurrent use.
type Program interface {
	// At returns the bytes from addr to the end of their section, or nil.
	At(addr uint64) []byte
	// Pointer returns the word at addr with dynamic relocations applied.
	Pointer(addr uint64) (uint64, bool)
	// ProcedureAt returns the procedure that owns the byte at addr.
	ProcedureAt(addr uint64) (Procedure, bool)
	// Callee returns what a call reaches at addr, looking through a stub or a GOT slot.
	Callee(addr uint64) Callee
	// AppendDetours appends the detours that start in r.
	AppendDetours(detours []Detour, r inline.Range) []Detour
	// RangeEnds yields the end of every range of every procedure.
	RangeEnds() iter.Seq[uint64]
}

// A Callee is the destination of a call. The zero Callee is an unknown one.
type Callee struct {
	Name  string // the link name
	Local bool   // its code is in this binary,
	Addr  uint64 // at this address
}

// A Detour is an edge that a table records and no instruction shows.
type Detour struct {
	// From is the instructions that can take it: the calls in that range, or
	// else the instruction at its start.
	From inline.Range
	To   uint64 // 0 for the following instruction
	// Unwinds marks a landing pad, which only an exception reaches.
	Unwinds bool
}

// An Image is a Program with its decoder, and with what all Builders learn about it.
type Image struct {
	program Program
	decoder isa.Decoder
	lifter  isa.Lifter       // nil if the decoder is none
	thunks  isa.ThunkFinder  // likewise
	lister  isa.TargetLister // likewise

	verdicts   verdictCache
	calledLast func() map[uint64]bool
}

// NewImage returns the Image of a program. It reads nothing yet.
func NewImage(program Program, decoder isa.Decoder) *Image {
	im := &Image{program: program, decoder: decoder}
	im.lifter, _ = decoder.(isa.Lifter)
	im.thunks, _ = decoder.(isa.ThunkFinder)
	im.lister, _ = decoder.(isa.TargetLister)
	im.calledLast = sync.OnceValue(im.findCalledLast)
	return im
}

// Decoder returns the image's decoder.
func (im *Image) Decoder() isa.Decoder { return im.decoder }

// A Block is a run of instructions that is entered only at its start. A call
// ends a block only if it has a landing pad or never returns.
type Block struct {
	Start, End uint64
	Last       uint64   // the address of its last instruction
	Flow       isa.Flow // of that instruction
}

// A Call is a call or a tail call.
type Call struct {
	Addr   uint64
	Target uint64   // as in isa.Inst
	Flow   isa.Flow // Jump, Branch or IndirectJump for a tail call
}

// A Graph is the control flow of one procedure. Padding, data and code that
// nothing seems to reach are in no block.
//
// A block's first successor is the one that it falls into, if there is one; a
// branch's target is next, then those of tables and landing pads. No edge is
// there twice.
type Graph struct {
	loops.Graph
	Blocks []Block // by BlockID, which is by address
	Entry  loops.BlockID
	Loops  *loops.Forest
	Calls  []Call // by address

	// Partial marks a graph with an indirect jump whose targets are inferred
	// from the code that nothing else reaches, rather than read from a table.
	Partial bool
	// OverBudget marks a procedure that was given up, and so has no blocks.
	OverBudget bool
	// Undecoded counts the places in blocks where the bytes are no instruction.
	Undecoded int
}

// BlockAt returns the block that holds addr.
func (g *Graph) BlockAt(addr uint64) (loops.BlockID, bool) {
	i := sort.Search(len(g.Blocks), func(i int) bool { return g.Blocks[i].End > addr })
	return loops.BlockID(i), i < len(g.Blocks) && g.Blocks[i].Start <= addr
}
