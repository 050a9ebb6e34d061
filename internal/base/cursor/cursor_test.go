package cursor_test

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/go-delve/delve/pkg/dwarf/leb128"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestNumbersReadBack(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		n, tail := rapid.Uint64().Draw(t, "n"), make([]byte, rapid.IntRange(0, 9).Draw(t, "tail"))
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			var data bytes.Buffer
			leb128.EncodeUnsigned(&data, n)
			leb128.EncodeSigned(&data, int64(n))
			fixed := order.(binary.AppendByteOrder)
			encoded := fixed.AppendUint16(fixed.AppendUint32(fixed.AppendUint64(data.Bytes(), n), uint32(n)), uint16(n))
			c := cursor.New("data", append(encoded, tail...), order)
			if c.ULEB() != n || c.SLEB() != int64(n) || c.U64() != n || c.U32() != uint32(n) || c.U16() != uint16(n) || c.Err() != nil || c.Len() != len(tail) {
				t.Fatalf("%v: %x does not read back", order, encoded)
			}
		}
	})
}

func TestTheFirstErrorStays(t *testing.T) {
	c := cursor.New(".debug_line", []byte("a\x00bc"), binary.LittleEndian)
	if c.CString() != "a" || c.U32() != 0 {
		t.Fatal("a short read must give zero")
	}
	c.Seek(0)
	c.Fail("later")
	if want := ".debug_line at offset 0x2: truncated"; c.U8() != 0 || c.Err().Error() != want {
		t.Errorf("got %v, want %s", c.Err(), want)
	}
}

func FuzzCursor(f *testing.F) {
	f.Add([]byte("\x80\x80\x01abc\x00\xff\xff"), []byte{0, 1, 2, 3, 4, 5, 6})
	f.Fuzz(func(t *testing.T, data, reads []byte) {
		c := cursor.New("data", data, binary.BigEndian)
		for _, read := range reads {
			n := uint64(read / 7)
			[]func(){
				func() { c.ULEB() }, func() { c.SLEB() }, func() { c.CString() }, func() { c.Uint(int(n)) },
				func() { c.Bytes(n) }, func() { c.Seek(n) }, func() { c.Limit(n) },
			}[read%7]()
			if c.Len() < 0 || c.Err() != nil && c.Len() != 0 {
				t.Fatalf("%d bytes are left after %v", c.Len(), c.Err())
			}
		}
	})
}
