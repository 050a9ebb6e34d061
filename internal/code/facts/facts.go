// Package facts counts what the instructions of a piece of code do, for
// x86-64, AArch64 and NVIDIA's and AMD's GPUs. It lists those of all CPUs.
//
// Counts are static: each instruction counts once, however often it runs. What
// cannot be classified is counted as such, and listed as bytes, never as a guess.
package facts

import (
	"strconv"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// Facts are the static counts of some code. Each counts instructions.
type Facts struct {
	Instructions int `json:"instructions"`
	Bytes        int `json:"bytes"`
	Loads        int `json:"loads"`
	Stores       int `json:"stores"`
	StackLoads   int `json:"stack_loads"`  // among Loads
	StackStores  int `json:"stack_stores"` // among Stores
	ScalarFP     int `json:"scalar_fp"`    // floating-point arithmetic
	PackedFP     int `json:"packed_fp"`
	FMA          int `json:"fma"` // these three are among ScalarFP and PackedFP
	Divides      int `json:"divides"`
	SquareRoots  int `json:"square_roots"`
	PackedOther  int `json:"packed_other"` // integer arithmetic, comparisons and conversions
	Gathers      int `json:"gathers"`      // among Loads
	Scatters     int `json:"scatters"`     // among Stores
	Atomics      int `json:"atomics"`      // read-modify-write, or exclusive stores
	Unclassified int `json:"unclassified"`

	PackedFPLanes int `json:"-"` // the operations that PackedFP stands for; for SVE, in 128 bits

	Vector Vector `json:"vector"`
	Calls  []Call `json:"calls"` // in order of first appearance
}

// A Call is the call instructions that have one callee.
type Call struct {
	Name     string `json:"name"` // readable; empty for calls through a pointer
	LinkName string `json:"link_name,omitempty"`
	Count    int    `json:"count"`
}

// Vector is how wide the code's packed work is.
type Vector struct {
	Set  isa.Set `json:"set"`
	Bits int     `json:"bits"` // 0 for scalar code, and for SVE, whose width the processor chooses
	// MostlyScalar marks code in which the compiler packed only a few operations.
	MostlyScalar bool `json:"mostly_scalar,omitempty"`
	// Partly marks other code in which over a fifth of the floating-point operations are scalar.
	Partly bool `json:"partly_vectorized,omitempty"`
}

// String gives "scalar", "AVX2 256-bit", "SVE scalable", "AVX 256-bit, partly vectorized" or "SSE 128-bit, mostly scalar".
func (v Vector) String() string {
	width := strconv.Itoa(v.Bits) + "-bit"
	switch v.Set {
	case isa.Scalar:
		return v.Set.String()
	case isa.SVE:
		width = "scalable"
	}
	if v.MostlyScalar {
		width += ", mostly scalar"
	} else if v.Partly {
		width += ", partly vectorized"
	}
	return v.Set.String() + " " + width
}

// An Instruction is one line of a listing.
type Instruction struct {
	Addr uint64
	Len  int
	Text string // in the syntax of GNU objdump; a directive with the bytes if it is not known

	Callee, CalleeLinkName string // of a call, where they are known
}
