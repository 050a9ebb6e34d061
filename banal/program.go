package banal

import (
	"cmp"
	"debug/elf"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/patches"
	"github.com/loopscope/loopscope/internal/code/cfg"
)

// A program is a Binary as a cfg.Program. Its names point into the mapping.
type program struct {
	*objfile.File
	binary *Binary

	patches func() []patches.Edge
	data    func() []inline.Range // the data among the code, by address
}

func newProgram(b *Binary) *program {
	return &program{
		File:    b.file,
		binary:  b,
		patches: sync.OnceValue(func() []patches.Edge { return patches.Read(b.file) }),
		data:    sync.OnceValue(func() []inline.Range { return markedData(b.file) }),
	}
}

func procedureOf(p Proc) cfg.Procedure {
	return cfg.Procedure{Entry: p.Entry(), Ranges: p.Ranges(), Name: p.mappedLink()}
}

// codeOf returns p without the bytes that are marked as data.
func (g *program) codeOf(p Proc) cfg.Procedure {
	proc, data := procedureOf(p), g.data()
	if proc.Name == "" {
		_, described := g.binary.unwind.Find(proc.Entry)
		proc.Loose = !described
	}
	if len(data) == 0 {
		return proc
	}
	proc.Ranges = nil
	for _, r := range p.Ranges() {
		first := sort.Search(len(data), func(i int) bool { return data[i].End > r.Start })
		for i := first; i < len(data) && data[i].Start < r.End; i++ {
			if r.Start < data[i].Start {
				proc.Ranges = append(proc.Ranges, inline.Range{Start: r.Start, End: data[i].Start})
			}
			r.Start = data[i].End
		}
		if r.Start < r.End {
			proc.Ranges = append(proc.Ranges, r)
		}
	}
	return proc
}

// markedData reads the mapping symbols of AArch64 and RISC-V: data runs from a "$d" to the next "$x".
func markedData(f *objfile.File) (data []inline.Range) {
	if f.Machine != elf.EM_AARCH64 && f.Machine != elf.EM_RISCV {
		return nil
	}
	var code []uint64
	symbols := f.Symbols(elf.SHT_SYMTAB)
	for i := range symbols.Len() {
		sym := symbols.At(i)
		if sym.Type != elf.STT_NOTYPE || sym.Bind != elf.STB_LOCAL || !symbols.InCode(sym) {
			continue
		}
		if name := symbols.Name(sym); name == "$d" || strings.HasPrefix(name, "$d.") {
			data = append(data, inline.Range{Start: sym.Addr})
		} else if strings.HasPrefix(name, "$x") {
			code = append(code, sym.Addr)
		}
	}
	slices.Sort(code)
	slices.SortFunc(data, func(a, b inline.Range) int { return cmp.Compare(a.Start, b.Start) })
	for i := range data {
		if section := f.CodeSectionAt(data[i].Start); section != nil {
			data[i].End = section.End()
		}
		if next, _ := slices.BinarySearch(code, data[i].Start); next < len(code) {
			data[i].End = min(data[i].End, code[next])
		}
	}
	return slices.DeleteFunc(data, func(r inline.Range) bool { return r.End <= r.Start })
}

func (g *program) ProcedureAt(addr uint64) (cfg.Procedure, bool) {
	p, ok := g.binary.ProcAt(addr)
	if !ok {
		return cfg.Procedure{}, false
	}
	return procedureOf(p), true
}

func (g *program) Callee(addr uint64) cfg.Callee {
	p, isCode := g.binary.ProcAt(addr)
	switch {
	case isCode && p.IsStub():
		stubs := g.binary.index.stubs
		if i := sort.Search(len(stubs), func(i int) bool { return stubs[i].End > addr }); i < len(stubs) && stubs[i].Slot.Symbol != "" {
			return relocated(stubs[i].Slot)
		}
		return cfg.Callee{Name: p.mappedLink()}
	case isCode && addr-p.Entry() <= cfg.MaxEntrySkip:
		return cfg.Callee{Name: p.mappedLink(), Local: true, Addr: addr}
	case isCode:
		return cfg.Callee{Local: true, Addr: addr}
	}
	if name, ok := g.ExternAt(addr); ok {
		return cfg.Callee{Name: name}
	}
	return g.calleeInSlot(addr)
}

func relocated(slot objfile.Reloc) cfg.Callee {
	return cfg.Callee{Name: slot.Symbol, Local: slot.Target != 0, Addr: slot.Target}
}

// calleeInSlot trusts only the GOT: a program can change its other pointers.
func (g *program) calleeInSlot(addr uint64) cfg.Callee {
	if section := g.SectionAt(addr); section == nil || !strings.HasPrefix(section.Name, ".got") {
		return cfg.Callee{}
	}
	reloc, dynamic := g.DynamicRelocAt(addr)
	if reloc.Symbol != "" {
		return relocated(reloc)
	}
	target, _ := g.Pointer(addr)
	if dynamic {
		target = reloc.Target // a resolver, which has the function's name but not its code
	}
	if p, ok := g.binary.ProcAt(target); ok && p.Entry() == target {
		return cfg.Callee{Name: p.mappedLink(), Local: !dynamic && !p.IsStub(), Addr: target}
	}
	return cfg.Callee{}
}

func (g *program) AppendDetours(detours []cfg.Detour, r inline.Range) []cfg.Detour {
	for _, entry := range g.binary.unwind.Overlapping(r.Start, r.End) {
		if entry.LSDA == 0 {
			continue
		}
		for site := range g.binary.unwind.CallSites(entry, g.At(entry.LSDA)) {
			if r.Contains(site.Start) {
				detours = append(detours, cfg.Detour{From: inline.Range{Start: site.Start, End: site.End}, To: site.Pad, Unwinds: true})
			}
		}
	}
	edges := g.patches()
	for i := sort.Search(len(edges), func(i int) bool { return edges[i].From >= r.Start }); i < len(edges) && edges[i].From < r.End; i++ {
		detours = append(detours, cfg.Detour{From: inline.Range{Start: edges[i].From, End: edges[i].From}, To: edges[i].To})
	}
	return detours
}

func (g *program) RangeEnds() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, s := range g.binary.index.spans {
			if !yield(s.End) {
				return
			}
		}
	}
}
