// Package findings says why a loop is slow, and what to try.
//
// Each rule reads the data flow of one machine loop, and stays silent unless the
// evidence is firm: a good loop has no finding. A diagnosis depends only on the
// code, the processor's model and what the caller knows of the run.
package findings

import (
	"cmp"
	"fmt"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/code/remarks"
)

// A Diagnosis is what the data flow of one machine loop shows. Its JSON is part of a loop's row.
type Diagnosis struct {
	Loop *nest.Loop `json:"-"` // the version of the source loop that was analysed

	Accesses []Access         `json:"accesses"`
	Bound    *Bound           `json:"bound,omitempty"` // nil for a loop with calls or inner loops
	Findings []Finding        `json:"findings"`        // the greatest likely gain first
	Remarks  []remarks.Remark `json:"remarks,omitempty"`
}

// Brief gives the first finding in a few words, or "". The diagnosis may be nil.
func (d *Diagnosis) Brief() string {
	if d == nil || len(d.Findings) == 0 {
		return ""
	}
	return d.Findings[0].Brief
}

// An Access is one stream of loads or of stores, with its unrolled copies.
type Access struct {
	Kind    string           `json:"kind"`  // "load" or "store"
	Bytes   int              `json:"bytes"` // in each source iteration
	Pattern dataflow.Pattern `json:"pattern"`
	Stride  *int64           `json:"stride,omitempty"` // in bytes for each source iteration, if it is known
	Name    string           `json:"name,omitempty"`
	Line    int32            `json:"line,omitempty"`
}

func (a Access) String() string {
	return fmt.Sprintf("%s of %s (%s)", a.Kind, cmp.Or(a.Name, "unnamed data"), a.Walk())
}

// Walk words all but the kind and the name: "unit, 8 bytes" or "stride 800, 8 bytes".
func (a Access) Walk() string {
	pattern := string(a.Pattern)
	if a.Pattern == dataflow.Strided && a.Stride != nil {
		pattern = fmt.Sprintf("stride %d", *a.Stride)
	} else if a.Pattern == dataflow.Strided {
		pattern = "stride set at run time"
	}
	return pattern + ", " + text.Count(a.Bytes, "byte")
}

// A Bound is the least time of a source iteration, with its data in the nearest cache.
type Bound struct {
	Cycles    float64         `json:"cycles"`
	Limit     processor.Limit `json:"limit"`
	Processor string          `json:"processor"` // the name of the model
	// Assumed says that neither the profile nor the user named the processor.
	Assumed bool `json:"assumed,omitempty"`
}

func (b *Bound) String() string {
	on := b.Processor
	if b.Assumed {
		on += " (assumed; see --cpu)"
	}
	return fmt.Sprintf("%s an iteration on %s; limit: %s", cycles(b.Cycles), on, b.Limit)
}

// An ID names a kind of finding. Scripts rely on it.
type ID string

// The kinds of finding.
const (
	Strided         ID = "strided"
	Indirect        ID = "indirect"
	Recurrence      ID = "recurrence"
	SerialReduction ID = "serial-reduction"
	Divide          ID = "divide"
	Call            ID = "call"
	Branch          ID = "branch"
	Spills          ID = "spills"
	Atomic          ID = "atomic"
	VectorUnused    ID = "vector-unused"
	Narrow          ID = "narrow"
	Unoptimized     ID = "unoptimized"
	ShortTrip       ID = "short-trip"
	MemoryBound     ID = "memory-bound"
	NearBound       ID = "near-bound"
	CacheConflict   ID = "cache-conflict"
)

// A Finding is one reason why a loop is slow.
type Finding struct {
	ID      ID     `json:"id"`
	Brief   string `json:"brief"`   // a few words, for a table
	Message string `json:"message"` // one sentence, with the evidence
	File    string `json:"file,omitempty"`
	Line    int32  `json:"line,omitempty"`
	Advice  string `json:"advice"` // what to try, in the loop's language and compiler
	// Gain is the factor by which the loop might speed up. It orders findings, and is too rough to show.
	Gain float64 `json:"-"`
	// Instructions are the addresses of those at fault, ascending. There are none if the whole loop is.
	Instructions []Address `json:"instructions,omitempty"`
}

// An Address is that of an instruction, as the binary has it.
type Address uint64

// MarshalText gives it in hexadecimal.
func (a Address) MarshalText() ([]byte, error) { return []byte(text.Hex(uint64(a))), nil }
