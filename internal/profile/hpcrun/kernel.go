package hpcrun

import (
	"bytes"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// maxKernels bounds the symbol lists in memory. Every host has its own, of
// some 10 MB, and the profiles of one host mostly follow each other.
const maxKernels = 16

// A kernel is one host's saved symbol list.
type kernel struct {
	file     string
	symbols  *symtab.Kallsyms // nil until needed, and again once dropped
	unusable bool
}

// kernel makes the kernels of all hosts one module, whose frames have names but no addresses.
func (m *merger) kernel(name, file string) *module {
	id := m.builder.Module(profile.Module{Path: profile.KernelPath, Kind: profile.Kernel})
	k := &kernel{file: file, unusable: !hpcrun.HasKernelSymbols(name)}
	return &module{frame: func(n hpcrun.Node) profile.Frame {
		if m.load(k) {
			if symbol, module, ok := k.symbols.Lookup(n.Addr); ok {
				if m.verbatim {
					return profile.Frame{Kind: profile.Named, Module: id, Name: kernelTitle(symbol.Name, module), Address: profile.Address(n.Addr - symbol.Addr)}
				}
				// The name points into the list, which must be free to go.
				return profile.Frame{Kind: profile.Named, Module: id, Name: strings.Clone(symbol.Name)}
			}
		}
		frame := unnamed(id)
		if m.verbatim {
			frame.Address = profile.Address(n.Addr)
		}
		return frame
	}}
}

func (m *merger) load(k *kernel) bool {
	if k.symbols != nil || k.unusable {
		return !k.unusable
	}
	listing, err := hpcrun.ReadKernelSymbols(k.file)
	if err == nil {
		k.symbols, err = symtab.ReadKallsyms(k.file, bytes.NewReader(listing))
	}
	if k.unusable = err != nil; k.unusable {
		m.builder.Warn("kernel frames are left unnamed: %v", err)
		return false
	}
	if m.kernels = append(m.kernels, k); len(m.kernels) > maxKernels {
		m.kernels[0].symbols, m.kernels = nil, m.kernels[1:]
	}
	return true
}
