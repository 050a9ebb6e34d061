// Package profile is the model that every profile reader yields: call stacks
// of places in load modules, with a cost for each event.
//
// A reader emits a stream of samples, each with whatever it has of time, CPU and
// registers, to the consumers that a command asks for: see [Stage]. The last of
// them sums the samples by stack, into a Profile.
//
// A Profile is plain data and knows nothing of source structure. Stacks share
// a prefix tree and equal samples are summed, so its size follows the number
// of distinct stacks, not of samples. The address of a calling frame already
// lies inside its call instruction: look every address up as it is.
package profile

// A Format names a kind of input.
type Format string

// The formats that have a reader.
const (
	Perf   Format = "perf"
	HPCRun Format = "hpcrun"
	Pprof  Format = "pprof"
	Plain  Format = "plain"
	V8     Format = "v8"
)

// Indexes into the slices of one Profile.
type (
	EventID   int32
	ModuleID  int32
	FrameID   int32
	NodeID    int32
	ContextID int32
)

// Root is the empty stack: Nodes[0], which has no frame.
const Root NodeID = 0

// NoModule is the module of a frame that lies in none.
const NoModule ModuleID = -1

// A Profile is what one input holds.
type Profile struct {
	Path      string // as the user gave it
	Format    Format
	Command   string // what was measured, or ""
	Processor Processor
	Events    []Event
	Modules   []Module
	Frames    []Frame
	Nodes     []Node    // a parent precedes its children
	Contexts  []Context // threads that have no samples too
	Samples   []Sample  // one for each context, stack and event that has a cost
	Warnings  []string  // whole clauses, without the file's name
	Traces    []Trace   // when the samples were taken, if the input says and Options.Times is set
	Snapshots Snapshots // empty unless Options.Registers is set
	Formulas  []Formula
	Verbatim  *Verbatim // nil unless Options.Verbatim is set and hpcrun wrote the input
	// DropFrames and KeepFrames are pprof's regular expressions. A function whose
	// name matches the first and not the second is charged to its caller.
	DropFrames, KeepFrames string
}

// A Processor is the one that a profile was measured on. What is unknown is zero.
type Processor struct {
	ID          string  // as perf writes it: GenuineIntel,6,85,4, or AArch64's MIDR in hexadecimal
	Description string  // its model's name
	Hertz       float64 // its clock, if the recorder measured that
	Bandwidths  Bandwidths
}

// Bandwidths are the bytes that a core loads and stores in a second, by BandwidthLevels.
type Bandwidths [3]float64

// BandwidthLevels are the amounts of data at which Bandwidths are measured.
var BandwidthLevels = [len(Bandwidths{})]struct {
	Name  string
	Bytes int
}{{"256 KiB (L2 cache)", 256 << 10}, {"8 MiB (L3 cache)", 8 << 20}, {"512 MiB (memory)", 512 << 20}}

// An Event is one measured quantity.
type Event struct {
	Name    string
	Unit    Unit
	Counted bool // Sample.Count holds the number of samples; otherwise that is unknown
	// Internal marks an event that serves only as an operand of formulas.
	Internal bool
}

// A ModuleKind says where a module's code comes from.
type ModuleKind uint8

// The kinds of module.
const (
	Native    ModuleKind = iota // an executable or a shared library
	Kernel                      // the kernel or one of its modules
	VDSO                        // the code that the kernel maps into each process
	Generated                   // made at run time, so it has no binary and its frames are named
	GPU                         // a GPU binary
)

// A Module is a load module. Two builds at one path are two modules.
type Module struct {
	Path    string // as recorded, or in brackets where there is no file: [kernel.kallsyms], [vdso]
	BuildID string // in lower-case hexadecimal, "" if the profile has none; perf keeps only the first 20 bytes
	Kind    ModuleKind
	File    string // where the reader knows the binary to be, if not at Path: a saved copy, the user's choice
	Image   string // the binary's bytes, if only the reader has them, as for the running kernel's vDSO
	// Replaced says that the file left Path while the program ran, and that there is no build ID for it.
	Replaced bool
	Evidence Evidence // that of the earliest mapping; no part of the module's identity
	// Measurements is the absolute path of the HPCToolkit directory that lists the module, or "".
	Measurements string
	// Mapping is the first one that was sampled, and no part of the module's identity.
	// Without the binary's segments it is the only hint at where an offset was linked.
	Mapping
}

// A Mapping is where part of a module's file was at run time.
type Mapping struct {
	Start, End uint64
	Bias       uint64 // run-time address minus file offset
}

// An Address is a link-time virtual address, as in symbols, DWARF and structure files.
type Address uint64

// An Offset is a position in a module's file. The binary's segments turn it into an Address.
type Offset uint64

// A FrameKind says which of a frame's fields locate it.
type FrameKind uint8

// The kinds of frame.
const (
	AtAddress   FrameKind = iota // Module and Address
	AtOffset                     // Module and Offset
	Named                        // Name, with Module, File and Line where known: generated code, kernel symbols
	Placeholder                  // Name alone, and no procedure: <thread root>, <omp idle>
	Missed                       // Reason, with Module where known
)

// A Reason says why a cost cannot be attributed.
type Reason string

// The reasons, in the words that users see.
const (
	BinaryMissing Reason = "binary missing"
	WrongBuild    Reason = "build ID differs"
	NoMapping     Reason = "no mapping"
	NoSymbol      Reason = "no symbol"
	// UnwindStopped marks the outermost frame of a stack whose further callers are lost.
	UnwindStopped Reason = "unwind stopped"
	// CallersSkipped stands amid a stack for one or more frames that a chain of frame pointers passed over.
	CallersSkipped Reason = "callers skipped"
)

// A Frame is one machine frame.
type Frame struct {
	Kind      FrameKind
	Flat      bool // a GPU sample whose callers within the kernel are unknown
	Module    ModuleID
	Line      int32
	FirstLine int32 // of a named function, if known; it tells apart two of one name in one file
	Address   Address
	Offset    Offset
	Name      string // a link name for native code, otherwise ready to show
	File      string
	Reason    Reason
}

// A Node is a stack: the stack Parent, which called Frame.
type Node struct {
	Parent NodeID
	Frame  FrameID
}

// Unknown stands for a number that a Context lacks.
const Unknown = -1

// A Context says who was running. A thread has several if its name or state changed.
type Context struct {
	Comm  string
	PID   int32
	TID   int32
	Rank  int32  // Unknown unless the file itself says
	State string // V8's: js, gc, compiler, other, external and so on; otherwise ""
}

// Nobody returns the context of a profile that does not say who ran.
func Nobody() Context { return Context{PID: Unknown, TID: Unknown, Rank: Unknown} }

// A Sample is the own cost of one stack. Its Node is never Root.
type Sample struct {
	Context ContextID
	Node    NodeID
	Event   EventID
	Count   int64   // see Event.Counted
	Value   float64 // in the event's unit
}

// Stack returns the frames of a node, innermost first.
func (p *Profile) Stack(n NodeID) []Frame {
	var frames []Frame
	for ; n != Root; n = p.Nodes[n].Parent {
		frames = append(frames, p.Frames[p.Nodes[n].Frame])
	}
	return frames
}

// EventNames lists the names of the events.
func (p *Profile) EventNames() []string {
	names := make([]string, len(p.Events))
	for i, e := range p.Events {
		names[i] = e.Name
	}
	return names
}

// Total sums the samples of one event.
func (p *Profile) Total(event EventID) (count int64, value float64) {
	for _, s := range p.Samples {
		if s.Event == event {
			count += s.Count
			value += s.Value
		}
	}
	return count, value
}
