package text

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"regexp"
	"testing"
)

func FuzzParseHex(f *testing.F) {
	for _, word := range []string{"", "0", "0x", "0X1f", "0x0x1", "-1", "1_0", "FFFFFFFFFFFFFFFF", "10000000000000000"} {
		f.Add(word)
	}
	number := regexp.MustCompile(`^(?:0[xX])?([0-9a-fA-F]+)$`)
	f.Fuzz(func(t *testing.T, word string) {
		var want *big.Int
		if m := number.FindStringSubmatch(word); m != nil {
			want, _ = new(big.Int).SetString(m[1], 16)
		}
		got, ok := ParseHex(word)
		if ok != (want != nil && want.IsUint64()) || ok && Hex(got) != "0x"+want.Text(16) {
			t.Fatalf("%q gave %#x, %t; want %x", word, got, ok, want)
		}
	})
}

func TestJSONEscapesWhatATerminalActsOn(t *testing.T) {
	const name = "a\u009b<é>\u202e\x7f\U000e0001z"
	var out bytes.Buffer
	var back string
	if err := errors.Join(JSONEncoder(&out).Encode(name), json.Unmarshal(out.Bytes(), &back)); err != nil || back != name {
		t.Errorf("read back as %q: %v", back, err)
	}
	if want := `"a\u009b<é>\u202e\u007f\udb40\udc01z"` + "\n"; out.String() != want {
		t.Errorf("got %s, want %s", &out, want)
	}
}
