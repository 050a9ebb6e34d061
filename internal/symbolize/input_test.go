package symbolize

import (
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestInputKeepsLinesHoweverTheyArrive(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(rapid.StringMatching(`[a\n]{0,6}`)).Draw(t, "pieces")
		var readers []io.Reader
		for _, piece := range pieces {
			readers = append(readers, strings.NewReader(piece))
		}
		var got, want []string
		for line := range strings.Lines(strings.Join(pieces, "")) {
			want = append(want, strings.TrimSuffix(line, "\n"))
		}
		err := NewInput(t.Context(), nil, io.MultiReader(readers...)).Each(func(lines []string) error {
			got = append(got, lines...)
			return nil
		})
		if err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q (%v), want %q", got, err, want)
		}
	})
}

func TestInputRefusesAnEndlessLine(t *testing.T) {
	err := NewInput(t.Context(), nil, strings.NewReader(strings.Repeat("0", 2*maxBatch))).Each(func([]string) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "longer than") {
		t.Errorf("got %v", err)
	}
}
