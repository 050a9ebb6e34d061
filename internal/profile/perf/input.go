package perf

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// walk visits the records of one section of data. Stack dumps are mapped and not read, since little of each is looked at.
func (s *session) walk(ctx context.Context, data *io.SectionReader, visit func(perfdata.Record)) error {
	file, start := fileOf(data)
	if file != nil && slices.ContainsFunc(s.Attrs, func(a *perfdata.Attr) bool { return a.Has(perfdata.HasUserStack) }) {
		mapping, err := objfile.MapOpen(file)
		defer func() { _ = mapping.Close() }() // it was only read
		if end := start + data.Size(); err == nil && end <= int64(len(mapping.Data)) {
			return perfdata.Walk(&mappedSection{ctx: ctx, mapping: mapping, data: mapping.Data[start:end], bar: s.bar}, visit)
		}
	}
	return perfdata.Walk(perfdata.Buffered(&watchedReader{ctx, io.NewSectionReader(data, 0, data.Size()), s.bar}), visit)
}

// fileOf returns the file that a section is of, or nil, and where in it the section starts.
func fileOf(section *io.SectionReader) (*os.File, int64) {
	outer, start, _ := section.Outer()
	if outer, nested := outer.(*io.SectionReader); nested {
		file, before := fileOf(outer)
		return file, before + start
	}
	file, _ := outer.(*os.File)
	return file, start
}

// A mappedSection gives back the pages behind it, shows progress, and ends when its work is cancelled.
type mappedSection struct {
	ctx     context.Context
	mapping *objfile.Mapping
	data    []byte
	at      int
	bar     *progress.Bar
}

func (m *mappedSection) Peek(n int) ([]byte, error) {
	if rest := m.data[m.at:]; n > len(rest) {
		return rest, io.EOF
	}
	return m.data[m.at : m.at+n], nil
}

func (m *mappedSection) Discard(n int) (int, error) {
	const mostBehind = 4 << 20
	if n > len(m.data)-m.at {
		return 0, io.EOF
	}
	if m.at += n; m.at < mostBehind {
		return n, nil
	}
	m.mapping.Release(m.data[:m.at])
	m.bar.Add(int64(m.at))
	m.data, m.at = m.data[m.at:], 0
	return n, context.Cause(m.ctx)
}

// A watchedReader shows progress, and ends when its work is cancelled.
type watchedReader struct {
	ctx context.Context
	in  io.Reader
	bar *progress.Bar
}

func (w *watchedReader) Read(p []byte) (int, error) {
	if err := context.Cause(w.ctx); err != nil {
		return 0, err
	}
	n, err := w.in.Read(p)
	w.bar.Add(int64(n))
	return n, err
}
