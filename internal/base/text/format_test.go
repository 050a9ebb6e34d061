package text

import (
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
