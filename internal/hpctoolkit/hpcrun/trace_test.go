package hpcrun

import (
	"bufio"
	"bytes"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func traceOf(data string) (header TraceHeader, records []TraceRecord, err error) {
	header, err = parseTrace(bufio.NewReader(strings.NewReader(data)), func(r TraceRecord) { records = append(records, r) })
	return header, records, err
}

func TestTraceRecords(t *testing.T) {
	const head, record = "HPCRUN-trace______01.01b\x00\x00\x00\x00\x00\x00\x00", "\x00\x00\x00\x00\x00\x00\x01\x02\x00\x00\x00\x0d"
	two := []TraceRecord{{258, 13}, {258, 13}}
	for _, c := range []struct {
		data    string
		header  TraceHeader
		records []TraceRecord
		err     string
	}{
		{head + "\x00" + record + record, TraceHeader{}, two, ""},
		{head + "\x04", TraceHeader{Calls: true}, nil, ""},
		{head + "\x01" + record + "more" + record + "more", TraceHeader{DataCentric: true}, two, ""},
		{head + "\x00" + record + record + record[:5], TraceHeader{}, two, "cut short"},
		{"", TraceHeader{}, nil, "cut short"},
		{"HPCRUN-profile____04.00b", TraceHeader{}, nil, "not an HPCToolkit trace"},
		{"HPCRUN-trace______02.00b" + record, TraceHeader{}, nil, `version "02.00"`},
	} {
		header, records, err := traceOf(c.data)
		if header != c.header || !slices.Equal(records, c.records) || (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
			t.Errorf("%q gives %+v, %v, %v", c.data, header, records, err)
		}
	}
	if _, err := ReadTrace(TracePath("none.hpcrun"), nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing trace gives %v", err)
	}
}

func FuzzTrace(f *testing.F) {
	f.Add(TraceBytes([]TraceRecord{{1, 3}, {2, 5}}))
	f.Fuzz(func(t *testing.T, data []byte) {
		header, records, err := traceOf(string(data))
		if err == nil && !header.DataCentric && !bytes.Equal(TraceBytes(records)[traceHeaderSize:], data[traceHeaderSize:]) {
			t.Errorf("%q gives %v", data, records)
		}
	})
}
