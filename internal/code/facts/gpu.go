package facts

import (
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
)

// GPU has the static counts of some GPU code. A copy between global and shared memory
// is a load from one and a store to the other, and both halves of a dual-issue instruction count.
type GPU struct {
	Instructions  int `json:"instructions"`
	Bytes         int `json:"bytes"`
	GlobalLoads   int `json:"global_loads"`
	GlobalStores  int `json:"global_stores"`
	SharedLoads   int `json:"shared_loads"`
	SharedStores  int `json:"shared_stores"`
	LocalLoads    int `json:"local_loads"` // spills, and arrays private to a thread
	LocalStores   int `json:"local_stores"`
	GenericLoads  int `json:"generic_loads"` // through an address that can lie in any of the three
	GenericStores int `json:"generic_stores"`
	ConstantLoads int `json:"constant_loads"`
	FP16          int `json:"fp16"` // floating-point arithmetic
	FP32          int `json:"fp32"`
	FP64          int `json:"fp64"`
	Matrix        int `json:"matrix"`
	Atomics       int `json:"atomics"`
	Barriers      int `json:"barriers"`
	Unclassified  int `json:"unclassified"`

	Calls []Call `json:"calls"` // in order of first appearance
}

// A GPUCounter counts the code of one procedure.
type GPUCounter struct {
	reader   Reader
	classify isa.GPUClassifier
}

// NewGPUCounter takes the procedure's code from its entry on.
func NewGPUCounter(decoder isa.GPUDecoder, program Program, procedure inline.Range) *GPUCounter {
	return &GPUCounter{Reader{program: program, decoder: decoder}, decoder.Classifier(program.Code(procedure))}
}

// Count gives the counts of some of the procedure's code.
func (c *GPUCounter) Count(ranges []inline.Range) *GPU {
	g := &GPU{}
	var calls callTally
	for inst := range c.reader.instructions(ranges) {
		g.Instructions++
		g.Bytes += len(inst.code)
		first, second := c.classify(inst.code)
		g.add(first)
		g.add(second)
		calls.add(&c.reader, inst.Inst)
	}
	g.Calls = calls.list()
	return g
}

func (g *GPU) add(class isa.GPUClass) {
	count(&g.GlobalLoads, class == isa.GlobalLoad || class == isa.GlobalToShared)
	count(&g.GlobalStores, class == isa.GlobalStore || class == isa.SharedToGlobal)
	count(&g.SharedLoads, class == isa.SharedLoad || class == isa.SharedToGlobal)
	count(&g.SharedStores, class == isa.SharedStore || class == isa.GlobalToShared)
	count(&g.LocalLoads, class == isa.LocalLoad)
	count(&g.LocalStores, class == isa.LocalStore)
	count(&g.GenericLoads, class == isa.GenericLoad)
	count(&g.GenericStores, class == isa.GenericStore)
	count(&g.ConstantLoads, class == isa.ConstantLoad)
	count(&g.FP16, class == isa.FP16)
	count(&g.FP32, class == isa.FP32)
	count(&g.FP64, class == isa.FP64)
	count(&g.Matrix, class == isa.Matrix)
	count(&g.Atomics, class == isa.GPUAtomic)
	count(&g.Barriers, class == isa.GPUBarrier)
	count(&g.Unclassified, class == isa.GPUUnknown)
}

// Summary puts the counts that are not zero in a line, without the calls.
func (g *GPU) Summary() string {
	return summary(g.Instructions, g.Bytes,
		list(counted(g.GlobalLoads, "global load"), counted(g.GlobalStores, "global store")),
		list(counted(g.SharedLoads, "shared load"), counted(g.SharedStores, "shared store")),
		list(counted(g.LocalLoads, "local load"), counted(g.LocalStores, "local store")),
		list(counted(g.GenericLoads, "generic load"), counted(g.GenericStores, "generic store")),
		counted(g.ConstantLoads, "constant load"),
		list(amount(g.FP64, "FP64"), amount(g.FP32, "FP32"), amount(g.FP16, "FP16")),
		amount(g.Matrix, "matrix"), amount(g.Atomics, "atomic"), counted(g.Barriers, "barrier"), amount(g.Unclassified, "unclassified"))
}
