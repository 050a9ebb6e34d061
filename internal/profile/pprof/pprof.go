// Package pprof reads pprof profiles, compressed or not, and the older formats
// that pprof converts, such as gperftools'.
//
// Their writers, and pprof's converters, have moved return addresses into the
// call already. Where a binary cannot be had, the profile's own names stand in.
package pprof

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	google "github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"github.com/loopscope/loopscope/internal/profile"
)

// maxSize bounds a profile once inflated. The library holds all of it in memory.
const maxSize = 1 << 30

const gzipMagic = "\x1f\x8b"

// Is reports whether a file that begins with head may be a pprof profile. The format has no signature.
func Is(head []byte) bool {
	if bytes.HasPrefix(head, []byte(gzipMagic)) || isLegacy(head) {
		return true
	}
	// A protocol buffer starts with a field's number and wire type, and is no text.
	const lastField, varint, sized = 15, 0, 2
	if len(head) == 0 || !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }) {
		return false
	}
	field, wire := head[0]>>3, head[0]&7
	return field >= 1 && field <= lastField && (wire == varint || wire == sized)
}

// Read reads a profile from r. Errors and the profile call it name.
func Read(name string, r io.Reader, o profile.Options) (*profile.Profile, error) {
	source, err := parse(r)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read it as a pprof profile: %w", name, err)
	}
	b := profile.NewStream(name, profile.Pprof, o)
	b.Profile().DropFrames, b.Profile().KeepFrames = source.DropFrames, source.KeepFrames
	columns, counts := readColumns(b, source)
	locations := newLocations(b, o.Binaries, evidenceOf(source, o.Written))
	for _, s := range source.Sample {
		sample := profile.Sample{Context: b.Context(contextOf(s))}
		for _, location := range slices.Backward(s.Location) {
			for _, frame := range locations.frames(location) {
				sample.Node = b.Child(sample.Node, frame)
			}
		}
		if counts >= 0 {
			sample.Count = s.Value[counts]
		}
		for _, c := range columns {
			if sample.Event, sample.Value = c.event, float64(s.Value[c.index])*c.scale; sample.Value != 0 {
				b.EmitSum(sample)
			}
		}
	}
	return b.Finish()
}

func parse(r io.Reader) (*google.Profile, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if head, _ := buffered.Peek(len(gzipMagic)); string(head) == gzipMagic {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	data, err := io.ReadAll(io.LimitReader(r, maxSize+1))
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("the file is cut short, and its names come last")
	case err != nil:
		return nil, err
	case len(data) > maxSize:
		return nil, errors.New("it is larger than 1 GiB")
	case !Is(data[:min(len(data), 4096)]) || bytes.HasPrefix(data, []byte(gzipMagic)):
		return nil, errors.New("it holds something else; other formats must be unpacked first")
	case isLegacy(data):
		return parseLegacy(data)
	}
	return google.ParseData(data)
}

// A column is one of the values of every sample.
type column struct {
	index int
	event profile.EventID
	scale float64
}

// readColumns makes an event of each sample type, pprof's default first.
// It also returns which value counts the samples of a CPU profile, or -1.
func readColumns(b *profile.Builder, source *google.Profile) (columns []column, counts int) {
	types := source.SampleType
	counts = -1
	if len(types) == 2 && types[0].Type == "samples" {
		counts = 0
	}
	first := slices.IndexFunc(types, func(t *google.ValueType) bool { return t.Type == source.DefaultSampleType })
	if first < 0 {
		first = max(len(types)-1, 0)
	}
	for n := range types {
		i := (first + n) % len(types)
		unit, scale := unitOf(types[i].Unit)
		event := profile.Event{Name: cmp.Or(types[i].Type, "value"), Unit: unit, Counted: counts >= 0}
		columns = append(columns, column{i, b.DistinctEvent(event), scale})
	}
	return columns, counts
}

// contextOf reads the labels that converters of perf's files write.
func contextOf(s *google.Sample) profile.Context {
	c := profile.Nobody()
	if pid := s.NumLabel["pid"]; len(pid) > 0 {
		c.PID = int32(pid[0])
	}
	if tid := s.NumLabel["tid"]; len(tid) > 0 {
		c.TID = int32(tid[0])
	}
	if comm := s.Label["comm"]; len(comm) > 0 {
		c.Comm = comm[0]
	}
	return c
}
