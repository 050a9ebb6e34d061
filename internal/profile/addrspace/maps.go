package addrspace

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/base/text"
)

// A Mapping is one line of /proc/PID/maps.
type Mapping struct {
	Start, End uint64
	Offset     uint64 // of Start, in the file
	Exec       bool
	Device     uint64 // as stat gives it
	Inode      uint64
	Path       string // "" for anonymous memory; [heap], [vdso] and the like
	Deleted    bool   // the file was unlinked: whatever is at Path now is another
}

// DeletedSuffix is what the kernel adds to the path of an unlinked file.
const DeletedSuffix = " (deleted)"

// ParseMaps reads a copy of /proc/PID/maps or smaps. Errors call it name.
// Lines that do not begin with an address range, such as a title, are passed over.
func ParseMaps(name string, r io.Reader) ([]Mapping, error) {
	var mappings []Mapping
	lines := text.Lines(r)
	for number := 1; lines.Scan(); number++ {
		span, rest := field(lines.Text())
		start, end, isRange := parsePair(span, "-")
		if !isRange {
			continue
		}
		m, ok := parseMapping(rest)
		if !ok || start >= end {
			return nil, fmt.Errorf("%s:%d: want START-END PERMISSIONS OFFSET DEVICE INODE [PATH], as in /proc/PID/maps", name, number)
		}
		m.Start, m.End = start, end
		mappings = append(mappings, m)
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(mappings) == 0 {
		return nil, fmt.Errorf("%s: no mappings: want a copy of /proc/PID/maps", name)
	}
	return mappings, nil
}

// parsePair reads two hexadecimal numbers.
func parsePair(s, separator string) (start, end uint64, ok bool) {
	low, high, _ := strings.Cut(s, separator)
	start, errLow := strconv.ParseUint(low, 16, 64)
	end, errHigh := strconv.ParseUint(high, 16, 64)
	return start, end, errLow == nil && errHigh == nil
}

func parseMapping(line string) (m Mapping, ok bool) {
	permissions, line := field(line)
	offset, line := field(line)
	device, line := field(line)
	inode, line := field(line)
	major, minor, hasDevice := parsePair(device, ":")
	m.Device = unix.Mkdev(uint32(major), uint32(minor))
	var errOffset, errInode error
	m.Offset, errOffset = strconv.ParseUint(offset, 16, 64)
	m.Inode, errInode = strconv.ParseUint(inode, 10, 64)
	m.Exec = strings.ContainsAny(permissions, "xX")
	m.Path, m.Deleted = strings.CutSuffix(strings.TrimSpace(line), DeletedSuffix)
	m.Path = strings.ReplaceAll(m.Path, `\012`, "\n") // the one character that the kernel escapes
	return m, errOffset == nil && errInode == nil && len(permissions) == 4 && hasDevice
}

// field cuts the first word off a line.
func field(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if i := strings.IndexAny(line, " \t"); i >= 0 {
		return line[:i], line[i:]
	}
	return line, ""
}
