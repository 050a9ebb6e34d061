// Package attribute turns samples and structure into one cost tree.
//
// Every view is derived from a [Result]. Its scopes are the static places in
// the programs; its nodes are those scopes in their calling contexts; its
// costs say what each thread spent in each node. Every sample is in exactly
// one node, so the root's inclusive cost is the profile's total. A Result
// depends only on the profiles and the binaries, never on scheduling or on how
// the profiles were divided among shards.
package attribute

import (
	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/profile"
)

// Indices into the slices of a Result.
type (
	ModuleID int32
	ScopeID  int32
	NodeID   int32
	ThreadID int32
)

// The zero value of each index has a fixed meaning.
const (
	NoModule ModuleID = 0 // Modules[0] is a module with no name
	NoScope  ScopeID  = 0 // Scopes[0] is the scope of the root node
	Root     NodeID   = 0
)

// A Result is a profile attributed to source structure.
type Result struct {
	// Abridged says that some cheap procedures have no scopes inside them; see Options.LeastShown.
	Abridged bool

	Run
	// Base is the run given for comparison, or nil. It has the same events in
	// the same order, and its costs lie in the same nodes: a scope that both
	// runs have is one scope, at the position that it has in this run.
	Base *Run
	// Matches describe the scopes that Holder returns, if there is a base.
	Matches map[ScopeID]Match
	holders []ScopeID        // by NodeID; nil without a base
	changed map[ScopeID]bool // the holders whose machine code differs from the base's
	rebuilt bool             // some module does

	// Origin leads from the profile to the tree. It is nil without Options.KeepOrigin.
	Origin *Origin

	Formulas []Formula // those that the user named; their operands are among the events
	Warnings []string

	Modules []Module
	Scopes  []Scope // a scope follows its parent
	Nodes   []Node  // in preorder; siblings are ordered by scope, not by cost

	bypasses []Bypass // nil until asked for
}

// A Run is what was measured.
type Run struct {
	Title     string   // the program's name
	Command   string   // as it was recorded, perhaps with a launcher; "" if unknown
	Threads   []Thread // ordered by rank, process and thread; idle ones included
	Events    []Event  // never empty; the first is the one to sort by
	Processor profile.Processor
	Times     *Times // nil if the samples have none
}

// A Thread is one thread of one process, or a GPU stream.
type Thread struct {
	Comm     string
	Rank     int // profile.Unknown, like the others, if the profile does not say
	PID, TID int
	State    string // V8's; a thread has an entry for each of its names and states
	Helper   bool   // it takes no part in the work, so balance leaves it out
}

// An Event is one measured quantity.
type Event struct {
	Name string
	Unit profile.Unit
	// Sampled says that amounts have sample counts beside their values.
	Sampled  bool
	Total    Amount
	Filtered Amount        // what filters left out of Total
	Costs    []Cost        // ordered by node, then thread; each pair at most once
	Code     []Instruction // ordered by module, then address

	Negative float64 // the sum of the costs below zero

	// Repeats has the costs of each of several runs, of which the values above are the mean.
	Repeats [][]Cost
	// Moved has, by NodeID, the part of a node's gain or loss against the base that only
	// moved between it and others, because the builds differ. It is nil if there is none.
	Moved []float64
}

// Whole returns what shares are taken of. That is the total, unless the profile
// is itself a difference: then gains and losses both count, as they do in pprof.
func (e *Event) Whole() float64 { return e.Total.Value - 2*e.Negative }

// An Amount is a quantity of one event.
type Amount struct {
	Value   float64
	Samples int64
}

// Add adds b to a.
func (a *Amount) Add(b Amount) {
	a.Value += b.Value
	a.Samples += b.Samples
}

// A Cost is what one thread spent in one node itself.
type Cost struct {
	Node   NodeID
	Thread ThreadID
	Amount
}

// An Instruction is the own cost of one address over all contexts and threads.
type Instruction struct {
	Module  ModuleID
	Address uint64  // link-time
	Scope   ScopeID // the line that holds it
	Header  uint64  // of the innermost machine loop around it; 0 outside loops
	Amount
}

// A Module is an executable, a library, the kernel or a body of generated code.
// Of several that are one binary, only the first has scopes.
type Module struct {
	Path    string // as the profile has it
	Name    string // the base name
	BuildID string
	Kind    profile.ModuleKind
	// Binary is the build that was measured. It is nil when the module is
	// missing, is another build, or is known only from a structure file or a listing.
	Binary *banal.Binary
	// Evidence dates the run, for source files that no binary dates.
	Evidence profile.Evidence
}

// A Node is a scope in one calling context.
//
// The children of a procedure, an inlined call or a loop are loops, inlined
// calls, lines, and the procedures that it calls. Lines have no children. Costs
// lie in lines, and directly in a scope whose code has no line.
type Node struct {
	Parent NodeID // Root for the root itself
	End    NodeID // the node's subtree is the nodes from it up to End
	Scope  ScopeID
	Site   ScopeID // the line that called this machine frame, or NoScope
}
