package looplist

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/loopscope/loopscope/internal/binary/names"
)

// Patterns are regular expressions for the names of functions.
type Patterns []pattern

type pattern struct {
	*regexp.Regexp
	word string // every match holds it; may be empty
}

// NewPatterns compiles the expressions.
func NewPatterns(expressions []string) (Patterns, error) {
	var patterns Patterns
	for _, expression := range expressions {
		parsed, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			return nil, err
		}
		compiled, err := regexp.Compile(expression)
		if err != nil {
			return nil, err
		}
		patterns = append(patterns, pattern{compiled, requiredWord(parsed)})
	}
	return patterns, nil
}

func requiredWord(r *syntax.Regexp) (longest string) {
	var words []string
	switch {
	case r.Op == syntax.OpLiteral && r.Flags&syntax.FoldCase == 0:
		words = strings.FieldsFunc(string(r.Rune), func(c rune) bool { return c != '_' && !unicode.IsLetter(c) })
	case r.Op == syntax.OpConcat || r.Op == syntax.OpCapture:
		for _, part := range r.Sub {
			words = append(words, requiredWord(part))
		}
	}
	for _, word := range words {
		if len(word) > len(longest) {
			longest = word
		}
	}
	return longest
}

// match tries each form of a name, so that what any output shows can be asked for.
func (ps Patterns) match(readable, link string) bool {
	return slices.ContainsFunc(ps, func(p pattern) bool {
		if link != "" && strings.Contains(link, p.word) && p.MatchString(link) {
			return true
		}
		if parent, _, ok := strings.Cut(readable, " [OpenMP region"); ok && p.MatchString(names.Short(parent)) {
			return true
		}
		// Shortening adds no word, and costs as much as demangling.
		return strings.Contains(readable, p.word) && (p.MatchString(readable) || p.MatchString(names.Short(readable)))
	})
}

// matchLink takes an OpenMP region for a part of the procedure that it was written in.
func (ps Patterns) matchLink(link string) bool {
	if parent, ok := names.Region(link); ok {
		name := names.Readable(parent)
		if ps.match(name, parent) || ps.match(names.RegionName(name, 0), "") {
			return true
		}
	}
	return ps.match(names.Readable(link), link)
}
