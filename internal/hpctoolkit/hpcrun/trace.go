package hpcrun

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// TraceExt ends the name of a trace, which is otherwise that of its profile.
const TraceExt = ".hpctrace"

const (
	traceMagic      = "HPCRUN-trace______"
	tracePrefix     = traceMagic + "01.01b"
	traceHeaderSize = len(tracePrefix) + 8
	traceRecordSize = 12

	dataCentricFlag = 1 << 0 // each record has a metric's ID too
	callTraceFlag   = 1 << 2
)

// A TraceRecord says where a thread was from one time until that of the next record.
type TraceRecord struct {
	Time   int64  // nanoseconds since 1970
	NodeID uint32 // the Node.ID in the profile, which may lack it
}

// A TraceHeader says how to read a trace's records.
type TraceHeader struct {
	// Calls says that a record stands for its whole procedure and not for one
	// instruction, as in the traces of GPU streams.
	Calls       bool
	DataCentric bool // hpcprof ignores such a trace
}

// TracePath returns where a profile's trace is, if it has one.
func TracePath(profile string) string { return strings.TrimSuffix(profile, ProfileExt) + TraceExt }

// ErrTraceCutShort follows the whole records of a trace that ends inside one.
var ErrTraceCutShort = errors.New("the trace is cut short")

// ReadTrace visits a trace's records in the file's order, and holds none of them.
// Errors name the file. For a profile without a trace the error is fs.ErrNotExist.
func ReadTrace(path string, visit func(TraceRecord)) (TraceHeader, error) {
	return readFile(path, func(file *os.File, size uint64) (TraceHeader, error) {
		return parseTrace(bufio.NewReaderSize(file, int(min(size, 64<<10))), visit)
	})
}

func parseTrace(r *bufio.Reader, visit func(TraceRecord)) (TraceHeader, error) {
	head := make([]byte, traceHeaderSize)
	n, err := io.ReadFull(r, head)
	switch known := min(n, len(traceMagic)); {
	case string(head[:known]) != traceMagic[:known]:
		return TraceHeader{}, errors.New("not an HPCToolkit trace")
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return TraceHeader{}, ErrTraceCutShort
	case err != nil:
		return TraceHeader{}, err
	case string(head[:len(tracePrefix)]) != tracePrefix:
		return TraceHeader{}, fmt.Errorf("the trace has version %q, and only 01.01 is known", head[len(traceMagic):len(tracePrefix)-1])
	}
	flags := binary.BigEndian.Uint64(head[len(tracePrefix):])
	header, size := TraceHeader{Calls: flags&callTraceFlag != 0, DataCentric: flags&dataCentricFlag != 0}, traceRecordSize
	if header.DataCentric {
		size += 4
	}
	for {
		record, err := r.Peek(size)
		switch {
		case err == nil:
			visit(TraceRecord{int64(binary.BigEndian.Uint64(record)), binary.BigEndian.Uint32(record[8:])})
			_, _ = r.Discard(size) // it was just peeked
		case !errors.Is(err, io.EOF):
			return header, err
		case len(record) > 0:
			return header, ErrTraceCutShort
		default:
			return header, nil
		}
	}
}

// TraceBytes returns the file of a CPU thread's trace.
func TraceBytes(records []TraceRecord) []byte {
	data := binary.BigEndian.AppendUint64([]byte(tracePrefix), 0)
	for _, record := range records {
		data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(data, uint64(record.Time)), record.NodeID)
	}
	return data
}
