package spool

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestPiecesComeBackFromMemoryAndFromTheFile(t *testing.T) {
	dir := t.TempDir()
	for _, tmp := range []string{dir, filepath.Join(dir, "missing")} {
		t.Setenv("TMPDIR", tmp)
		var s Spool
		var pieces []Piece
		content := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, inMemory/4+i) }
		for i := range 8 {
			pieces = append(pieces, s.Add(content(i)))
		}
		for i, piece := range pieces {
			if data, err := piece.Read(nil); err != nil || !bytes.Equal(data, content(i)) {
				t.Errorf("piece %d has %d bytes: %v", i, len(data), err)
			}
		}
		if left, _ := os.ReadDir(dir); len(left) > 0 || (s.held > inMemory) != (tmp != dir) {
			t.Errorf("%d bytes are in memory, and %v in the directory", s.held, left)
		}
	}
}
