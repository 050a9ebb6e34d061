// Package patches reads the tables in which a Linux kernel or module records
// control flow that its instructions do not show: static branches, which are
// nops or jumps until the kernel rewrites them, the fix-ups of instructions
// that may fault, and the traps of warnings, after which execution resumes.
package patches

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// An Edge leads from an instruction to where control may also go.
type Edge struct {
	From, To uint64 // To is 0 for the following instruction
}

// Read returns the edges that f's tables record, by From. Other binaries have none.
func Read(f *objfile.File) []Edge {
	r := reader{file: f}
	r.staticBranches(r.find("__jump_table"))
	r.fixups(r.find("__ex_table"))
	r.warnings(r.find("__bug_table"))
	slices.SortFunc(r.edges, func(a, b Edge) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.To, b.To)) })
	return r.edges
}

type reader struct {
	file  *objfile.File
	edges []Edge
}

type table struct {
	addr uint64
	data []byte
}

// relative reads an address that is stored as a 32-bit distance from its own.
func (t table) relative(offset int) uint64 {
	return t.addr + uint64(offset) + uint64(int32(binary.LittleEndian.Uint32(t.data[offset:])))
}

// find returns a table, which a linked kernel may have merged into another section.
func (r *reader) find(name string) table {
	var start, end uint64
	if s := r.file.Section(name); s != nil {
		start, end = s.Addr, s.End()
	} else if r.file.Section("__ksymtab") != nil || r.file.Section("__param") != nil {
		start, end = r.between("__start_"+name, "__stop_"+name)
	}
	data := r.file.At(start)
	return table{start, data[:min(end-start, uint64(len(data)))]}
}

func (r *reader) between(first, last string) (start, end uint64) {
	symbols := r.file.Symbols(elf.SHT_SYMTAB)
	for i := symbols.Len() - 1; i > 0 && (start == 0 || end == 0); i-- {
		if sym := symbols.At(i); sym.Type == elf.STT_NOTYPE {
			switch symbols.Name(sym) {
			case first:
				start = sym.Addr
			case last:
				end = sym.Addr
			}
		}
	}
	if start == 0 || end < start {
		return 0, 0
	}
	return start, end
}

// entrySize picks the layout of a table, which varies with the kernel's version
// and configuration, as the one in which the first entries all point into code.
func (r *reader) entrySize(t table, pointers int, sizes ...int) int {
	const sample = 32
	fits := func(size int) bool {
		for at := 0; at+size <= len(t.data) && at < sample*size; at += size {
			for i := range pointers {
				if !r.file.IsCode(t.relative(at + 4*i)) {
					return false
				}
			}
		}
		return len(t.data)%size == 0
	}
	if i := slices.IndexFunc(sizes, fits); i >= 0 {
		return sizes[i]
	}
	return 0
}

func (r *reader) staticBranches(t table) {
	for at, size := 0, r.entrySize(t, 2, 16); size > 0 && at < len(t.data); at += size {
		from := t.relative(at)
		r.edges = append(r.edges, Edge{from, 0}, Edge{from, t.relative(at + 4)})
	}
}

// fixups leaves out those that go backward. They retry an instruction or go on
// with a default, which makes no loop of the source.
func (r *reader) fixups(t table) {
	for at, size := 0, r.entrySize(t, 2, 12, 8); size > 0 && at < len(t.data); at += size {
		if from, to := t.relative(at), t.relative(at+4); to > from {
			r.edges = append(r.edges, Edge{from, to})
		}
	}
}

func (r *reader) warnings(t table) {
	const isWarning = 1
	// The last field holds the flags, unless the entry has only an address and is padded.
	for at, size := 0, r.entrySize(t, 1, 12, 16, 8, 6); size > 0 && at < len(t.data); at += size {
		flags := t.data[at+size-2]
		if size == 8 {
			flags = t.data[at+4]
		}
		if from := t.relative(at); flags&isWarning != 0 {
			r.edges = append(r.edges, Edge{from, 0})
		}
	}
}
