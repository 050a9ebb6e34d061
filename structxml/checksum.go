package structxml

import (
	"bytes"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
)

// The comment holds the CRC-32 of every byte before it, and only the root's end tag follows it.
const checksumLayout = "<!-- crc32 %08x -->\n"

func fileEnd(sum hash.Hash32) []byte { return fmt.Appendf(nil, checksumLayout+rootEnd, sum.Sum32()) }

// IsIntact reports whether a file of this size was written with Options.Checksum, and has not changed since.
func IsIntact(file io.ReaderAt, size int64) bool {
	sum := crc32.NewIEEE()
	end := make([]byte, len(fileEnd(sum)))
	body := size - int64(len(end))
	if _, err := io.ReadFull(io.NewSectionReader(file, body, int64(len(end))), end); err != nil {
		return false
	}
	_, err := io.CopyBuffer(sum, io.NewSectionReader(file, 0, body), make([]byte, chunkSize))
	return err == nil && bytes.Equal(end, fileEnd(sum))
}
