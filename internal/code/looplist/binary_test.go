package looplist

import (
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/fatbin"
)

func TestATargetNeedsNoFeatures(t *testing.T) {
	for option, want := range map[string]bool{"GFX90A": true, "gfx90a:xnack-": true, "gfx90a:xnack+": false, "gfx90": false} {
		if got := meansTarget(option, "gfx90a:xnack-"); got != want {
			t.Errorf("%s: got %v", option, got)
		}
	}
}

func TestANoteOnManyEntriesIsGivenOnce(t *testing.T) {
	var notes entryNotes
	for range 1000 {
		notes.add("no debug info", fatbin.Entry{Target: "sm_90"})
	}
	if names := notes.names("no debug info"); len(notes.causes) != 1 || !strings.HasSuffix(names, " and 992 more") {
		t.Errorf("%q for %q", notes.causes, names)
	}
}
