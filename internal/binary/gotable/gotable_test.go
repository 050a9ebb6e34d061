package gotable

import (
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// FuzzDamage overwrites part of the test's own table: every byte must still get one statement.
func FuzzDamage(f *testing.F) {
	if runtime.GOOS != "linux" {
		f.Skip("this system's programs are not ELF")
	}
	path, err := os.Executable()
	if err != nil {
		f.Fatal(err)
	}
	file, err := objfile.Open(path)
	if err != nil {
		f.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	whole, err := Open(file)
	if err != nil || !whole.HasInlinedCalls() {
		f.Fatalf("no table with inlined calls: %v", err)
	}
	const kept = 64 << 10
	for part := range uint8(4) {
		f.Add(part, uint16(12), []byte("\xff\xff\xff\xff\x01\x00\x00\x80\x00\x00\x00\x00"))
	}
	f.Fuzz(func(t *testing.T, part uint8, offset uint16, damage []byte) {
		table := *whole
		data := []*[]byte{&table.functions, &table.values, &table.attachments, &table.unitFiles}[part%4]
		*data = slices.Clone(*data)
		copy((*data)[min(int(offset), len(*data)):], damage)
		var reader Reader
		var tree inline.Tree
		code := inline.Range{Start: table.text - 16, End: table.text + kept}
		reader.Chains(&table, []inline.Range{code}, new(inline.Strings), func(path string) string { return path }, &tree)
		for _, stmt := range tree.Stmts() {
			if stmt.Start != code.Start {
				t.Fatalf("a statement at %#x, want one at %#x", stmt.Start, code.Start)
			}
			code.Start = stmt.End
		}
		if code.Start != code.End {
			t.Errorf("the statements end at %#x, not %#x", code.Start, code.End)
		}
	})
}
