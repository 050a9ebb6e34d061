package modules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/structxml"
)

// A header is a structure file and the module that it says it is for.
type header struct {
	path   string
	module structxml.Module
	err    error
	given  bool // by the user, and not found in a measurement directory
}

// headersOf reads the headers of a measurement directory's files, or for "" of those that the user gave.
func (f *Finder) headersOf(dir string) ([]header, error) {
	return f.headers.Get(dir, func() (headers []header, err error) {
		paths := f.Structures
		if dir != "" {
			paths, _ = hpcrun.Structures(dir) // without them the binaries are tried
		}
		for _, path := range paths {
			h := header{path: path, given: dir == ""}
			h.err = withFile(path, func(r io.Reader) (err error) {
				h.module, err = structxml.ReadHeader(r)
				return err
			})
			if h.err != nil && dir == "" {
				return nil, h.err
			}
			headers = append(headers, h)
		}
		return headers, nil
	})
}

// CheckInputs reports a directory, a structure file or a listing that cannot be read, before any work is done.
func (f *Finder) CheckInputs() error {
	if err := (&objfile.Finder{Dirs: f.DebugDirs, SymFS: f.SymFS, Debuginfod: f.Debuginfod}).Validate(); err != nil {
		return err
	}
	for _, paths := range f.Listings {
		for _, path := range paths {
			if _, err := os.Stat(path); err != nil {
				return err
			}
		}
	}
	_, err := f.headersOf("")
	return err
}

