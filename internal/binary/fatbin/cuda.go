package fatbin

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

const cudaMagic = 0xba55ed50

// Kinds of entry.
const (
	kindPTX   = 1
	kindCubin = 2
	kindIR    = 8
)

// Flags of an entry.
const (
	packedLegacy = 0x1000
	packedLZ4    = 0x2000
	packedOther  = 0x4000
	packedZstd   = 0x8000
)

const (
	cudaHeaderSize      = 16
	cudaEntryHeaderSize = 64
)

// parseCUDA reads the containers that the linker laid end to end, one for each source file.
func parseCUDA(data []byte) ([]Entry, error) {
	var entries []Entry
	for data = skipPadding(data); len(data) > 0; {
		c := cursor.New("fat binary", data, binary.LittleEndian)
		magic, _, headerSize, size := c.U32(), c.U16(), c.U16(), c.U64()
		if magic != cudaMagic || headerSize < cudaHeaderSize {
			return entries, errors.New("not a fat binary")
		}
		c.Seek(uint64(headerSize))
		for c.Limit(size); c.Len() > 0; {
			if entry := readCUDAEntry(&c); c.Err() == nil {
				entries = append(entries, entry)
			}
		}
		if c.Err() != nil {
			return entries, c.Err()
		}
		data = skipPadding(data[c.Offset():])
	}
	return entries, nil
}

func readCUDAEntry(c *cursor.Cursor) Entry {
	kind, _, headerSize, storedSize, packedSize := c.U16(), c.U16(), c.U32(), c.U64(), c.U32()
	c.Skip(8) // the place of the options, and the format's version
	generation := c.U32()
	c.Skip(8) // the place of the source file's name
	flags, _, size := c.U64(), c.U64(), c.U64()
	if headerSize < cudaEntryHeaderSize {
		c.Fail("an entry's header is too short")
	}
	c.Skip(uint64(headerSize - cudaEntryHeaderSize))
	stored := c.Bytes(storedSize)
	packed := stored[:min(uint64(packedSize), uint64(len(stored)))]

	entry := Entry{Target: fmt.Sprintf("sm_%d", generation)}
	switch {
	case kind == kindPTX:
		entry.Target, entry.Intermediate = fmt.Sprintf("compute_%d", generation), true
		entry.Skip = errors.New("it is PTX, not machine code")
	case kind == kindIR:
		entry.Target, entry.Intermediate = fmt.Sprintf("lto_%d", generation), true
		entry.Skip = errors.New("it is IR for link-time optimization, not machine code")
	case kind != kindCubin:
		entry.Skip = fmt.Errorf("it is of kind %d, not a cubin", kind)
	case flags&packedZstd != 0:
		entry.data = func() ([]byte, error) { return unpackZstd(packed, size) }
	case flags&packedLZ4 != 0:
		entry.data = func() ([]byte, error) { return unpackLZ4(packed, size) }
	case flags&(packedLegacy|packedOther) != 0:
		entry.Skip = errors.New("it is compressed by a method other than LZ4 and zstd")
	default:
		entry.data = func() ([]byte, error) { return stored, nil }
	}
	return entry
}
