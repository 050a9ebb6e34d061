package structs

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// A recipe is what went into a structure file, beside the build ID and our
// version. It stands on the file's LM, and tells a later run whether it would
// write the same file, a better one or a worse one.
type recipe struct {
	content string // a digest of a binary that has no build ID, or noDigest
	symbols int    // entries in the fullest symbol table
	dwarf   uint64 // bytes of debug entries and line tables
	missing int    // supplementary and split files that were not found
	options string // a digest of those that change the output
}

const (
	recipeLayout = "content:%s symbols:%d dwarf:%d missing:%d options:%s"
	noDigest     = "-"
)

func (r recipe) String() string {
	return fmt.Sprintf(recipeLayout, r.content, r.symbols, r.dwarf, r.missing, r.options)
}

func parseRecipe(text string) (r recipe, ok bool) {
	_, err := fmt.Sscanf(text, recipeLayout, &r.content, &r.symbols, &r.dwarf, &r.missing, &r.options)
	return r, err == nil
}

// lacks names what old was made with and r has lost, or returns "".
func (r recipe) lacks(old recipe) string {
	switch {
	case r.dwarf < old.dwarf:
		return "debug information"
	case r.symbols < old.symbols:
		return "symbols"
	case r.dwarf == old.dwarf && r.missing > old.missing:
		return "split or supplementary debug files"
	default:
		return ""
	}
}

func digest(data []byte, size int) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:size])
}

// compareVersions orders release numbers such as 0.9.1 and 0.10.0.
func compareVersions(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}
