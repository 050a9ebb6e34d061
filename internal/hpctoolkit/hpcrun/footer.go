package hpcrun

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	headerMagic   = "HPCRUN-profile____"
	formatVersion = "04.00"
	bigEndianMark = "b"
	prefix        = headerMagic + formatVersion + bigEndianMark

	footerMagic  = "HPCRUNsm"
	footerSize   = 112
	sectionAlign = 1024
)

// A section is a part of the file. The footer lists them in this order.
type section int

const (
	headerSection section = iota
	loadMapSection
	treeSection
	metricSection
	dictionarySection
	valueSection
	sectionCount
)

func (s section) String() string {
	return [...]string{"header", "load map", "calling context tree", "metric table", "identifier dictionary", "metric values"}[s]
}

// ErrIncomplete marks a file whose writer did not finish. Nothing in it can
// be found, since the footer, which is written last, holds every position.
var ErrIncomplete = errors.New("incomplete profile: it has no footer, so the run was cut short or is still going")

// IsProfile reports whether a file that starts with these bytes is an .hpcrun file.
func IsProfile(start []byte) bool { return bytes.HasPrefix(start, []byte(headerMagic)) }

// IsMeasurement is IsProfile for any of hpcrun's binary files, traces included.
func IsMeasurement(start []byte) bool { return bytes.HasPrefix(start, []byte("HPCRUN-")) }

type span struct{ start, end uint64 }

type footer [sectionCount]span

// parseFooter takes a file's first and last bytes, and its size.
func parseFooter(head, tail []byte, size uint64) (footer, error) {
	var f footer
	if err := checkPrefix(head); err != nil {
		return f, err
	}
	if len(tail) < footerSize || !bytes.HasSuffix(tail, []byte(footerMagic)) {
		return f, ErrIncomplete
	}
	fields := tail[len(tail)-footerSize:]
	for s := range f {
		f[s] = span{binary.BigEndian.Uint64(fields[16*s:]), binary.BigEndian.Uint64(fields[16*s+8:])}
		if f[s].start > f[s].end || f[s].end > size-footerSize {
			return f, fmt.Errorf("damaged profile: the footer puts the %s outside the file", section(s))
		}
	}
	return f, nil
}

func checkPrefix(head []byte) error {
	head = head[:min(len(head), len(prefix))]
	switch {
	case string(head) == prefix:
		return nil
	case string(head) == prefix[:len(head)]:
		return ErrIncomplete
	case IsProfile(head):
		version := head[len(headerMagic):min(len(head), len(headerMagic)+len(formatVersion))]
		return fmt.Errorf("profile format %q is not supported, only big-endian %s", version, formatVersion)
	default:
		return errors.New("not an .hpcrun profile")
	}
}
