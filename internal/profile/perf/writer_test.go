package perf

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
	"testing"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
)

// pack writes numbers by their size, and strings padded to 8 bytes with at least one NUL.
func pack(fields ...any) (out []byte) {
	for _, field := range fields {
		switch f := field.(type) {
		case string:
			out = append(append(out, f...), make([]byte, 8-len(f)%8)...)
		case int:
			out = binary.LittleEndian.AppendUint64(out, uint64(f))
		default:
			out, _ = binary.Append(out, binary.LittleEndian, f)
		}
	}
	return out
}

func packRecord(kind uint32, misc uint16, fields ...any) []byte {
	body := pack(fields...)
	return pack(kind, misc, uint16(perfdata.RecordHeaderSize+len(body)), body)
}

// A writer makes a recording in pipe mode, whose records all have a thread and a time.
type writer struct{ data []byte }

const basicFields = perfdata.HasIP | perfdata.HasTID | perfdata.HasTime | perfdata.HasPeriod

func packAttr(a perfdata.Attr) []byte {
	const size = 128
	data := pack(a.Kind, uint32(size), a.Config, a.Period, a.SampleType, a.ReadFormat, a.Flags|perfdata.FlagSampleIDAll,
		0, 0, 0, a.BranchType, a.UserRegs, 0, 0, uint32(0), uint16(a.MaxStack))
	return append(data, make([]byte, size-len(data))...)
}

func newWriter(a perfdata.Attr, ids ...uint64) *writer {
	a.SampleType |= basicFields
	w := &writer{pack([]byte(perfdata.Magic), perfdata.PipeHeaderSize)}
	return w.add(perfdata.RecordAttr, 0, packAttr(a), ids)
}

func (w *writer) add(kind uint32, misc uint16, fields ...any) *writer {
	w.data = append(w.data, packRecord(kind, misc, fields...)...)
	return w
}

func (w *writer) feature(number int, value string) *writer {
	return w.add(perfdata.RecordFeature, 0, number, uint32(len(pack(value))), value)
}

func (w *writer) mmap(time int, pid int32, start, size, offset uint64, path string) *writer {
	misc := perfdata.ModeUser
	if pid < 0 {
		misc = perfdata.ModeKernel
	}
	return w.add(perfdata.RecordMmap, uint16(misc), pid, pid, start, size, offset, path, pid, pid, time)
}

func (w *writer) comm(time int, pid int32, name string, misc uint16) *writer {
	return w.add(perfdata.RecordComm, misc, pid, pid, name, pid, pid, time)
}

func (w *writer) fork(time int, pid, tid, parent int32) *writer {
	return w.add(perfdata.RecordFork, 0, pid, parent, tid, parent, time, parent, parent, time)
}

// sample has a period of 1. Further fields follow that.
func (w *writer) sample(time int, pid int32, ip uint64, more ...any) *writer {
	misc := perfdata.ModeUser
	if ip >= 1<<63 {
		misc = perfdata.ModeKernel
	}
	return w.add(perfdata.RecordSample, uint16(misc), slices.Concat([]any{ip, pid, pid, time, 1}, more)...)
}

func chain(entries ...uint64) []byte { return pack(len(entries), entries) }

func readBytes(t testing.TB, data []byte, o profile.Options) (*profile.Profile, error) {
	return NewReader(o).read(t.Context(), "test.data", "", filestat.Info{}, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

func (w *writer) read(t testing.TB, o profile.Options) *profile.Profile {
	t.Helper()
	p, err := readBytes(t, w.data, o)
	if err != nil {
		t.Fatal(err)
	}
	profiletest.Check(t, p)
	return p
}
