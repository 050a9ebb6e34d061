package isa_test

import (
	"testing"

	"github.com/loopscope/loopscope/internal/isa"
	"github.com/loopscope/loopscope/internal/isa/x86"
)

func TestCallAt(t *testing.T) {
	// 100: mov $0xe8,%al  102: call  107: call *%rax  109: nop  10a: ret
	code := []byte("\xb0\xe8\xe8\x00\x10\x00\x00\xff\xd0\x90\xc3")
	for addr, want := range map[uint64]uint64{
		0xff: 0, 0x101: 0, 0x102: 0x102, 0x106: 0x102, 0x107: 0x107, 0x109: 0x107, 0x10a: 0, 0x200: 0,
	} {
		if pc, _, ok := isa.CallAt(x86.Decoder{}, code, 0x100, addr); pc != want || ok != (want != 0) {
			t.Errorf("the call for %#x is at %#x (%t), want %#x", addr, pc, ok, want)
		}
	}
}
