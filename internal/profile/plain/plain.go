// Package plain reads the samples of any other profiler: on each line a
// hexadecimal address and, optionally, a decimal count.
//
// With a binary the addresses are link-time ones. With a copy of
// /proc/PID/maps they are run-time ones. None is taken for a return address.
package plain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/profile"
)

// maxCount keeps sums exact.
const maxCount = 1 << 53

// Is reports whether a file that begins with head is text with a line of an address and a count.
func Is(head []byte) bool {
	found := false
	for lines := text.Lines(bytes.NewReader(head)); lines.Scan(); {
		if bytes.ContainsFunc(lines.Bytes(), func(r rune) bool { return r < '\t' }) {
			return false
		}
		if words := split(lines.Text()); len(words) > 0 && !isHeading(words) && len(words) <= 2 {
			_, err := parseAddress(words[0])
			found = found || err == nil
		}
	}
	return found
}

// Read reads samples from r. Errors and the profile call it name.
func Read(ctx context.Context, name string, r io.Reader, o profile.Options) (*profile.Profile, error) {
	b := profile.NewStream(name, profile.Plain, o)
	locate, err := newLocator(b, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	sample := profile.Sample{
		Context: b.Context(profile.Nobody()),
		Event:   b.Event(profile.Event{Name: "samples", Unit: profile.Count, Counted: true}),
	}
	nodes := map[uint64]profile.NodeID{}
	var total int64
	prefixed, countFirst := false, false
	lines := text.Lines(r)
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		words := split(lines.Text())
		if len(words) == 0 {
			continue
		} else if len(nodes) == 0 && isHeading(words) {
			countFirst = len(words) == 2 && !namesAddresses(words[0]) && namesAddresses(words[1])
			continue
		} else if countFirst {
			slices.Reverse(words)
		}
		prefixed = prefixed || strings.ContainsAny(words[0], "xX")
		addr, count, err := parseLine(words)
		if total += count; err == nil && total > maxCount {
			err = errors.New("the counts add up to more than 2^53")
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		if nodes[addr] == profile.Root {
			nodes[addr] = b.Child(profile.Root, locate(addr))
		}
		if count > 0 {
			sample.Node, sample.Count, sample.Value = nodes[addr], count, float64(count)
			b.EmitSum(sample)
		}
	}
	if err := errors.Join(lines.Err(), ctx.Err()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if !prefixed && looksDecimal(nodes) {
		return nil, fmt.Errorf("%s: the addresses seem to be decimal: write them in hexadecimal, with 0x if they are already", name)
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%s: no samples: want a hexadecimal address and an optional count on each line", name)
	}
	return b.Finish()
}

// split cuts a line into words as a spreadsheet or a script may have written them. A comment has none.
func split(line string) []string {
	const separators = ",;:|"
	line, _, _ = strings.Cut(strings.TrimSpace(line), "# ") // without the blank it may be an error cell, such as #N/A
	if strings.HasPrefix(line, "#") {
		return nil
	}
	words := strings.FieldsFunc(line, func(r rune) bool {
		return unicode.IsSpace(r) || r == '"' || strings.ContainsRune(separators, r)
	})
	if len(words) > 0 && strings.IndexAny(line, separators) == 0 {
		return append([]string{""}, words...) // a count must not pass for the missing address
	}
	if len(words) == 1 && strings.ContainsAny(line, ",;") {
		return append(words, "") // nor an empty cell for a count of 1
	}
	return words
}

func namesAddresses(heading string) bool {
	heading = strings.ToLower(heading)
	return strings.HasPrefix(heading, "addr") || heading == "pc" || heading == "ip"
}

// isHeading tells a title or the names of the columns from a first sample, even a
// faulty one. A word and a number are a sample, and so is what is one slip from an address.
func isHeading(words []string) bool {
	if words[0] == "" {
		return len(words) > 1 && isHeading(words[1:])
	}
	if _, _, err := parseLine(words); err == nil {
		return false
	}
	if len(words) == 2 && words[1] != "" && strings.Trim(words[1], "0123456789.") == "" {
		return false
	}
	slips := 0
	for _, c := range words[0][strings.IndexAny(words[0][:min(2, len(words[0]))], "xX")+1:] {
		if !unicode.Is(unicode.ASCII_Hex_Digit, c) {
			slips++
		}
	}
	return !strings.ContainsAny(words[0], "0123456789") || !unicode.IsDigit(rune(words[0][0])) && slips > 1
}

// looksDecimal reports whether so many addresses lack the digits a to f that chance cannot explain it.
func looksDecimal(addrs map[uint64]profile.NodeID) bool {
	const many = 32 // the last digits alone make that one chance in three million
	uneven := 0
	for addr := range addrs {
		if strings.ContainsAny(strconv.FormatUint(addr, 16), "abcdef") {
			return false
		}
		if addr%16 != 0 {
			uneven++
		}
	}
	return uneven >= many
}

func parseLine(words []string) (addr uint64, count int64, err error) {
	if addr, err = parseAddress(words[0]); err != nil {
		return 0, 0, err
	}
	if len(words) == 1 {
		return addr, 1, nil
	}
	if len(words) > 2 {
		return 0, 0, fmt.Errorf("%d fields: want an address and an optional count, without separators in the number", len(words))
	}
	count, err = strconv.ParseInt(strings.TrimSuffix(words[1], ".0"), 10, 64)
	if err != nil || count < 0 || count > maxCount {
		return 0, 0, fmt.Errorf("the count %.40q is not a whole decimal number up to 2^53: the address comes first, then the count", words[1])
	}
	return addr, count, nil
}

func parseAddress(word string) (uint64, error) {
	addr, ok := text.ParseHex(word)
	if !ok {
		return 0, fmt.Errorf("%.40q is not a hexadecimal address", word)
	}
	return addr, nil
}
