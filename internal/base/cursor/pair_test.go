package cursor

import (
	"encoding/binary"
	"testing"
)

func TestULEBPairReadsNumbersOfEverySize(t *testing.T) {
	for i := range 64 * 64 {
		first, second := uint64(0xd5a3_96c7_1e2b_f049)>>(i/64), uint64(0xb7e1_5162_8aed_2a6b)>>(i%64)
		data := binary.AppendUvarint(binary.AppendUvarint(nil, first), second)
		c := New("pair", append(data, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff), binary.LittleEndian)
		if a, b := c.ULEBPair(); a != first || b != second || c.Offset() != len(data) {
			t.Fatalf("% x: got %#x and %#x in %d bytes", data, a, b, c.Offset())
		}
	}
}
