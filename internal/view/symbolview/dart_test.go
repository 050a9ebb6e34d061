package symbolview

import (
	"bytes"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/symtab"
)

func TestDart(t *testing.T) {
	for listing, want := range map[string]string{
		"00001100 00000008 W b\n00001100 00000008 T a\n00001000 00000020 t _ZN2ns1fIiEEvv\n00001200 T no_size\n00002000 00000004 D data\n": "" +
			"\x03\x00\x00\x00" +
			"\x00\x10\x00\x00\x20\x00\x00\x00\x00\x00\x00\x00" +
			"\x00\x11\x00\x00\x08\x00\x00\x00\x10\x00\x00\x00" +
			"\x00\x11\x00\x00\x08\x00\x00\x00\x12\x00\x00\x00" +
			"void ns::f<int>\x00a\x00b\x00",
		"0000000100000000 T __mh_execute_header\n0000000100000f00 T __Z1fv\n0000000100000f40 S _data\n": "" +
			"\x01\x00\x00\x00" +
			"\x00\x0f\x00\x00\x40\x00\x00\x00\x00\x00\x00\x00" +
			"f\x00",
	} {
		l, err := symtab.ReadListing("listing", strings.NewReader(listing))
		if err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		if err := Dart(&got, FromListing(l), Options{}); err != nil || got.String() != want {
			t.Errorf("got %q (%v), want %q", &got, err, want)
		}
	}
}
