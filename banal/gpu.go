package banal

import (
	"debug/elf"
	"fmt"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/cubin"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/amdgpu"
	"github.com/loopscope/loopscope/internal/code/isa/sass"
)

// IsGPU reports whether the binary is for an NVIDIA, AMD or Intel GPU.
func (b *Binary) IsGPU() bool { return b.file.IsGPU() }

// IsDecodedGPU reports whether the binary is for a GPU whose instructions we
// can decode, whatever Options.NoGPUCFG says.
func (b *Binary) IsDecodedGPU() bool { return b.gpu.decodable }

// HasCalls reports whether each procedure's Calls are complete: they are for a
// cubin whose instructions we decode.
func (b *Binary) HasCalls() bool { return b.file.Machine == elf.EM_CUDA && b.gpu.decoder != nil }

// gpu holds what is particular to GPU binaries. It is zero for any other.
type gpu struct {
	file      *objfile.File
	device    string
	decodable bool
	decoder   isa.Decoder // nil if the code is to get no loops
}

// open runs first, before any table is read.
func (g *gpu) open(b *Binary) error {
	if !b.IsGPU() {
		return nil
	}
	g.file = b.file
	g.device, g.decoder = identifyGPU(b.file)
	g.decodable = g.decoder != nil
	if b.options.NoGPUCFG {
		g.decoder = nil
	} else if !g.decodable {
		b.note("loops are missing: the instructions of " + g.device + " are not decoded")
	}
	return nil
}

func identifyGPU(file *objfile.File) (device string, decoder isa.Decoder) {
	switch file.Machine {
	case elf.EM_CUDA:
		generation := cubin.Generation(file)
		if generation == 0 {
			return "an unknown NVIDIA generation", nil
		}
		if known := cubin.NewDecoder(file); known != nil {
			decoder = known
		}
		return fmt.Sprintf("NVIDIA sm_%d", generation), decoder
	case elf.EM_AMDGPU:
		name, known := amdgpu.New(file.Flags, file.At)
		if known != nil {
			decoder = known
		}
		return "AMD " + name, decoder
	default:
		return "Intel GPUs", nil
	}
}

// adjust gives each function of an AMD code object the no-ops that follow it,
// which are too many to pass for the padding of a CPU.
func (g *gpu) adjust(symbols []symtab.Symbol) []symtab.Symbol {
	if g.file == nil || g.file.Machine != elf.EM_AMDGPU {
		return symbols
	}
	ends := map[uint64]uint64{} // so that aliases do not scan again
	starts := map[uint64]bool{}
	for _, s := range symbols {
		starts[s.Addr] = true
	}
	for i, s := range symbols {
		end := s.Addr + s.Size
		if _, known := ends[end]; !known {
			at := end
			for code := g.file.At(end); !starts[at] && amdgpu.IsPadding(code); code = code[4:] {
				at += 4
			}
			ends[end] = at
		}
		symbols[i].Size = ends[end] - s.Addr
	}
	return symbols
}

// annotate gives a cubin's procedure what hpcprof needs to find its callers:
// its call instructions or, failing those, its symbol's number.
func (g *gpu) annotate(a *analyzer) {
	if a.file.Machine != elf.EM_CUDA {
		return
	}
	if g.decoder == nil {
		if symbols := a.proc.symbols(); len(symbols) > 0 {
			a.result.SymbolIndex = int(symbols[0].Index)
		}
		return
	}
	for _, r := range a.proc.Ranges() {
		code := a.file.At(r.Start)
		code = code[:min(r.Len(), uint64(len(code)))]
		for pc := r.Start; len(code) >= sass.Size; pc, code = pc+sass.Size, code[sass.Size:] {
			if inst := g.decoder.Decode(code, pc); inst.Flow.IsCall() {
				a.result.Calls = append(a.result.Calls, a.machineCall(pc, inst))
			}
		}
	}
}

func (b *Binary) machineCall(pc uint64, inst isa.Inst) inline.MachineCall {
	call := inline.MachineCall{Range: inline.Range{Start: pc, End: pc + uint64(inst.Len)}, Device: b.gpu.device}
	// One target that is no procedure's entry would make hpcprof drop all calls.
	if callee, ok := b.ProcAt(inst.Target); ok && inst.Flow == isa.Call && callee.Entry() == inst.Target {
		call.Target, call.HasTarget = inst.Target, true
	}
	return call
}
