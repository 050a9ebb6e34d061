package symtab_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func ownerAt(table *symtab.Table, addr uint64) string {
	if id, ok := table.Lookup(addr); ok {
		return table.Name(id)
	}
	return ""
}

func TestSizedSymbolsAgreeWithASearchOfAll(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		scale := uint64(1) << rapid.IntRange(0, 56).Draw(t, "scale")
		var symbols []symtab.Symbol
		for i := range rapid.IntRange(0, 30).Draw(t, "symbols") {
			addr := rapid.Uint64Range(0, 200).Draw(t, "addr")
			symbols = append(symbols, symtab.Symbol{Addr: addr * scale, Size: (1 + addr*7%40) * scale, Name: fmt.Sprint("f", i)})
		}
		table := symtab.New(symbols, nil)
		for addr := range uint64(250) {
			var want symtab.Symbol // the one that starts last, and of those the last listed
			for _, s := range symbols {
				if addr*scale-s.Addr < s.Size && s.Addr >= want.Addr {
					want = s
				}
			}
			if got := ownerAt(table, addr*scale); got != want.Name {
				t.Fatalf("%#x: got %q, want %q", addr*scale, got, want.Name)
			}
		}
	})
}

func TestPreferenceAndBounds(t *testing.T) {
	table := symtab.New([]symtab.Symbol{
		{Addr: 0x10, Size: 8, Name: "__isnan"}, {Addr: 0x10, Size: 8, Name: "isnan", Kind: symtab.Weak}, {Addr: 0x10, Name: "runtime.text"},
		{Addr: 0x14, Name: "inside", Kind: symtab.Label},
		{Addr: 0x20, Size: 8, Name: "f.localalias"}, {Addr: 0x20, Size: 8, Name: "f", Kind: symtab.Weak}, {Addr: 0x20, Size: 8, Name: "g", Kind: symtab.Weak},
		{Addr: 0x30, Name: "label", Kind: symtab.Label}, {Addr: 0x34, Name: "$d.1", Kind: symtab.Label},
		{Addr: 0x40, Name: "last"},
	}, func(uint64) uint64 { return 0x48 })
	for addr, want := range map[uint64]string{0x15: "__isnan", 0x18: "", 0x20: "f", 0x3f: "label", 0x47: "last", 0x48: ""} {
		if got := ownerAt(table, addr); got != want {
			t.Errorf("%#x: got %q, want %q", addr, got, want)
		}
	}
}
