package structs

import (
	"bytes"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/structxml"
)

// maxStem leaves room for the endings, within the 255 bytes of a file's name.
const maxStem = 180

// gpuEndings are what hpcstruct puts after the name of a GPU binary: with loops, and without.
var gpuEndings = [2]string{"-gpucfg-yes", "-gpucfg-no"}

// stems returns what a module's files may be called: hpcstruct's name, and one
// for when another module has that.
func stems(module string) [2]string {
	base := path.Base(module)
	base = strings.ToValidUTF8(base[:min(len(base), maxStem)], "_")
	base = strings.ReplaceAll(base, "-gpucfg-", "_gpucfg-") // or it would read as an ending
	return [2]string{base, base + "-" + modules.Digest([]byte(module), 4)}
}

// stemOf drops the directory and the endings from the path of a file in structs.
func stemOf(file string) string {
	stem := strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))
	for _, ending := range gpuEndings {
		stem = strings.TrimSuffix(stem, ending)
	}
	return stem
}

func isNamedFor(file, module string) bool {
	names := stems(module)
	return slices.Contains(names[:], stemOf(file))
}

// A structsDir is the structs directory: the files that are there, and the names that are taken.
type structsDir struct {
	dir      string // the measurement directory
	realDir  string
	byModule map[string][]*existing // by identity
	unowned  map[string][]*existing // those that name no module, by stem
	owners   map[string]string      // an identity by stem, in lower case for the file systems that fold it
}

func readStructsDir(dir string) (*structsDir, error) {
	paths, err := hpcrun.Structures(dir)
	s := &structsDir{dir, objfile.RealPath(dir), map[string][]*existing{}, map[string][]*existing{}, map[string]string{}}
	for _, path := range paths {
		e := readExisting(path)
		if e.err != nil {
			s.unowned[stemOf(path)] = append(s.unowned[stemOf(path)], e)
			continue
		}
		key := s.identity(e.module.Path)
		s.byModule[key] = append(s.byModule[key], e)
		s.claim(stemOf(path), key)
	}
	return s, err
}

// identity is the path by which hpcprof matches a module.
func (s *structsDir) identity(module string) string {
	module = asRead(module)
	if path.IsAbs(module) {
		return path.Clean(module)
	}
	return path.Join(s.realDir, module)
}

// asRead returns a module's name as its structure file gives it back: XML cannot hold every byte.
func asRead(module string) string {
	var file bytes.Buffer
	_ = structxml.Write(context.Background(), &file, structxml.Module{Path: module}, structxml.Procs{}, structxml.Options{Jobs: 1})
	header, err := structxml.ReadHeader(&file)
	if err != nil {
		return module
	}
	return header.Path
}

// fileFor returns where a module's structure goes, and the files that it would replace.
// Modules must be placed in a fixed order.
func (s *structsDir) fileFor(m *module, noGPUCFG bool) (file string, old []*existing) {
	stem := s.stemFor(m.name)
	s.claim(stem, s.identity(m.name))
	old = slices.Concat(s.byModule[s.identity(m.name)], s.unowned[stem])
	if m.isGPU() && noGPUCFG {
		stem += gpuEndings[1]
	} else if m.isGPU() {
		stem += gpuEndings[0]
	}
	return filepath.Join(s.dir, hpcrun.StructsDir, stem+hpcrun.StructureExt), old
}

// claim records a stem's owner. One that two modules have is free for neither.
func (s *structsDir) claim(stem, identity string) {
	stem = strings.ToLower(stem)
	if owner, taken := s.owners[stem]; taken && owner != identity {
		identity = ""
	}
	s.owners[stem] = identity
}

// stemFor keeps the name that a module has, even if the plain one has become free.
func (s *structsDir) stemFor(module string) string {
	names := stems(module)
	if s.owners[strings.ToLower(names[1])] == s.identity(module) {
		return names[1]
	}
	for stem := names[0]; ; stem, names[1] = names[1], names[1]+"+" {
		if owner, taken := s.owners[strings.ToLower(stem)]; !taken || owner == s.identity(module) {
			return stem
		}
	}
}
