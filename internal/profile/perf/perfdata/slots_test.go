package perfdata

import (
	"bytes"
	"testing"

	"github.com/loopscope/loopscope/internal/profile"
)

func rewritten(raw []byte) (b Buffer) {
	var frames profile.Frames
	(&Sample{Raw: raw}).ReadFrames(&frames)
	b.Frames(&frames[0])
	return b
}

// FuzzFrames holds that whatever is read can be written, and then reads back the same.
func FuzzFrames(f *testing.F) {
	caller := profile.Registers{PC: 0x1234, Slots: [2]profile.Memory{{Start: 0x7010, Bytes: []byte{1, 7: 0}}}}
	caller.Set(31, 0x7010)
	var seed Buffer
	seed.Frames(&profile.Registers{Caller: &caller, Slots: [2]profile.Memory{{Start: 0x7000, Bytes: []byte{2, 15: 0}}}})
	if got := rewritten(seed); !bytes.Equal(got, seed) {
		f.Fatalf("wrote %x, and read %x", seed, got)
	}
	f.Add([]byte(seed))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if once := rewritten(raw); !bytes.Equal(rewritten(once), once) {
			t.Errorf("%x reads back as %x", once, rewritten(once))
		}
	})
}
