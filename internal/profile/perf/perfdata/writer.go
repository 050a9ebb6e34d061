package perfdata

import (
	"bytes"
	"errors"
	"slices"

	"github.com/klauspost/compress/zstd"
)

// MaxBatch bounds the records that are compressed at once. perf sizes its buffer by it.
const MaxBatch = 512 << 10

// Start appends the beginning of a compressed recording.
func (b *Buffer) Start() {
	const version, zstandard, level = 0, 1, 1
	*b = append(*b, Magic...)
	b.U64(PipeHeaderSize)
	b.feature(FeatureCompressed, func() { b.U32(version, zstandard, level, 0, 2*MaxBatch) })
}

// A Compressor packs records as perf record -z does: into one zstd frame that never ends.
type Compressor struct {
	encoder *zstd.Encoder
	packed  bytes.Buffer
}

// NewCompressor returns a Compressor.
func NewCompressor() (c *Compressor, err error) {
	c = new(Compressor)
	c.encoder, err = zstd.NewWriter(&c.packed, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithEncoderCRC(false))
	return c, err
}

// Append appends a batch of whole records, and the end of a round. A file can be read up to the end of any batch.
func (c *Compressor) Append(out *Buffer, batch []byte) error {
	const mostPerRecord = 60 << 10
	c.packed.Reset()
	_, err := c.encoder.Write(batch)
	if err = errors.Join(err, c.encoder.Flush()); err != nil {
		return err
	}
	for piece := range slices.Chunk(c.packed.Bytes(), mostPerRecord) {
		out.Record(RecordCompressed, 0, func() { *out = append(*out, piece...) })
	}
	out.Record(RecordRoundEnd, 0, func() {})
	return nil
}
