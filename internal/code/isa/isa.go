// Package isa is the model of an instruction, at two depths. An Inst is how
// long it is and where control goes next, which is fast and all that most of a
// graph needs. An Instruction is its operation and operands. Its subpackages
// hold one decoder each.
//
// Decoders are safe for concurrent use and accept any bytes.
package isa

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of flow. Those from Call on transfer control.
const (
	Next         Flow = iota // to the following instruction
	Nop                      // like Next, for an instruction that also serves as padding
	Call                     // to Target, and back unless the callee never returns
	IndirectCall             // to a computed address, and back
	Branch                   // to Target or to the following instruction
	Jump                     // to Target
	IndirectJump             // to a computed address: a switch, a computed goto or a tail call
	Return                   // to the caller; on a GPU, also the end of the thread
	Trap                     // nowhere: ud2, hlt, brk and their like
	Invalid                  // the bytes are no instruction, or are cut short
)

var flowNames = [...]string{
	"next", "nop", "call", "indirect call", "branch", "jump", "indirect jump", "return", "trap", "invalid",
}

func (f Flow) String() string { return flowNames[f] }

// IsCall reports whether f is a call, direct or not.
func (f Flow) IsCall() bool { return f == Call || f == IndirectCall }

// An Inst is one decoded instruction.
type Inst struct {
	// Target is the destination of a Call, Branch or Jump. For an indirect call
	// or jump it is the address of the pointer, if the instruction states one
	// (a GOT slot), and otherwise 0.
	Target uint64
	Len    uint8
	Flow   Flow
	// Predicated marks a transfer that may not happen, so that control can also
	// go on to the following instruction: "beqlr", "@P0 EXIT". A predicated
	// Jump is a Branch and needs no mark.
	Predicated bool
}

// FallsThrough reports whether the following instruction can run next, taking
// every call to return.
func (i Inst) FallsThrough() bool { return i.Flow <= Branch || i.Predicated }

// A Decoder decodes one instruction set.
type Decoder interface {
	// Decode decodes the first instruction of code, which is not empty and
	// stands at address pc. Len is at least 1 and at most len(code), even for
	// invalid bytes, so scans advance and stay in bounds.
	Decode(code []byte, pc uint64) Inst
}

// A TargetLister is a Decoder for a binary that records where its indirect jumps go.
type TargetLister interface {
	// Targets returns the targets of the IndirectJump at pc, or none if they are unknown.
	Targets(pc uint64) []uint64
}

// Truncated is what a Decoder returns when code ends inside an instruction.
func Truncated(code []byte) Inst { return Inst{Len: uint8(len(code)), Flow: Invalid} }

// SignExtend returns the low bits of v as a signed number.
func SignExtend(v uint64, bits uint) int64 { return int64(v<<(64-bits)) >> (64 - bits) }
