package placement

import (
	"testing"

	"github.com/loopscope/loopscope/loops"
)

func TestSplitLoopsStandSideBySide(t *testing.T) {
	// while (c) { if (d) a; else b; }, with the path through a as a cycle of its own.
	const split = prologue + "> 1; (5.10) 6.9 > 2; 6.8* > 3 4; 7.7* 5.12* > 5 2; 9.7* 5.12* > 5 1; 11.1"
	// Two loops from one macro: when the inner one ends, the outer goes on.
	const macro = prologue + "> 1; 5.3* > 2; 6.7* 5.3* > 3 2; 5.3* > 4 1; 11.1"
	for _, c := range []struct {
		name, code string
		by         origin
		around     loops.LoopID
		rule       Rule
	}{
		{"split", split, gcc, loops.None, SplitLoop},
		{"macro", macro, gcc, 0, SameStatement},
		{"clang's nest", split, clang, 0, SameStatement},
	} {
		places := newSketch(c.by, nil, c.code).placeWith(new(Placer))
		if inner := places[1]; inner.Around != c.around || inner.Rule != c.rule || inner.Line != 5 || places[0].Around != loops.None {
			t.Errorf("%s: got %+v", c.name, places)
		}
	}
}
