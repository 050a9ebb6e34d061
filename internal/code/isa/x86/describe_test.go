package x86

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/loopscope/loopscope/internal/code/isa"
)

func TestRememberedShapesChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	starts := []string{"", "\x48", "\x66", "\x0f", "\x66\x45\x0f", "\xf3\x0f", "\xc4\xe3\x7d", "\xc5\xfd", "\x62\xf1\xfd\x48"}
	for range 20_000 {
		head := binary.LittleEndian.AppendUint16([]byte(starts[random.IntN(len(starts))]), uint16(random.Uint32()))
		var first, remembered, fresh isa.Instruction
		Decoder{}.Describe(&first, binary.LittleEndian.AppendUint64(head, random.Uint64()), 0x1000)
		code := binary.LittleEndian.AppendUint64(head, random.Uint64())
		Decoder{}.Describe(&remembered, code, 0x2000)
		clear(shapes[:])
		if (Decoder{}).Describe(&fresh, code, 0x2000); fresh != remembered {
			t.Fatalf("%x is remembered as %+v, but is %+v", code, remembered, fresh)
		}
	}
}
