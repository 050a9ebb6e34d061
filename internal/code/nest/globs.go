package nest

import (
	"fmt"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs is a set of patterns for source files. A pattern matches a file, or a
// directory above it; unless it starts with a slash, it does so at any depth.
type Globs []string

// NewGlobs checks the patterns.
func NewGlobs(patterns []string) (Globs, error) {
	var globs Globs
	for _, pattern := range patterns {
		if pattern == "" || !doublestar.ValidatePattern(pattern) {
			return nil, fmt.Errorf("%q is not a valid glob", pattern)
		}
		// What lies above the working directory says nothing of where the binary was built.
		pattern = path.Clean(pattern)
		for strings.HasPrefix(pattern, "../") {
			pattern = pattern[len("../"):]
		}
		switch {
		case pattern == "." || pattern == "..":
			return nil, fmt.Errorf("%q names no directory; give its name or its whole path", pattern)
		case !path.IsAbs(pattern):
			pattern = "**/" + pattern
		}
		globs = append(globs, pattern, path.Join(pattern, "**"))
	}
	return globs, nil
}

// Match reports whether any pattern matches file.
func (g Globs) Match(file string) bool {
	for _, pattern := range g {
		if file != "" && doublestar.MatchUnvalidated(pattern, file) {
			return true
		}
	}
	return false
}
