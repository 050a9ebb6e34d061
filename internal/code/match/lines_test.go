package match

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// compiled gives each line of one function the instructions that its text stands for.
func compiled(text []string) sourceFile {
	file := sourceFile{}
	for i, line := range text {
		file[int32(i+1)] = distinct([]feature{{hashOf("f"), liesIn}, {hashOf(line), hasOperations}, {hashOf(line), hasColumns}})
	}
	return file
}

func block(name string, lines int) (text []string) {
	for i := range lines {
		text = append(text, fmt.Sprint(name, i))
	}
	return text
}

func TestLinesAreFollowedThroughRandomEdits(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for trial := range 100 {
		var blocks [][]string
		for i := range 12 {
			blocks = append(blocks, block(fmt.Sprint("old", i, "."), 2+random.IntN(6)))
		}
		base := slices.Concat(blocks...)
		i, j := random.IntN(len(blocks)), random.IntN(len(blocks))
		blocks[i], blocks[j] = blocks[j], blocks[i]
		blocks[random.IntN(len(blocks))] = nil
		now := slices.Concat(slices.Insert(blocks, random.IntN(len(blocks)), block("new", 1+random.IntN(9)))...)
		for _, texts := range [][2]Source{{}, {{"new.c", now}, {"old.c", base}}} {
			lines := newLineMap("", mapLines(compiled(now), compiled(base), texts[0], texts[1]))
			for at, text := range base {
				want := int32(slices.Index(now, text) + 1)
				if got, kept := lines.lineOf(int32(at + 1)); want != 0 && (got != want || !kept) {
					t.Fatalf("trial %d: line %d went to %d (kept: %v), want %d", trial, at+1, got, kept, want)
				}
			}
		}
	}
}

// The sweeps in x and y once had the same code, and one has lost its vectors.
func TestARecompiledBlockIsNotTakenForItsTwin(t *testing.T) {
	head, vector, scalar := block("head", 5), block("vector", 8), block("scalar", 8)
	for _, now := range [][]string{slices.Concat(head, vector, scalar), slices.Concat(head, scalar, vector)} {
		lines := newLineMap("", mapLines(compiled(slices.Insert(now, 0, "inserted")), compiled(slices.Concat(head, vector, vector)), Source{}, Source{}))
		for line := int32(1); int(line) <= len(now); line++ {
			if got, kept := lines.lineOf(line); got != line+1 || !kept {
				t.Fatalf("%v: line %d went to %d (kept: %v)", now, line, got, kept)
			}
		}
	}
}
