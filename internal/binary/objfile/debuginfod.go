package objfile

import (
	"errors"
	"os"

	"github.com/loopscope/loopscope/internal/binary/debuginfod"
)

// firstOrFetch tries the paths and then, only if the user asked for it, debuginfod.
func (s *Finder) firstOrFetch(paths []string, id string, accept func(*File) error) *File {
	if file := s.first(paths, accept); file != nil || !s.Debuginfod || id == "" {
		return file
	}
	client, err := debuginfod.FromEnvironment()
	if err != nil {
		s.record("", nil, err)
		return nil
	}
	cached := []string{client.Cached(id)}
	if info, err := os.Stat(cached[0]); err == nil && info.Size() > 0 { // elfutils notes a miss with an empty file
		if file := s.first(cached, accept); file != nil {
			return file
		}
	}
	failures := client.Fetch(id, func(download *os.File) error {
		mapping, err := MapOpen(download)
		if err != nil {
			return err
		}
		file, err := newFile(id, mapping)
		if err != nil {
			return errors.Join(err, mapping.Close())
		}
		return errors.Join(Guard(func() error { return accept(file) }), file.Close())
	})
	for _, err := range failures {
		s.record("", nil, err)
	}
	if failures != nil {
		return nil
	}
	return s.first(cached, accept)
}
