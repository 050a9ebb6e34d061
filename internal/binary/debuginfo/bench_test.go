package debuginfo

import (
	"bytes"
	"debug/elf"
	"os"
	"testing"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// BenchmarkVisitEntries compares with the standard library on the binary that $DWARF_ELF names.
func BenchmarkVisitEntries(b *testing.B) {
	file, err := objfile.Open(os.Getenv("DWARF_ELF"))
	if err != nil {
		b.Skip("set DWARF_ELF to a binary with debug info")
	}
	defer file.Close()
	b.Run("ours", func(b *testing.B) {
		info, err := Open(file, Config{Code: file, Finder: new(objfile.Finder), Strings: new(inline.Strings)})
		for u := new(Unit); err == nil && b.Loop(); {
			for i := 0; i < len(info.units) && err == nil; i++ {
				if err = u.main.openInto(info.main, info.units[i], &u.mainAbbrevs, false); err == nil {
					err = u.outline.scan(&u.main)
				}
			}
		}
		if err != nil {
			b.Fatal(err)
		}
	})
	b.Run("debug/dwarf", func(b *testing.B) {
		parsed, _ := elf.NewFile(bytes.NewReader(file.Bytes())) // Open has read the same headers
		data, err := parsed.DWARF()
		for err == nil && b.Loop() {
			entries := data.Reader()
			entry, next := entries.Next()
			for ; entry != nil; entry, next = entries.Next() {
			}
			err = next
		}
		if err != nil {
			b.Fatal(err)
		}
	})
}
