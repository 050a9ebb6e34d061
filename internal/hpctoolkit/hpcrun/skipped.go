package hpcrun

import "fmt"

// namedSkips keeps a job that was killed on 100,000 ranks from filling the screen.
const namedSkips = 5

// Skipped collects the profiles of a directory that could not be read.
type Skipped struct {
	Count int
	first []error
}

// Add records one more, by the error that a Reader gave.
func (s *Skipped) Add(err error) {
	if s.Count++; s.Count <= namedSkips {
		s.first = append(s.first, err)
	}
}

// Warnings names the first few, and counts the rest.
func (s *Skipped) Warnings() []string {
	var warnings []string
	for _, err := range s.first {
		warnings = append(warnings, "left out "+err.Error())
	}
	if s.Count > namedSkips {
		warnings = append(warnings, fmt.Sprintf("left out %d unreadable files in all", s.Count))
	}
	return warnings
}

// Err is the error to give when no profile could be read.
func (s *Skipped) Err() error {
	switch s.Count {
	case 0:
		return nil
	case 1:
		return s.first[0]
	default:
		return fmt.Errorf("none of the %d profiles can be read; the first is %w", s.Count, s.first[0])
	}
}
