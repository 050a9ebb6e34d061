//go:build linux && (amd64 || arm64)

package record

import (
	"cmp"
	"errors"
	"os"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A writer compresses and writes batches of records beside the sampling, so that a slow disk loses no samples.
// Until it is closed the file only grows, and can be read at any time: a job that is killed leaves all but its last batch.
type writer struct {
	file       *os.File
	size       int64
	header     perfdata.Buffer
	compressor *perfdata.Compressor
	full, free chan perfdata.Buffer
	done       chan struct{}
	failed     bool
}

func newWriter(file *os.File, header perfdata.Buffer) (*writer, error) {
	const queued = 16
	w := &writer{file: file, header: header, full: make(chan perfdata.Buffer, queued), free: make(chan perfdata.Buffer, queued), done: make(chan struct{})}
	var err error
	w.compressor, err = perfdata.NewCompressor()
	return w, errors.Join(err, w.write(header))
}

// start begins to take batches. fail is told of the first error, after which they are dropped.
func (w *writer) start(fail func(error)) {
	go func() {
		defer close(w.done)
		var packed perfdata.Buffer
		for batch := range w.full {
			if w.failed {
				continue
			}
			packed = packed[:0]
			err := w.compressor.Append(&packed, batch)
			if err == nil {
				err = w.write(packed)
			}
			if err != nil {
				w.failed = true
				fail(err)
			}
			select {
			case w.free <- batch[:0]:
			default:
			}
		}
	}()
}

func (w *writer) write(data []byte) error {
	if _, err := w.file.Write(data); err != nil {
		_ = w.file.Truncate(w.size) // a reader stops at half a record anyway
		return fileerr.Plain(err)
	}
	w.size += int64(len(data))
	return nil
}

// exchange takes a batch, and returns an empty buffer.
func (w *writer) exchange(batch perfdata.Buffer) perfdata.Buffer {
	w.full <- batch
	select {
	case empty := <-w.free:
		return empty
	default:
		return nil
	}
}

// close writes what is queued, and the features that are known only at the end.
func (w *writer) close(end perfdata.Buffer) error {
	close(w.full)
	<-w.done
	if w.failed {
		_ = w.file.Close() // the cause was told
		return nil
	}
	if w.size == int64(len(w.header)) { // a file with no data would pass for one that was cut short
		return errors.Join(w.write(end), fileerr.Plain(w.file.Close()))
	}
	start, tail := perfdata.Seal(w.header, end, uint64(w.size))
	err := w.write(tail)
	if err == nil {
		_, err = w.file.WriteAt(start, 0)
	}
	return fileerr.Plain(cmp.Or(err, w.file.Close()))
}
