package objfile

import "slices"

// Opened returns the files that have been found so far. They stay the Finder's.
func (s *Finder) Opened() []*File {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.opened)
}
