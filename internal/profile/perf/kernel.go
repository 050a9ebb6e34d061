package perf

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A kernelPart is the kernel proper, a module, or code that the kernel generated.
type kernelPart struct {
	module        profile.Module
	tag           string // a module's name in kallsyms
	path, buildID string // of a module's file
	start         uint64
	generated     bool // its one procedure is named as the module is
}

// A kernel is the recorded kernel.
type kernel struct {
	image   image // stands for it in the cache of resolved addresses
	parts   addrspace.History[kernelPart]
	buildID string
	// The address of one symbol shows how far the kernel was moved at boot. It is 0 if it was hidden.
	anchor     string
	anchorAddr uint64
	end        uint64 // of its code

	linked  *linkedKernel      // nil without its image
	symbols chan kernelSymbols // read while the samples are
	unnamed []unnamedFrame
	whole   *profile.FrameID
}

// An unnamedFrame waits for the kernel's symbols.
type unnamedFrame struct {
	id   profile.FrameID
	part kernelPart
}

func (k *kernel) addMapping(c *replayed, listedID string) {
	part := kernelPart{module: profile.MappedModule(profile.KernelPath), start: c.Start}
	if name, isModule := perfdata.KernelModuleName(c.Name); isModule {
		part.tag, part.module.Path = name, "["+name+"]"
		part.path, part.buildID = c.Name, cmp.Or(c.BuildID, listedID)
	} else if anchor, isKernel := strings.CutPrefix(c.Name, profile.KernelPath); isKernel {
		k.anchor, k.anchorAddr, k.end, k.buildID = anchor, c.Offset, c.End, c.BuildID
	}
	if c.Start != 0 {
		k.parts.Map(c.Time, c.Start, c.End, part)
	}
}

func (k *kernel) addSymbol(c *replayed) {
	module := profile.Module{Path: c.Name, Kind: profile.Kernel}
	k.parts.Map(c.Time, c.Start, c.End, kernelPart{module: module, generated: true})
}

// startKernel opens the kernel's image, and starts on its symbols: the running kernel is slow to list them.
func (s *session) startKernel() (err error) {
	k := &s.kernel
	k.buildID = cmp.Or(k.buildID, s.BuildIDs[profile.KernelPath])
	if !s.tally.inKernel || !slices.ContainsFunc(s.Attrs, func(a *perfdata.Attr) bool { return !s.lumpsKernel(a) }) {
		return nil
	}
	if s.options.Vmlinux != "" {
		if k.linked, err = s.linkKernel(); err != nil {
			return err
		}
	}
	k.symbols = make(chan kernelSymbols, 1)
	go func() { k.symbols <- s.findKernelSymbols() }()
	return nil
}

// lumpsKernel reports whether loopscope record took an event's samples in the kernel without asking where in it they were.
func (s *session) lumpsKernel(a *perfdata.Attr) bool {
	return a.Flags&perfdata.FlagNoKernelChain != 0 && s.isOurs()
}

// wholeKernel returns the one frame of such samples.
func (s *session) wholeKernel() profile.FrameID {
	if s.kernel.whole == nil {
		s.kernel.whole = new(s.b.Named(s.b.Module(profile.MappedModule(profile.KernelPath)), "<kernel>"))
	}
	return *s.kernel.whole
}

func (s *session) kernelFrame(time, addr uint64) (profile.FrameID, addrspace.Span) {
	k := &s.kernel
	part, span, mapped := k.parts.Find(time, addr)
	if !mapped {
		// perf lists neither the code that boots the kernel nor modules that load later.
		part = kernelPart{module: profile.MappedModule(profile.KernelPath)}
	}
	switch {
	case part.generated:
		return s.b.Named(s.b.Module(part.module), part.module.Path), span
	case part.tag == "" && k.linked.holds(addr):
		return s.b.AtAddress(s.b.Module(k.linked.module), profile.Address(addr-k.linked.slide)), span
	}
	module, known := s.b.Module(part.module), len(s.b.Profile().Frames)
	id := s.b.Frame(profile.Frame{Kind: profile.Named, Module: module, Address: profile.Address(addr)})
	if int(id) == known {
		k.unnamed = append(k.unnamed, unnamedFrame{id, part})
	}
	return id, span
}

// finishKernel names the kernel's frames.
func (s *session) finishKernel() error {
	if s.kernel.symbols == nil {
		return nil
	}
	symbols := <-s.kernel.symbols
	if symbols.err != nil {
		return symbols.err
	}
	if symbols.list == nil && len(s.kernel.unnamed) > 0 {
		s.b.Warn("kernel frames have no names: %s", symbols.missing)
	}
	symbols.moduleSlides = map[kernelPart]uint64{}
	var files parallel.Memo[kernelPart, *moduleFile]
	for _, unnamed := range s.kernel.unnamed {
		frame := &s.b.Profile().Frames[unnamed.id]
		symbol, tag, found := symbols.lookup(unnamed.part, uint64(frame.Address))
		if found && tag != "" {
			file := files.Value(unnamed.part, func() *moduleFile { return s.openModuleFile(unnamed.part) })
			if address, ok := file.locate(symbol, uint64(frame.Address)); ok {
				*frame = profile.Frame{Kind: profile.AtAddress, Module: s.b.Module(file.module), Address: address}
				continue
			}
		}
		if tag != unnamed.part.tag && found {
			frame.Module = s.b.Module(profile.Module{Path: "[" + tag + "]", Kind: profile.Kernel})
		}
		switch frame.Name, frame.Address = symbol.Name, 0; {
		case found:
		case unnamed.part.start == 0 && s.kernel.anchorAddr != 0:
			frame.Kind, frame.Module, frame.Reason = profile.Missed, profile.NoModule, profile.NoMapping
		default:
			frame.Kind, frame.Reason = profile.Missed, profile.NoSymbol
		}
	}
	return nil
}
