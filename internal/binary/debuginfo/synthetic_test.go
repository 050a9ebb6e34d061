package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/dwarfbuilder"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

const textStart, textSize = 0x1000, 0x4000

// A debugSection has a gap of zeros between its head and its data, which a file need not store.
type debugSection struct {
	name       string
	head, data []byte
	gap        int64
}

func encode[T elf.Header64 | []elf.Section64](value T) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, value) // both have a fixed size
	return data
}

// layOut gives put the parts of an executable that has code but no bytes for it, like a debug file.
func layOut(put func(data []byte, offset int64), sections ...debugSection) {
	names := []byte("\x00.text\x00")
	headers := []elf.Section64{{}, {Name: 1, Type: uint32(elf.SHT_NOBITS), Flags: uint64(elf.SHF_ALLOC | elf.SHF_EXECINSTR), Addr: textStart, Size: textSize}}
	offset := int64(64)
	for _, s := range sections {
		size := int64(len(s.head)+len(s.data)) + s.gap
		headers = append(headers, elf.Section64{Name: uint32(len(names)), Type: uint32(elf.SHT_PROGBITS), Off: uint64(offset), Size: uint64(size)})
		names = append(names, s.name+"\x00"...)
		put(s.head, offset)
		put(s.data, offset+size-int64(len(s.data)))
		offset += size
	}
	headers = append(headers, elf.Section64{Type: uint32(elf.SHT_STRTAB), Off: uint64(offset), Size: uint64(len(names))})
	put(append(names, encode(headers)...), offset)
	put(encode(elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Type: uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1,
		Shoff: uint64(offset) + uint64(len(names)), Shentsize: 64, Shnum: uint16(len(headers)), Shstrndx: uint16(len(headers) - 1),
	}), 0)
}

func inMemory(sections ...debugSection) *objfile.File {
	var image []byte
	layOut(func(data []byte, offset int64) {
		image = append(image, make([]byte, max(0, int(offset)+len(data)-len(image)))...)
		copy(image[offset:], data)
	}, sections...)
	file, err := objfile.FromBytes("synthetic", image)
	if err != nil {
		panic(err)
	}
	return file
}

// chainsOf reads the chains of the code in r from a file's last unit.
func chainsOf(file *objfile.File, r ...inline.Range) (*inline.Proc, error) {
	p := &inline.Proc{Strings: new(inline.Strings)}
	info, err := Open(file, Config{Code: file, Finder: new(objfile.Finder), Strings: p.Strings, Jobs: 1})
	if err != nil || info.NumUnits() == 0 {
		return p, err
	}
	var unit Unit
	if err := info.Load(UnitID(info.NumUnits()-1), &unit); err != nil {
		return p, err
	}
	return p, new(Reader).Chains(&unit, r, &p.Tree)
}

func chainAt(p *inline.Proc, addr uint64) string {
	stmt, _ := p.Tree.Find(addr)
	var chain string
	for _, call := range p.Tree.InlinePath(stmt.Node) {
		chain += "/" + p.Strings.Get(call.Name)
	}
	return chain
}

func build(b *dwarfbuilder.Builder) *objfile.File {
	abbrev, _, _, info, _, _, ranges, _, _, err := b.Build()
	if err != nil {
		panic(err)
	}
	return inMemory(debugSection{name: ".debug_abbrev", data: abbrev}, debugSection{name: ".debug_info", data: info}, debugSection{name: ".debug_ranges", data: ranges})
}

func openInstance(b *dwarfbuilder.Builder, name string, r inline.Range) {
	b.TagOpen(dwarf.TagInlinedSubroutine, name)
	b.Attr(dwarf.AttrLowpc, dwarfbuilder.Address(r.Start))
	b.Attr(dwarf.AttrHighpc, dwarfbuilder.Address(r.End))
}

