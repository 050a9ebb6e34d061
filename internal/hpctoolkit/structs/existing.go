package structs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/version"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/structxml"
)

// An existing is a structure file that was there before this run.
type existing struct {
	path   string
	module structxml.Module
	err    error // why it has no module
	empty  bool  // nothing is left of it that could be lost
	whole  bool  // it ends as a structure file does
}

func readExisting(path string) *existing {
	e := &existing{path: path}
	e.err = e.read(func(file *os.File, size int64) (err error) {
		const closing = "</HPCToolkitStructure>"
		tail := make([]byte, min(size, 256))
		if _, err := file.ReadAt(tail, size-int64(len(tail))); err != nil {
			return err
		}
		e.whole = bytes.Contains(tail, []byte(closing))
		if e.module, err = structxml.ReadHeader(file); err != nil && !e.whole {
			e.empty = isRemnant(io.NewSectionReader(file, 0, 1<<20))
		}
		return err
	})
	return e
}

// isRemnant reports whether a file is what a crash or a full disk leaves of a
// structure file: zeros, or its start without any procedure.
func isRemnant(file io.Reader) bool {
	data, err := io.ReadAll(file)
	data = bytes.Trim(data, "\x00")
	const start = "<?xml"
	return err == nil && bytes.HasPrefix([]byte(start), data[:min(len(data), len(start))]) && !bytes.Contains(data, []byte("<P "))
}

func (e *existing) read(use func(file *os.File, size int64) error) error {
	info, err := os.Stat(e.path)
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return errors.New("not a regular file")
	}
	file, err := os.Open(e.path)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file, info.Size())
}

// isCurrent reports whether an analysis would write the same file again.
func (e *existing) isCurrent(in inputs) bool {
	return e.module.Version == version.String() && e.module.BuildID == in.buildID && e.module.Recipe == in.recipe.String() && e.isIntact()
}

func (e *existing) isIntact() (intact bool) {
	_ = e.read(func(file *os.File, size int64) error { // a file that cannot be read is not intact
		intact = structxml.IsIntact(file, size)
		return nil
	})
	return intact
}

// whyKeep says what would be lost by replacing the file, or returns "".
func (e *existing) whyKeep(in inputs) string {
	switch {
	case e.empty:
		return ""
	case e.err != nil:
		return "it cannot be read as a structure file (" + e.err.Error() + ")"
	case e.module.Version == "":
		return "loopscope did not write it"
	case e.whole && compareVersions(e.module.Version, version.String()) > 0 && e.module.BuildID == in.buildID:
		return "a later loopscope, " + e.module.Version + ", wrote it"
	}
	return e.whyUnique(in)
}

// whyUnique says what a file of ours records that an analysis could not find again, or returns "".
func (e *existing) whyUnique(in inputs) string {
	old, hasRecipe := modules.ParseRecipe(e.module.Recipe)
	switch {
	case e.module.BuildID != in.buildID:
		return fmt.Sprintf("it is for another build (build ID %s, now %s)", orNone(e.module.BuildID), orNone(in.buildID))
	case in.buildID == "" && old.Content != in.recipe.Content:
		return "it is for another build, or does not say for which"
	case !e.whole:
		return ""
	case !hasRecipe && !e.isMatchedBy(in):
		return lostLines
	case in.recipe.Lacks(old) != "":
		return "it was made with " + in.recipe.Lacks(old) + " that can no longer be found"
	default:
		return ""
	}
}

const lostLines = "it has source lines, and the debug information is no longer found"

// isMatchedBy judges a file that does not say what it was made with, by what it holds.
func (e *existing) isMatchedBy(in inputs) bool {
	return in.recipe.DWARF > 0 && in.recipe.Missing == 0 || !e.has(func(p *inline.Proc) bool { return p.Line > 0 })
}

func (e *existing) hasLoops() bool {
	return e.has(func(p *inline.Proc) bool {
		for node := range inline.NodeID(p.Tree.Len()) {
			if _, isLoop := p.Tree.Loop(node); isLoop {
				return true
			}
		}
		return len(p.Calls) > 0
	})
}

// has reports whether some procedure passes the test, up to any damage.
func (e *existing) has(test func(*inline.Proc) bool) (found bool) {
	_ = e.read(func(file *os.File, _ int64) error { // found is the answer
		return structxml.Read(file, func(_ *structxml.Module, p *inline.Proc) error {
			if found = test(p); found {
				return io.EOF
			}
			return nil
		})
	})
	return found
}

func orNone(buildID string) string {
	if buildID == "" {
		return "none"
	}
	return buildID
}

// compareVersions orders release numbers such as 0.9.1 and 0.10.0.
func compareVersions(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}
