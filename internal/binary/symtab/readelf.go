package symtab

import (
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
)

// A readelfReader picks the section table and the build ID out of readelf's output.
type readelfReader struct {
	started []string // the first half of a row, which readelf breaks in two without -W
}

// take reports whether the line is one of readelf's that starts like a row of nm.
func (r *readelfReader) take(l *Listing, line string) bool {
	line = strings.TrimSpace(line)
	if line == "" {
		return true
	}
	if _, id, ok := strings.Cut(line, "Build ID:"); ok {
		l.BuildID = strings.ToLower(strings.TrimSpace(id))
		return true
	}
	fields := r.started
	r.started = nil
	if number, rest, ok := strings.Cut(line, "]"); ok && strings.HasPrefix(line, "[") {
		if _, err := strconv.Atoi(strings.TrimSpace(number[1:])); err == nil {
			fields, line = []string{}, rest
		}
	}
	if fields == nil {
		return len(l.layout.sections) > 0 && isOtherTable(line)
	}
	fields = append(fields, strings.Fields(line)...)
	if section, complete := parseSection(fields); !complete {
		r.started = fields
	} else if section.Size > 0 {
		l.layout.sections = append(l.layout.sections, section)
	}
	return true
}

// isOtherTable knows the rows of program headers, relocations and dynamic tags,
// which start with an address too but have several columns after it.
func isOtherTable(line string) bool { return len(strings.Fields(line)) > 2 }

// parseSection reads NAME TYPE ADDRESS OFFSET SIZE ENTSIZE [FLAGS] LINK INFO ALIGN.
// A section that takes no room in memory gets size 0.
func parseSection(fields []string) (section Section, complete bool) {
	const after = 7 // columns from the address on, without the flags
	at := 1
	for ; at < len(fields); at++ {
		if _, ok := text.ParseHex(fields[at]); ok && (len(fields[at]) == 8 || len(fields[at]) == 16) {
			break
		}
	}
	if len(fields)-at < after {
		return Section{}, at >= len(fields)
	}
	flags := fields[at+4]
	inFile := !strings.EqualFold(fields[at-1], "NOBITS")
	if !strings.Contains(flags, "A") || strings.Contains(flags, "T") && !inFile {
		return Section{}, true
	}
	section = Section{Name: fields[0], Code: strings.Contains(flags, "X"), InFile: inFile}
	section.Addr, _ = text.ParseHex(fields[at]) // checked above
	var hasOffset, hasSize bool
	section.Offset, hasOffset = text.ParseHex(fields[at+1])
	section.Size, hasSize = text.ParseHex(fields[at+2])
	if !hasOffset || !hasSize {
		return Section{}, true
	}
	return section, true
}
