package banal

import (
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/code/cfg"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// A Graph is the control flow of a procedure. It embeds a loops.Graph, which
// has the edges. Blocks is by address and indexed by loops.BlockID, Entry is
// one of them, Loops is their *loops.Forest, and Calls is by address. BlockAt
// finds the block of an address. Partial says that some targets were inferred.
type Graph = cfg.Graph

// A Block is the instructions from Start to End, which are entered only at
// Start. Last is the address of the last one, and Flow is that one's.
type Block = cfg.Block

// A Call is a call or a tail call: its Addr, and its Target and Flow as in an Inst.
type Call = cfg.Call

// A Decoder's one method, Decode(code []byte, pc uint64) Inst, decodes the first
// instruction of code, which must not be empty. It accepts any bytes.
type Decoder = isa.Decoder

// An Inst is an instruction's Len, its Flow, and its Target if it states one.
// Predicated marks a transfer that may not happen.
type Inst = isa.Inst

// Flow says where control goes after an instruction.
type Flow = isa.Flow

// The kinds of Flow.
const (
	FlowNext         = isa.Next         // to the following instruction
	FlowNop          = isa.Nop          // the same, for one that also serves as padding
	FlowCall         = isa.Call         // to Target, and back unless the callee never returns
	FlowIndirectCall = isa.IndirectCall // to a computed address, and back
	FlowBranch       = isa.Branch       // to Target or to the following instruction
	FlowJump         = isa.Jump         // to Target
	FlowIndirectJump = isa.IndirectJump // to a computed address
	FlowReturn       = isa.Return       // to the caller
	FlowTrap         = isa.Trap         // nowhere
	FlowInvalid      = isa.Invalid      // the bytes are no instruction
)

// A SymbolTable groups symbols by address into Len entries. Lookup(addr) gives
// the entry that owns an address, Symbols(id) its names with the preferred one
// first, Entry(id) its extent, and Spans who owns which bytes.
type SymbolTable = symtab.Table

// A SymbolEntryID numbers the entries of a SymbolTable from 0, by address.
type SymbolEntryID = symtab.EntryID

// A SymbolEntry is the Start and End of the symbols at one address.
type SymbolEntry = symtab.Entry

// A SymbolSpan is the bytes from Start to End, which one Entry owns.
type SymbolSpan = symtab.Span

// A Symbol is a Name, an Addr, a Size (0 if unknown) and a Kind.
type Symbol = symtab.Symbol

// A SymbolKind ranks the names at one address; the lowest is preferred.
type SymbolKind = symtab.Kind

// The kinds of Symbol that name code.
const (
	SymbolText  = symtab.Text  // a function
	SymbolWeak  = symtab.Weak  // a weak one
	SymbolLabel = symtab.Label // untyped
)