func withFile(path string, read func(io.Reader) error) error {
	file, err := input.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	if err := read(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// structureFor picks a module's structure file: one that the user gave, or else
// the measurement directory's. Without one, rejected may say why one was passed over.
func (f *Finder) structureFor(m profile.Module) (found header, rejected *Miss, err error) {
	given, err := f.headersOf("")
	if err != nil {
		return header{}, nil, err
	}
	matches := []func(structxml.Module) bool{
		func(lm structxml.Module) bool { return m.BuildID != "" && symtab.SameBuild(m.BuildID, lm.BuildID) },
		func(lm structxml.Module) bool { return lm.Path == m.Path || slices.Contains(f.namedPaths(m), lm.Path) },
		func(lm structxml.Module) bool {
			return path.Base(lm.Path) == path.Base(m.Path) && !f.hasOwnBinary(m, lm)
		},
	}
	if f.OnlyByBuildID {
		matches = matches[:1]
	}
	for _, isFor := range matches {
		for _, h := range given {
			if !isFor(h.module) {
				continue
			}
			f.use(h.path)
			if m.BuildID == "" || h.module.BuildID == "" || symtab.SameBuild(m.BuildID, h.module.BuildID) {
				return h, nil, nil
			}
			rejected = &Miss{Reason: profile.WrongBuild, Detail: otherBuild(h.path, h.module.BuildID, m.BuildID)}
		}
	}
	if m.Measurements == "" || f.IgnoreStructs {
		return header{}, rejected, nil
	}
	own, _ := f.headersOf(m.Measurements)
	for _, h := range own {
		if h.err == nil && hpcrun.Locate(m.Measurements, h.module.Path) == hpcrun.Locate(m.Measurements, m.Path) && !found.module.HasCalls {
			found = h
		}
		if h.err != nil && path.Base(h.path) == path.Base(m.Path)+hpcrun.StructureExt {
			rejected = &Miss{Reason: Unreadable, Detail: h.err.Error(), Cause: h.err}
		}
	}
	return found, rejected, nil
}

// hasOwnBinary keeps a file that shares only a base name from standing in for a binary that is there.
func (f *Finder) hasOwnBinary(m profile.Module, lm structxml.Module) bool {
	object, err := f.Object(m)
	return err == nil && m.BuildID == "" && (lm.BuildID == "" || lm.BuildID != object.BuildID)
}

// refute says why a structure file that no build ID ties to the profile is of another build, or returns nil.
func (f *Finder) refute(m profile.Module, h header) *Miss {
	if m.BuildID != "" || m.Kind != profile.Native || m.Evidence.Mapped == 0 && !m.Replaced {
		return nil
	}
	written, _ := filestat.Of(h.path)
	found, err := f.find(m)
	if miss, _ := errors.AsType[*Miss](err); miss != nil && miss.changed != nil {
		// We check a binary before we write its file into a measurement directory.
		checked := h.module.Version != "" && !h.given
		binary, _ := filestat.Of(miss.changed.Path)
		ofSuccessor := h.module.BuildID == miss.changed.BuildID && h.module.BuildID != "" || h.module.BuildID == "" && h.module.Path == m.Path
		if !checked && ofSuccessor && (written.Modified.After(binary.Changed) || m.Replaced && h.module.BuildID != "") {
			return &Miss{Reason: NotMeasured, Detail: fmt.Sprintf("%s was made from %s after that had changed", h.path, m.Path)}
		}
	}
	// A binary that has stood at its path since the run is the one that ran.
	if err != nil || found.Path != m.Path || !m.Evidence.Dated || m.Evidence.Copied != 0 {
		return nil
	}
	if binary, _ := filestat.Of(m.Path); written.Modified.Before(binary.Modified) && !binary.WrittenAtOnce() && h.module.BuildID == "" ||
		h.module.BuildID != "" && h.module.BuildID != found.BuildID && !compare(m.Evidence, m.Path).isInstalled() && h.module.Path == m.Path {
		return &Miss{Reason: NotMeasured, Detail: fmt.Sprintf("%s is of an earlier build of %s", h.path, m.Path)}
	}
	return nil
}

// redo returns the binary of a structure file of our own, if analysing that gives all that the file
// holds. That is much quicker than reading it, since only sampled procedures are analysed.
func (f *Finder) redo(m profile.Module, format profile.Format, h header, sites []Site) *Structure {
	old, hasRecipe := ParseRecipe(h.module.Recipe)
	if m.BuildID = cmp.Or(m.BuildID, h.module.BuildID); h.given || !hasRecipe {
		return nil
	}
	object, err := f.Object(m)
	if err != nil || object.BuildID != h.module.BuildID {
		return nil
	}
	sameOptions := false
	for _, o := range []banal.Options{{}, {NoGPUCFG: true}, f.Options} {
		sameOptions = sameOptions || old.Options == OptionsDigest(o, false, object.IsGPU()) || old.Options == OptionsDigest(o, true, object.IsGPU())
	}
	var now Recipe
	if !sameOptions || Inspect(object, f.Options, func(r Recipe, _ *objfile.File) { now = r }) != nil || now.Lacks(old) != "" || now.Content != old.Content {
		return nil
	}
	s, err := f.openBinary(m, format, sites)
	if err != nil || m.Kind == profile.Native && s.check(format, sites, unrefuted) != nil {
		return nil
	}
	return s
}

// twin returns the binary that a structure file was made from, if it is at hand.
func (f *Finder) twin(m profile.Module, h header, sites []Site) *Structure {
	if m.BuildID = cmp.Or(m.BuildID, h.module.BuildID); m.BuildID == "" {
		return nil
	}
	for _, m.Path = range []string{m.Path, h.module.Path} {
		if s, err := f.openBinary(m, "", sites); err == nil {
			return s
		}
	}
	return nil
}

func (f *Finder) openFile(m profile.Module, format profile.Format, h header, sites []Site) (*Structure, error) {
	if m.Kind == profile.GPU && m.File != "" && !h.module.HasCalls && !h.given && !f.KeepGPUStructs {
		if s, err := f.openBinary(m, format, sites); err == nil {
			return s, nil // the copy that hpcrun saved is the right build, and gives the loops that the file lacks
		}
	}
	if s := f.redo(m, format, h, sites); s != nil {
		return s, nil
	}
	s := &Structure{file: h.path, header: h.module}
	if !f.Strict {
		s.instead = func() (*Structure, error) {
			if s.Binary != nil {
				return &Structure{Binary: s.Binary, header: s.header}, nil
			}
			return f.openBinary(m, format, sites)
		}
	}
	// The binary adds the segments and the instructions, and puts the file to the test.
	if twin := f.twin(m, h, sites); twin != nil {
		if h.module.BuildID == "" && twin.Binary.HasLines() {
			return twin, nil // the file cannot be vouched for, and is not needed
		}
		if m.BuildID == "" && m.Kind == profile.Native {
			if err := twin.check(format, sites, unrefuted); err != nil {
				return nil, &Miss{Reason: NotMeasured, Detail: fmt.Sprintf("%s is of another build, since %v", h.path, err)}
			}
		}
		s.Binary, s.ofOffset = twin.Binary, twin.ofOffset
	}
	if s.Binary != nil || !hasOffsets(sites) {
		return s, nil
	}
	code := inline.Range{Start: math.MaxUint64}
	err := readSome(h.path, func(ranges []inline.Range) bool {
		for _, r := range ranges {
			code = inline.Range{Start: min(code.Start, r.Start), End: max(code.End, r.End)}
		}
		return false
	}, nil)
	s.guessLayout(m, h.path, code, sites)
	return s, err
}

func readSome(path string, keep func([]inline.Range) bool, visit func(*structxml.Module, *inline.Proc) error) error {
	return withFile(path, func(r io.Reader) error { return structxml.ReadSome(r, keep, visit) })
}

// visitFile streams the file. Where procedures overlap the first has the address, as in hpcprof.
func (s *Structure) visitFile(ctx context.Context, jobs int, addresses []uint64, visit Visitor) error {
	within := func(r inline.Range) (first, end int) {
		first, _ = slices.BinarySearch(addresses, r.Start)
		for end = first; end < len(addresses) && addresses[end] < r.End; {
			end++
		}
		return first, end
	}
	taken := make([]bool, len(addresses))
	var visitErr error
	err := readSome(s.file,
		func(ranges []inline.Range) bool {
			return slices.ContainsFunc(ranges, func(r inline.Range) bool { first, end := within(r); return first < end })
		},
		func(_ *structxml.Module, proc *inline.Proc) error {
			var held []uint64
			for _, stmt := range proc.Tree.Stmts() {
				for i, end := within(stmt.Range); i < end; i++ {
					if !taken[i] {
						taken[i], held = true, append(held, addresses[i])
					}
				}
			}
			if visitErr = context.Cause(ctx); visitErr == nil && len(held) > 0 {
				visitErr = visit(banal.Analysis{Proc: proc, Binary: s.Binary}, held)
			}
			return visitErr
		})
	if err == nil || visitErr != nil || s.instead == nil {
		return err
	}
	binary, binaryErr := s.instead()
	if binaryErr != nil {
		return err
	}
	s.notes = append(s.notes, fmt.Sprintf("%v; %s was analysed instead", err, binary.Binary.Path()))
	var rest []uint64
	for i, address := range addresses {
		if !taken[i] {
			rest = append(rest, address)
		}
	}
	return binary.Analyze(ctx, jobs, rest, visit)
}
