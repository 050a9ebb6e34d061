// Package inline is the model of a procedure's source structure.
//
// Every address has an inline chain, outermost call first. The chains of one
// procedure merge into a Tree in which equal call sites share a node, and loops
// stand between the calls. Statements are disjoint address ranges, each with a
// file, a line and the node that holds it. Names and paths are indices into a
// Strings table. The package knows nothing of DWARF or machine code.
package inline

// A Range is the half-open interval of addresses [Start, End).
type Range struct{ Start, End uint64 }

// Contains reports whether the range holds addr.
func (r Range) Contains(addr uint64) bool { return r.Start <= addr && addr < r.End }

// Len returns the number of bytes in the range.
func (r Range) Len() uint64 { return r.End - r.Start }

// A Call is one step of an inline chain. File, Line and Callee are its key;
// the other fields ride along from the first such call that a tree sees.
type Call struct {
	File   StringID // of the call site; 0 if unknown
	Line   int32    // of the call site; 0 if unknown
	Callee StringID // the link name, or the readable name where there is none

	Name     StringID // the callee's readable name
	DeclFile StringID // where the callee is declared
	DeclLine int32
}

// A Loop is a loop of the machine code, placed in the source. Its inline path
// is the path to its node.
type Loop struct {
	Header      uint64 // the lowest entry, if there are several
	File        StringID
	Line        int32
	Irreducible bool   // it has several entries
	Rule        string // names the evidence that placed it; empty if read from a file
}

// A Stmt is a run of bytes that belong to one source line, in one node.
type Stmt struct {
	Range
	File StringID // 0 if unknown
	Line int32    // 0 if unknown
	Node NodeID
}

// A MachineCall is a call instruction of GPU code, from which a profiler
// rebuilds the stacks that it could not unwind.
type MachineCall struct {
	Range
	Target    uint64 // the callee's entry
	HasTarget bool
	Device    string // such as "NVIDIA sm_80"
}

// A Proc is the structure of one procedure, cold parts included.
type Proc struct {
	Strings  *Strings // resolves every StringID below
	Name     string   // readable
	LinkName string   // as in the symbol table; empty if it has none
	Title    string   // the name as its structure file has it, with the module's; empty unless it was read from one
	File     StringID // where it is declared; 0 if unknown
	Line     int32
	Entry    uint64
	Tree     Tree

	// Partial says that some control flow could not be followed, so loops may be missing.
	Partial bool

	// GPU code only.
	Calls       []MachineCall // by address; each lies within one statement
	SymbolIndex int           // in the ELF symbol table, for a cubin without calls; else 0
}

// Clone returns a copy that shares only the string table with p.
func (p *Proc) Clone() *Proc {
	clone := *p
	clone.Tree = p.Tree.Clone()
	clone.Calls = append([]MachineCall(nil), p.Calls...)
	return &clone
}

// UnknownProc starts the name of a procedure that has no symbol. Its entry and its module follow.
const UnknownProc = "<unknown procedure>"
