package text_test

import (
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/loopscope/loopscope/internal/base/text"
)

func TestLinesAsPeopleSaveThem(t *testing.T) {
	for _, file := range []string{"a\nb\n", "a\r\nb", "a\rb\r", "a\rb\n", "\ufeffa\r\nb\r\n", "\xff\xfea\x00\r\x00\n\x00b\x00"} {
		var got []string
		for lines := text.Lines(iotest.OneByteReader(strings.NewReader(file))); lines.Scan(); {
			got = append(got, lines.Text())
		}
		if !slices.Equal(got, []string{"a", "b"}) {
			t.Errorf("%q: got %q", file, got)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	for name, want := range map[string][2]string{
		"f<é>":          {"f<é>", "f<é>"},
		"\x1b[2J\n\xe9": {`\x1b[2J\n\xe9`, `\x1b[2J\n\xe9`},
		"a\u202eb":      {`a\u202eb`, `a\u202eb`},
		" =SUM(A1)":     {" =SUM(A1)", "' =SUM(A1)"},
	} {
		if got := [2]string{text.Printable(name), text.Cell(name)}; got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestNamesAreClippedByColumns(t *testing.T) {
	for name, want := range map[string]string{
		"abcdefg": "abcdefg", "abcdefgh": "ab…efgh", "計算する関数": "計…関数", "a計算する関数z": "a…数z",
		"e\u0301bcdefg": "e\u0301bcdefg", "abcde\u0301fgh": "ab…e\u0301fgh",
	} {
		if got := text.Clip(name, 7); got != want || text.Width(got) > 7 {
			t.Errorf("%s gives %s, of %d columns; want %s", name, got, text.Width(got), want)
		}
	}
}

func TestAnyByteAtAnyPlaceIsSeen(t *testing.T) {
	for at := range 19 {
		for c := range 256 {
			name := []byte("std::vector<int>::at")
			name[at] = byte(c)
			if kept, want := text.Printable(string(name)) == string(name), c >= ' ' && c <= '~'; kept != want {
				t.Errorf("%q is kept: %v", name, kept)
			}
		}
	}
}
