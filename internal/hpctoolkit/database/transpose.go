package database

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
)

// The sizes of cct.db's records.
const (
	contextBlockSize = 32
	contextValueSize = 12
	contextIndexSize = 10
)

const (
	defaultBuffer = 1 << 19 // values; with their sorted copy they take 14 MiB
	runBuffer     = 16 << 10
	runsFile      = "runs"
)

// A column is the threads' values of one cell in one scope.
type column uint32

func columnOf(id cellID, s int) column { return column(id)*column(scopeCount) + column(s) }

type entry struct {
	column  column
	profile uint32
	value   float64
}

// A transposer takes values by thread, and writes them by context into cct.db.
// It is an external sort: each buffer of values becomes a run, in a file beside
// the database, and the runs are merged. In a run, each column that has values
// is its number, their count, and the values as cct.db has them.
type transposer struct {
	*grid
	dir     *os.Root
	limit   int
	entries []entry
	counts  []uint32 // of the entries, by column; all zero between runs
	sorted  record
	file    *os.File // nil until the buffer has filled
	runs    []section
}

func newTransposer(g *grid, dir *os.Root, buffer int) *transposer {
	columns := len(g.cells) * int(scopeCount)
	// Sorting a run visits every column, so a run is no shorter than that.
	return &transposer{grid: g, dir: dir, limit: cmp.Or(buffer, max(defaultBuffer, columns)), counts: make([]uint32, columns)}
}

func (t *transposer) close() {
	if t.file != nil {
		_, _ = t.file.Close(), t.dir.Remove(runsFile) // nothing in it is needed any more
	}
}

func (t *transposer) add(profile uint32, rows []row) error {
	if len(t.entries) > 0 && len(t.entries)+len(rows)*int(scopeCount) > t.limit {
		if err := t.spill(); err != nil {
			return err
		}
	}
	if needed := len(t.entries) + len(rows)*int(scopeCount); needed > cap(t.entries) {
		t.entries = slices.Grow(t.entries, max(needed, min(4*needed, t.limit))-len(t.entries))
	}
	for i := range rows {
		for s, value := range rows[i].values {
			if c := columnOf(rows[i].cell, s); value != 0 {
				t.entries = append(t.entries, entry{c, profile, value})
				t.counts[c]++
			}
		}
	}
	return nil
}

// sort makes a run of the entries, by counting.
func (t *transposer) sort() record {
	const headWords, valueWords = 2, contextValueSize / 4
	size := len(t.entries) * contextValueSize
	t.sorted = slices.Grow(t.sorted[:0], size+4*headWords*min(len(t.entries), len(t.counts)))
	next := uint32(0) // in words of four bytes
	for c, count := range t.counts {
		if count > 0 {
			t.sorted[4*int(next) : 4*int(next)].u32(uint32(c)).u32(count)
			t.counts[c], next = next+headWords, next+headWords+count*valueWords
		}
	}
	for _, e := range t.entries {
		at := 4 * int(t.counts[e.column])
		t.sorted[at:at].u32(e.profile).f64(e.value)
		t.counts[e.column] += valueWords
	}
	clear(t.counts)
	t.entries = t.entries[:0]
	return t.sorted[:4*int(next)]
}

func (t *transposer) spill() (err error) {
	var start uint64
	if t.file != nil {
		start = t.runs[len(t.runs)-1].end
	} else if t.file, err = t.dir.Create(runsFile); err != nil {
		return err
	}
	run := t.sort()
	t.runs = append(t.runs, section{start, start + run.end()})
	_, err = t.file.Write(run)
	return err
}

// A runReader stands before the values of one column of a run.
type runReader struct {
	*bufio.Reader
	column column
	count  uint32 // 0 at the end of the run
}

func (r *runReader) advance() error {
	head, err := r.Peek(8)
	if r.count = 0; errors.Is(err, io.EOF) && len(head) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	r.column, r.count = column(binary.LittleEndian.Uint32(head)), binary.LittleEndian.Uint32(head[4:])
	_, err = r.Discard(len(head))
	return err
}

func (r *runReader) copyColumn(out *stream) error {
	for left := int(r.count) * contextValueSize; left > 0; {
		data, err := r.Peek(min(left, cmp.Or(r.Buffered(), r.Size())))
		if err != nil {
			return err
		}
		out.put(data)
		_, _ = r.Discard(len(data)) // it was just peeked
		left -= len(data)
	}
	return r.advance()
}

func (t *transposer) openRuns() ([]runReader, error) {
	var runs []runReader
	for _, run := range t.runs {
		runs = append(runs, runReader{Reader: bufio.NewReaderSize(io.NewSectionReader(t.file, int64(run.start), int64(run.end-run.start)), runBuffer)})
	}
	runs = append(runs, runReader{Reader: bufio.NewReaderSize(bytes.NewReader(t.sort()), runBuffer)})
	for i := range runs {
		if err := runs[i].advance(); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func (t *transposer) write(ctx context.Context) error {
	runs, err := t.openRuns()
	if err != nil {
		return err
	}
	first := headerSize(1) + 16
	blocks := section{headerSize(1), first + contextBlockSize*uint64(len(t.Contexts))}
	out, err := createStream(t.dir, ContextFile, blocks.end)
	if err != nil {
		return err
	}
	defer out.file.Close() //nolint:errcheck // finish reports its errors
	tables := append(make(record, 0, blocks.end), header("ctxt", blocks)...).u64(first).u32(uint32(len(t.Contexts))).u8(contextBlockSize).pad(8)
	var index record
	for c := range t.Contexts {
		start := out.offset
		if index, err = t.copyContext(out, runs, ContextID(c), index[:0]); err != nil || ctx.Err() != nil {
			return cmp.Or(err, context.Cause(ctx))
		}
		tables = tables.u64((out.offset - start) / contextValueSize).u64(start).u64(index.end() / contextIndexSize).u64(out.offset)
		out.put(index)
		out.align(4)
	}
	return out.finish(tables, "__ctx.db")
}

// copyContext writes a context's values, and appends their index to a record.
func (t *transposer) copyContext(out *stream, runs []runReader, c ContextID, index record) (record, error) {
	start := out.offset
	for id := t.first[c]; id < t.first[c+1]; id++ {
		for s := range scopeCount {
			before := out.offset
			for i := range runs {
				if runs[i].count == 0 || runs[i].column != columnOf(id, int(s)) {
					continue
				}
				if err := runs[i].copyColumn(out); err != nil {
					return nil, err
				}
			}
			if out.offset > before {
				index = index.u16(valueID(t.idsPerMetric, t.cells[id].metric, 0, s)).u64((before - start) / contextValueSize)
			}
		}
	}
	return index, nil
}
