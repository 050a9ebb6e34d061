// Package text reads text files as people save them, and keeps names from
// binaries and profiles inert where they are shown.
package text

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxLine is the longest line that Lines accepts.
const MaxLine = 64 << 20

// Decode drops a byte-order mark, and turns marked UTF-16 into UTF-8. Other bytes pass unchanged.
func Decode(r io.Reader) io.Reader {
	return transform.NewReader(r, textunicode.BOMOverride(transform.Nop))
}

// Lines scans the decoded lines of r, without their LF, CRLF or CR.
func Lines(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(Decode(r))
	scanner.Buffer(make([]byte, 64<<10), MaxLine)
	scanner.Split(SplitLines)
	return scanner
}

// SplitLines is the bufio.SplitFunc of Lines.
func SplitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 && data[end] == '\r' && end+1 < len(data) && data[end+1] != '\n' {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

// Printable writes as Go escapes whatever a terminal would act on: control and
// formatting characters, and bytes that are not UTF-8.
func Printable(s string) string {
	if isPlainASCII(s) {
		return s
	}
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			quoted := strconv.QuoteToASCII(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}

// isPlainASCII takes eight bytes at a time, since C++ names are most of what addr2line writes.
func isPlainASCII(s string) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	var marks uint64 // a byte's high bit is set if it, or one before it, is below ' ' or above '~'
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64([]byte(s[:8]))
		marks |= word | (word + ones) | (word - ones*' ')
	}
	for i := range len(s) {
		if s[i]-' ' > '~'-' ' {
			return false
		}
	}
	return marks&highs == 0
}

// Cell makes a name fit for a CSV cell: printable, and never a spreadsheet formula.
func Cell(s string) string {
	s = Printable(s)
	if start := strings.TrimLeft(s, " "); start != "" && strings.IndexByte("=+-@", start[0]) >= 0 {
		return "'" + s
	}
	return s
}

// Count gives "1 loop" or "2 loops", for nouns whose plural adds an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
