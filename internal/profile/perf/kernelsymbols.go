package perf

import (
	"debug/elf"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
)

const runningKallsyms = "/proc/kallsyms"

// kernelSymbols is a list of the recorded kernel's symbols, perhaps from another boot.
type kernelSymbols struct {
	list         *symtab.Kallsyms
	slide        uint64 // recorded address less listed address
	moduleSlides map[kernelPart]uint64
	missing      string // why there is no list
	err          error
}

func (r *Reader) readKallsyms(path string) (*symtab.Kallsyms, error) {
	return r.kallsyms.Get(path, func() (*symtab.Kallsyms, error) {
		f, err := input.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		return symtab.ReadKallsyms(path, f)
	})
}

// findKernelSymbols tries the user's list, the lists that perf saved, and the running kernel's.
func (s *session) findKernelSymbols() kernelSymbols {
	if s.options.Kallsyms != "" {
		return s.slidSymbols(s.options.Kallsyms)
	}
	if s.kernel.anchorAddr == 0 {
		return kernelSymbols{missing: "its addresses were hidden from perf record (see kptr_restrict); give --kallsyms FILE from the same boot"}
	}
	var saved []string
	if s.path != "" {
		saved = append(saved, filepath.Join(filepath.Dir(s.path), "kcore_dir", "kallsyms"))
	}
	if s.options.BuildIDDir != "" && s.kernel.buildID != "" {
		saved = append(saved, filepath.Join(s.options.BuildIDDir, profile.KernelPath, s.kernel.buildID, "kallsyms"))
	}
	for _, path := range saved {
		// A list from another boot has its modules elsewhere, so the running kernel may know better.
		if symbols := s.slidSymbols(path); symbols.err == nil && (symbols.slide == 0 || !s.sameKernel()) {
			return symbols
		}
	}
	if !s.sameKernel() {
		return kernelSymbols{missing: "the recorded kernel is not known to be the running one; give --kallsyms FILE or --vmlinux FILE"}
	}
	symbols := s.slidSymbols(runningKallsyms)
	if symbols.err != nil {
		return kernelSymbols{missing: symbols.err.Error()}
	}
	return symbols
}

func (s *session) slidSymbols(path string) kernelSymbols {
	list, err := s.readKallsyms(path)
	if err != nil || s.kernel.anchorAddr == 0 {
		return kernelSymbols{list: list, err: err}
	}
	listed, found := list.Address(s.kernel.anchor)
	if !found {
		return kernelSymbols{err: fmt.Errorf("%s has no symbol %q, by which to find where the kernel was loaded", path, s.kernel.anchor)}
	}
	return kernelSymbols{list: list, slide: s.kernel.anchorAddr - listed}
}

// lookup returns the symbol at a recorded address, moved to where it was then, and its module.
func (k kernelSymbols) lookup(part kernelPart, addr uint64) (symbol symtab.Symbol, tag string, found bool) {
	if k.list == nil {
		return symbol, "", false
	}
	symbol, tag, found = k.list.Lookup(addr - k.slideOf(part))
	if loadedLater := part.start == 0 && k.slide == 0; !found || tag != part.tag && !loadedLater {
		return symtab.Symbol{}, "", false
	}
	symbol.Addr += k.slideOf(part)
	return symbol, tag, true
}

// slideOf returns how far a part was moved. Each module moves by itself.
func (k kernelSymbols) slideOf(part kernelPart) uint64 {
	if part.tag == "" {
		return k.slide
	}
	slide, known := k.moduleSlides[part]
	if !known {
		// Its first symbol is at its start, or just after.
		const page = 4096
		if start, listed := k.list.ModuleStart(part.tag); listed && (k.slide != 0 || start-part.start >= page) {
			slide = part.start - start
		}
		k.moduleSlides[part] = slide
	}
	return slide
}

// A linkedKernel is the image that --vmlinux names.
type linkedKernel struct {
	module profile.Module
	slide  uint64
	code   []elf.ProgHeader
}

type vmlinuxResult struct {
	buildID string
	anchor  uint64
	code    []elf.ProgHeader
	err     error
}

func (s *session) linkKernel() (*linkedKernel, error) {
	k, path := &s.kernel, s.options.Vmlinux
	image := s.vmlinux.Value(k.anchor, func() vmlinuxResult { return readVmlinux(path, k.anchor) })
	switch {
	case k.anchorAddr == 0:
		return nil, errors.New("the kernel's addresses were hidden from perf record (see kptr_restrict), so --vmlinux cannot be placed")
	case image.err != nil:
		return nil, image.err
	case image.buildID != "" && k.buildID != "" && !symtab.SameBuild(k.buildID, image.buildID):
		return nil, fmt.Errorf("%s is not the recorded kernel: its build ID is %s, not %s", path, image.buildID, k.buildID)
	}
	module := profile.Module{Path: profile.KernelPath, Kind: profile.Kernel, File: path, BuildID: image.buildID}
	return &linkedKernel{module, k.anchorAddr - image.anchor, image.code}, nil
}

func readVmlinux(path, anchor string) (result vmlinuxResult) {
	file, err := objfile.Open(path)
	if err != nil {
		return vmlinuxResult{err: err}
	}
	defer func() { _ = file.Close() }()
	result.buildID = strings.Clone(file.BuildID)
	for _, segment := range file.Segments {
		if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 {
			result.code = append(result.code, segment)
		}
	}
	symbols := file.Symbols(elf.SHT_SYMTAB)
	for i := range symbols.Len() {
		if symbol := symbols.At(i); symbols.Name(symbol) == anchor {
			result.anchor = symbol.Addr
			return result
		}
	}
	return vmlinuxResult{err: fmt.Errorf("%s has no symbol %q: it is not a kernel with its symbols", path, anchor)}
}

func (k *linkedKernel) holds(addr uint64) bool {
	if k == nil {
		return false
	}
	for _, segment := range k.code {
		if addr-k.slide-segment.Vaddr < segment.Memsz {
			return true
		}
	}
	return false
}
