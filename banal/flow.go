package banal

import (
	"errors"
	"fmt"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/cfg"
	"github.com/loopscope/loopscope/internal/code/isa/targets"
)

// ErrNoDecoder is the cause when the processor's instructions are unknown to us.
var ErrNoDecoder = errors.New("its processor's instructions are not decoded")

// ErrDebugOnly says why a separate debug file gives no loops.
var ErrDebugOnly = errors.New("a separate debug file has no instructions, so no loops; name the binary itself")

var errOverBudget = errors.New("its control flow is too tangled to follow within the work budget")

// flow is what all analyzers share about the binary's machine code.
type flow struct {
	program *program
	image   *cfg.Image // nil if there is no decoder
}

func (f *flow) open(b *Binary) {
	decoder := b.newDecoder()
	f.program = newProgram(b)
	if decoder != nil {
		f.image = cfg.NewImage(f.program, decoder)
	} else if !b.IsGPU() {
		b.note(fmt.Sprintf("loops are missing: the instructions of this processor (%d-bit %s) are not decoded",
			8*b.file.PointerSize(), strings.TrimPrefix(b.Machine().String(), "EM_")))
	}
}

func (b *Binary) newDecoder() Decoder {
	if decoder := targets.For(b.file); decoder != nil {
		return decoder
	}
	return b.gpu.decoder
}

// HasLoops reports whether the binary's instructions can be decoded, which finding loops takes.
func (b *Binary) HasLoops() bool { return b.flow.image != nil }

// IsDebugOnly reports whether the binary is a separate debug file, which has lines but no instructions, and so no loops.
func (b *Binary) IsDebugOnly() bool { return b.file.IsDebugOnly() }

// Decoder returns the decoder of the binary's instructions, or nil if there is none.
func (b *Binary) Decoder() Decoder {
	if !b.HasLoops() {
		return nil
	}
	return b.flow.image.Decoder()
}

// Graph returns the control-flow graph of a procedure.
func (b *Binary) Graph(p Proc) (graph *Graph, err error) {
	unit, err := b.cachedUnit(p)
	if err == nil {
		err = objfile.Guard(func() error {
			graph, err = b.buildGraph(new(cfg.Builder).Build, p, unit)
			return err
		})
	}
	return graph, b.wrap(err)
}

// buildGraph applies Build or BuildIfLooping of a worker's Builder to p.
func (b *Binary) buildGraph(build func(*cfg.Image, cfg.Procedure) *Graph, p Proc, unit *debuginfo.Unit) (*Graph, error) {
	if !b.HasLoops() {
		return nil, ErrNoDecoder
	}
	proc := b.flow.program.codeOf(p)
	proc.Declarations = unit
	graph := build(b.flow.image, proc)
	if graph.OverBudget {
		return nil, errOverBudget
	}
	return graph, nil
}

// CalleeName returns the link name of what a call reaches through its target,
// which may be code, a stub or a GOT slot. It is empty if that is unknown.
func (b *Binary) CalleeName(target uint64) (name string) {
	unlessShrunk(func() { name = detach(b.flow.program.Callee(target).Name) })
	return name
}

// loopGraph returns the graph of the procedure at hand, which has no blocks if
// it cannot loop, or nil if its processor has no decoder.
func (a *analyzer) loopGraph() (*Graph, error) {
	if !a.HasLoops() {
		return nil, nil
	}
	if a.options.Trace != nil { // only a whole graph counts what was not decoded
		return a.buildGraph(a.builder.Build, a.proc, a.unit)
	}
	return a.buildGraph(a.builder.BuildIfLooping, a.proc, a.unit)
}
