// Package hpcrun reads and writes HPCToolkit's profiles, format 04.00, and
// knows the layout of a measurement directory. It knows nothing of binaries.
//
// A Profile that Parse returns is consistent: every index in it is in range,
// and a node's parent precedes it. It shares no memory with the input.
package hpcrun

import (
	"math"
	"strconv"
)

// A Profile is one .hpcrun file: what one CPU thread or GPU stream measured.
type Profile struct {
	Header      []Pair
	Modules     []Module
	Nodes       []Node
	Metrics     []Metric
	Kinds       []KindName
	Identifiers []Identifier // whose profile this is, outermost level first
	Values      []Value      // grouped by node
}

// A Pair is one named value of the header.
type Pair struct{ Name, Value string }

// Names in the header.
const (
	ProgramName = "program-name"
	ProgramPath = "program-path"
	MPIRank     = "mpi-rank"
	ThreadID    = "thread-id"
	HostID      = "host-id"
	ProcessID   = "process-id"
)

// Text returns a value of the header, or "".
func (p *Profile) Text(name string) string {
	for _, pair := range p.Header {
		if pair.Name == name {
			return pair.Value
		}
	}
	return ""
}

// Number returns a decimal value of the header, or 0.
func (p *Profile) Number(name string) int {
	n, _ := strconv.Atoi(p.Text(name)) // 0 is what hpcrun itself writes for "none"
	return n
}

// A ModuleID has meaning only within its file.
type ModuleID uint16

// Module IDs that have no entry in the load map.
const (
	NoModule        ModuleID = 0 // the node is a Placeholder
	GPUContextLevel ModuleID = 65531
	GPURangeLevel   ModuleID = 65532
	GPURangeRoot    ModuleID = 65533
)

// A Module is an entry of the load map.
type Module struct {
	ID    ModuleID
	Name  string
	Flags uint64
}

// AnalyzeFlag marks a module that the process touched, so that it needs structure.
const AnalyzeFlag = 1

// NoParent is the Parent of a root.
const NoParent = -1

// A Node is one machine frame of the calling context tree.
type Node struct {
	ID      uint32
	Parent  int32 // index into Profile.Nodes
	Module  ModuleID
	Unwound bool   // false for a flat GPU sample, whose callers are unknown
	Addr    uint64 // link-time; for a calling frame, inside the call instruction
}

// A Metric describes one kind of value.
type Metric struct {
	Name, Description string
	Flags             MetricFlags
	Period            uint64
	Formula           string // set for a metric that is computed for display, and never summed
	Format            string
	ByFrequency       bool
	Multiplexed       bool
	MeanThreshold     float64
	Samples           uint64
}

// MetricFlags holds one setting per byte.
type MetricFlags [16]byte

const (
	typeByte       = 2
	procedureByte  = 3
	visibilityByte = 6
	percentByte    = 7

	integerType = 1
	floatType   = 2

	hiddenByDefault = 0
	onlyInclusive   = 2
	onlyExclusive   = 3
	neverShown      = 4
)

// FloatFlags returns the flags of a shown metric whose values are floating-point.
func FloatFlags() MetricFlags { return MetricFlags{0: 1, typeByte: floatType, visibilityByte: 1} }

// IntegerFlags returns the flags of a shown metric whose values are integers.
func IntegerFlags() MetricFlags { return MetricFlags{0: 1, typeByte: integerType, visibilityByte: 1} }

// IsFloat reports whether values are stored as floating-point numbers.
func (f MetricFlags) IsFloat() bool { return f[typeByte] == floatType }

// Hidden reports whether hpcviewer leaves the metric out until asked.
func (f MetricFlags) Hidden() bool { return f[visibilityByte] == hiddenByDefault }

// Internal reports whether the metric serves only as an operand of formulas.
func (f MetricFlags) Internal() bool { return f[visibilityByte] == neverShown }

// Inclusive reports whether the metric has a sum over all that a context calls.
func (f MetricFlags) Inclusive() bool { return f[visibilityByte] != onlyExclusive }

// Exclusive reports whether the metric has a sum over a context's own procedure.
func (f MetricFlags) Exclusive() bool { return f[visibilityByte] != onlyInclusive }

// OfProcedure reports whether a value belongs to its node's whole procedure, as a count of launches does.
func (f MetricFlags) OfProcedure() bool { return f[procedureByte] != 0 }

// Percent reports whether a formula's value is shown with its share of the total.
func (f MetricFlags) Percent() bool { return f[percentByte] != 0 }

// Stored returns the number that a Value's bits stand for, before the period is applied.
func (m *Metric) Stored(bits uint64) float64 {
	if m.Flags.IsFloat() {
		return math.Float64frombits(bits)
	}
	return float64(bits)
}

// Cost returns what a Value's bits stand for, in the metric's unit.
func (m *Metric) Cost(bits uint64) float64 { return m.Stored(bits) * float64(m.Period) }

// A Value is a node's own cost in one metric.
type Value struct {
	Node   int32  // index into Profile.Nodes
	Metric uint16 // index into Profile.Metrics
	Bits   uint64
}

// A Kind is a level of the machine or of the program.
type Kind uint16

// The kinds of every dictionary that hpcrun writes.
const (
	Summary Kind = iota
	Host
	Rank
	Thread
	GPUDevice
	GPUContext
	GPUStream
	Core
)

// A KindName is an entry of the identifier dictionary.
type KindName struct {
	Kind Kind
	Name string
}

// An Identifier places a profile at one level.
type Identifier struct {
	Kind              Kind
	Numbering         uint8 // 0 if both indexes are valid, or one of those below
	Physical, Logical uint64
}

// The numberings of an Identifier that has one index.
const (
	CountedInParent = 1 // the physical; the logical one counts within the levels before it
	CountedInRun    = 2 // the physical; the logical one counts over all profiles
	OnlyLogical     = 3
)

// Index returns the number by which users know the level: the logical one where hpcrun gave it.
func (id Identifier) Index() uint64 {
	if id.Numbering == CountedInParent || id.Numbering == CountedInRun {
		return id.Physical
	}
	return id.Logical
}

// Identifier returns the profile's place at one level.
func (p *Profile) Identifier(kind Kind) (Identifier, bool) {
	for _, id := range p.Identifiers {
		if id.Kind == kind {
			return id, true
		}
	}
	return Identifier{}, false
}