// Children that escape their parents, siblings that overlap, empty ranges and ranges outside the function.
func TestTheLastInstanceToClaimAByteOwnsIt(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		b, want := dwarfbuilder.New(), map[uint64]string{}
		b.AddSubprogram("f", textStart, textStart+300)
		var open []string
		for i := range rapid.IntRange(0, 25).Draw(t, "instances") {
			for range rapid.IntRange(0, len(open)).Draw(t, "closed") {
				b.TagClose()
				open = open[:len(open)-1]
			}
			start := textStart + rapid.Uint64Range(0, 320).Draw(t, "start") - 10
			claimed := inline.Range{Start: start, End: start + rapid.Uint64Range(0, 200).Draw(t, "size")}
			open = append(open, fmt.Sprint("g", i))
			openInstance(b, open[len(open)-1], claimed)
			for addr := claimed.Start; addr < claimed.End; addr++ {
				want[addr] = "/" + strings.Join(open, "/")
			}
		}
		for range len(open) + 1 {
			b.TagClose()
		}
		ranges := []inline.Range{{Start: textStart, End: textStart + 70}, {Start: textStart + 100, End: textStart + 101}, {Start: textStart + 130, End: textStart + 300}}
		p, err := chainsOf(build(b), ranges...)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range ranges {
			for addr := r.Start; addr < r.End; addr++ {
				if _, found := p.Tree.Find(addr); !found || strings.ReplaceAll(chainAt(p, addr), "f::", "") != want[addr] {
					t.Fatalf("%#x: got %q, want %q", addr, chainAt(p, addr), want[addr])
				}
			}
		}
	})
}

func TestLimits(t *testing.T) {
	code := inline.Range{Start: textStart, End: textStart + 1}
	nested := func(depth int) (*inline.Proc, error) {
		b := dwarfbuilder.New()
		b.AddSubprogram("f", code.Start, code.End)
		for range depth {
			openInstance(b, "", code)
		}
		for range depth + 1 {
			b.TagClose()
		}
		return chainsOf(build(b), code)
	}
	if p, err := nested(MaxNesting - 2); err != nil || chainAt(p, code.Start) != strings.Repeat("/"+UnknownName, MaxNesting-2) {
		t.Errorf("below the limit: %d nodes, %v", p.Tree.Len(), err)
	}
	if _, err := nested(MaxNesting); err == nil || !strings.Contains(err.Error(), "nest deeper than 10000") {
		t.Errorf("past the limit: got %v", err)
	}

	b := dwarfbuilder.New()
	b.AddSubprogram("f", code.Start, code.End)
	self := b.TagOpen(dwarf.TagInlinedSubroutine, "cycle")
	b.Attr(dwarf.AttrAbstractOrigin, self)
	b.Attr(dwarf.AttrLowpc, dwarfbuilder.Address(code.Start))
	b.Attr(dwarf.AttrHighpc, dwarfbuilder.Address(code.End))
	b.TagClose()
	b.TagClose()
	if _, err := chainsOf(build(b), code); err == nil || !strings.Contains(err.Error(), "more than 16 references") {
		t.Errorf("a cycle of references: got %v", err)
	}
}

// The unit, its abbreviations, its name and its line table each lie past 4 GiB in their sections.
func TestSectionsBeyondFourGiB(t *testing.T) {
	const far = 5 << 30
	le := binary.LittleEndian
	unit := func(size int64, content []byte) []byte {
		return append(le.AppendUint64([]byte{0xff, 0xff, 0xff, 0xff}, uint64(size)), content...)
	}
	abbrevs := []byte{
		1, byte(dwarf.TagCompileUnit), 1, byte(dwarf.AttrStmtList), 0x17, 0, 0,
		2, byte(dwarf.TagSubprogram), 1, byte(dwarf.AttrLowpc), 0x01, byte(dwarf.AttrHighpc), 0x0b, 0, 0,
		3, byte(dwarf.TagInlinedSubroutine), 0, byte(dwarf.AttrAbstractOrigin), 0x10, byte(dwarf.AttrLowpc), 0x01, byte(dwarf.AttrHighpc), 0x0b, 0, 0,
		4, byte(dwarf.TagSubprogram), 0, byte(dwarf.AttrLinkageName), 0x0e, 0, 0, 0,
	}
	entries := append(le.AppendUint64([]byte{4, 0}, far), 8)
	entries = le.AppendUint64(append(entries, 1), far)
	origin := far + 12 + uint64(len(entries))
	entries = le.AppendUint64(append(entries, 4), far)
	entries = append(le.AppendUint64(append(entries, 2), textStart), 16)
	entries = append(le.AppendUint64(le.AppendUint64(append(entries, 3), origin), textStart+4), 8, 0, 0)
	header := append([]byte{1, 1, 1, 0, 1, 10, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0}, "far.c\x00\x00\x00\x00\x00"...)
	lines := append(le.AppendUint64([]byte{4, 0}, uint64(len(header))), header...)
	lines = append(le.AppendUint64(append(lines, 0, 9, opSetAddress), textStart), opAdvanceLine, 41, opCopy, opAdvancePC, 16, 0, 1, opEndSequence)
	filler := unit(far-12, append(le.AppendUint64([]byte{4, 0}, far), 8))

	out, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	if err != nil {
		t.Fatal(err)
	}
	defer out.Close()
	layOut(func(data []byte, offset int64) {
		if _, err := out.WriteAt(data, offset); err != nil {
			t.Fatal(err)
		}
	}, debugSection{name: ".debug_info", head: filler, gap: far - int64(len(filler)), data: unit(int64(len(entries)), entries)},
		debugSection{name: ".debug_abbrev", gap: far, data: abbrevs},
		debugSection{name: ".debug_str", gap: far, data: []byte("_Z3farv\x00")},
		debugSection{name: ".debug_line", gap: far, data: unit(int64(len(lines)), lines)})
	file, err := objfile.Open(out.Name())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	p, err := chainsOf(file, inline.Range{Start: textStart, End: textStart + 16})
	stmt, _ := p.Tree.Find(textStart + 4)
	if err != nil || chainAt(p, stmt.Start) != "/far()" || stmt.Len() != 8 || stmt.Line != 42 || p.Strings.Get(stmt.File) != "far.c" {
		t.Errorf("got %+v, %v", p.Tree.Stmts(), err)
	}
}

