package hpcrun

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

const tableMagic = "HPCLOGICAL"

// A LogicalFrame is a function that has no machine code of its own to look up.
type LogicalFrame struct {
	Function string
	Mangled  bool // Function is a C++ link name
	File     string
	Line     uint32 // where the function starts
}

// A Table holds the frames of one logical module, by record ID.
type Table map[uint32]LogicalFrame

// Find returns the function and the current line that a node's address stands for.
func (t Table) Find(addr uint64) (frame LogicalFrame, line uint32, ok bool) {
	frame, ok = t[uint32(addr>>32)]
	return frame, uint32(addr), ok
}

// ReadTable reads a logical table. Of one that was cut short, it returns the
// whole records along with the error.
func ReadTable(path string) (Table, error) {
	return readFile(path, func(file *os.File, _ uint64) (Table, error) {
		data, err := io.ReadAll(file)
		if err != nil {
			return nil, err
		}
		return parseTable(data)
	})
}

func parseTable(data []byte) (Table, error) {
	if !bytes.HasPrefix(data, []byte(tableMagic)) {
		return nil, errors.New("not a table of logical frames")
	}
	c := cursor.New("table of logical frames", data, binary.BigEndian)
	c.Skip(uint64(len(tableMagic)))
	table := Table{}
	for c.Len() > 0 {
		id := c.U32()
		frame := LogicalFrame{Function: readString(&c), Mangled: c.U8() != 0, File: readString(&c), Line: c.U32()}
		if c.Err() == nil {
			table[id] = frame
		}
	}
	return table, c.Err()
}
