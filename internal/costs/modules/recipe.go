package modules

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"fmt"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// A Recipe is what went into a structure file, beside the build ID and our
// version. It stands on the file's LM, and tells a later run whether it would
// write the same file, a better one or a worse one.
type Recipe struct {
	Content string // a digest of a binary that has no build ID, or noDigest
	Symbols int    // entries in the fullest symbol table
	DWARF   uint64 // bytes of debug entries and line tables
	Missing int    // supplementary and split files that were not found
	Options string // a digest of those that change the output
}

const (
	recipeLayout = "content:%s symbols:%d dwarf:%d missing:%d options:%s"
	noDigest     = "-"
)

func (r Recipe) String() string {
	return fmt.Sprintf(recipeLayout, r.Content, r.Symbols, r.DWARF, r.Missing, r.Options)
}

// ParseRecipe reads what String wrote.
func ParseRecipe(text string) (r Recipe, ok bool) {
	_, err := fmt.Sscanf(text, recipeLayout, &r.Content, &r.Symbols, &r.DWARF, &r.Missing, &r.Options)
	return r, err == nil
}

// Lacks names what old was made with and r has lost, or returns "".
func (r Recipe) Lacks(old Recipe) string {
	switch {
	case r.DWARF < old.DWARF:
		return "debug information"
	case r.Symbols < old.Symbols:
		return "symbols"
	case r.DWARF == old.DWARF && r.Missing > old.Missing:
		return "split or supplementary debug files"
	default:
		return ""
	}
}

// Digest returns size bytes of a hash, in hexadecimal.
func Digest(data []byte, size int) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x", sum[:size])
}

// OptionsDigest stands for the options that change a structure file.
func OptionsDigest(o banal.Options, pretty, isGPU bool) string {
	return Digest(fmt.Appendf(nil, "%q %t %t %t", o.ReplacePaths, o.NoDemangle, pretty, isGPU && o.NoGPUCFG), 4)
}

// Inspect finds a binary's debug files as an analysis will, but inflates none of their bulk.
// It gives use the recipe, less its options, and the file that has the debug information.
func Inspect(file *objfile.File, o banal.Options, use func(r Recipe, debug *objfile.File)) error {
	finder := &objfile.Finder{Dirs: o.DebugDirs, SymFS: o.SymFS, Debuginfod: o.Debuginfod}
	defer finder.Close() //nolint:errcheck // its files were only read
	return objfile.Guard(func() error {
		debug := file
		if file.DebugSection("info") == nil {
			debug = cmp.Or(finder.DebugFile(file), file)
		}
		use(recipeOf(file, debug, finder), debug)
		return nil
	})
}

func recipeOf(file, debug *objfile.File, finder *objfile.Finder) Recipe {
	r := Recipe{Content: noDigest}
	if file.BuildID == "" {
		r.Content = Digest(file.Bytes(), 16)
		file.Release(file.Bytes())
	}
	r.Symbols = max(file.Symbols(elf.SHT_SYMTAB).Len(), debug.Symbols(elf.SHT_SYMTAB).Len())
	for _, name := range []string{"info", "line"} {
		if section := debug.DebugSection(name); section != nil {
			r.DWARF += section.Size
		}
	}
	if name, found := finder.Supplementary(debug); name != "" && found == nil {
		r.Missing++
	}
	if debuginfo.HasSkeletons(debug) {
		// With an error it has whatever could be read, and the analysis reports the rest.
		info, _ := debuginfo.Open(debug, debuginfo.Config{Code: file, Finder: finder, Strings: new(inline.Strings), Jobs: 1})
		r.Missing += info.MissingSplitUnits()
	}
	return r
}