func TestRowsAgreeWithTheStandardLibrary(t *testing.T) {
	for _, name := range []string{"gcc", "clang-lto"} {
		file, err := objfile.Open(testenv.Fixture("program", name))
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		info, err := Open(file, Config{Code: file, Finder: new(objfile.Finder), Strings: new(inline.Strings)})
		if err != nil {
			t.Fatal(err)
		}
		parsed, _ := elf.NewFile(bytes.NewReader(file.Bytes()))
		data, _ := parsed.DWARF()
		entries := data.Reader()
		for id := range UnitID(info.NumUnits()) {
			var unit Unit
			if err := info.Load(id, &unit); err != nil || len(unit.rows) == 0 {
				t.Fatalf("%s: %d rows, %v", name, len(unit.rows), err)
			}
			root, _ := entries.Next()
			entries.SkipChildren()
			lines, _ := data.LineReader(root)
			rest := unit.rows
			for want := new(dwarf.LineEntry); lines.Next(want) == nil; {
				if want.Address < 0x1000 { // discarded
					continue
				}
				got := rest[0]
				if rest = rest[1:]; got != (Row{want.Address, got.File, int32(want.Line), uint32(want.Discriminator), uint16(want.Column), want.IsStmt}) ||
					filepath.Base(info.Strings.Get(unit.File(got))) != filepath.Base(want.File.Name) {
					t.Fatalf("%s: got %+v, want %+v", name, got, want)
				}
			}
		}
	}
}

// FuzzSections changes one section at a time, under no guard.
func FuzzSections(f *testing.F) {
	seed, err := objfile.Open(testenv.Fixture("program", "gcc"))
	if err != nil {
		f.Fatal(err)
	}
	var sections []debugSection
	for i, name := range []string{"info", "abbrev", "line", "rnglists", "aranges", "str", "line_str"} {
		data, _ := seed.DebugSection(name).Data()
		sections = append(sections, debugSection{name: ".debug_" + name, data: data})
		f.Add(uint8(i), data)
	}
	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		changed := append([]debugSection(nil), sections...)
		changed[int(which)%len(changed)].data = data
		file, code := inMemory(changed...), inline.Range{Start: textStart, End: textStart + textSize}
		if p, err := chainsOf(file, code); err == nil && len(p.Tree.Stmts()) > 0 {
			var covered uint64
			for _, stmt := range p.Tree.Stmts() {
				covered += stmt.Len()
			}
			if covered != code.Len() {
				t.Fatalf("statements cover %d of %d bytes", covered, code.Len())
			}
		}
		info, _ := Open(file, Config{Code: file, Finder: new(objfile.Finder), Strings: new(inline.Strings), Jobs: 1})
		if _, err := info.Coverage(); err != nil && strings.Contains(err.Error(), "internal error") {
			t.Fatal(err)
		}
	})
}
