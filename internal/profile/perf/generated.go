package perf

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
)

// perfMap reads the names that a just-in-time compiler left for a module.
// The user's listing comes first, and then a copy beside the recording.
func (s *session) perfMap(m profile.Module) *symtab.PerfMap {
	if s.options.Binaries != nil {
		if listings := s.options.Binaries.ListingsFor(m); len(listings) > 0 {
			return s.readPerfMap(listings[len(listings)-1])
		}
	}
	var candidates []string
	if s.path != "" {
		dir := filepath.Dir(s.path)
		if filepath.Base(s.path) == directoryHead {
			dir = filepath.Join(dir, "..")
		}
		candidates = append(candidates, KeptPerfMap(s.path, m.Path), filepath.Join(dir, filepath.Base(m.Path)))
	}
	if s.options.Symfs != "" {
		candidates = append(candidates, objfile.InRoot(s.options.Symfs, m.Path))
	}
	for _, candidate := range append(candidates, m.Path) {
		if info, err := os.Stat(candidate); err == nil && info.Mode()&fs.ModeType == 0 {
			return s.readPerfMap(candidate)
		}
	}
	return nil
}

func (s *session) readPerfMap(path string) (names *symtab.PerfMap) {
	f, err := input.Open(path)
	if err == nil {
		defer func() { _ = f.Close() }()
		names, err = symtab.ReadPerfMap(path, f)
	}
	if err != nil {
		s.b.Warn("generated code has no names: %v", err)
	}
	return names
}
