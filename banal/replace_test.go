package banal_test

import (
	"testing"

	"github.com/loopscope/loopscope/banal"
)

func TestReplacementsMatchWholeElements(t *testing.T) {
	for _, c := range []struct{ old, path, want string }{
		{"/a/b", "/a/b/c", "/new/c"}, {"/a/b/", "/a/b", "/new"}, {"/a/b", "/a/bc", "/a/bc"}, {"/", "/a", "/new/a"},
		{"/a/*/c", "/a/b/c/d", "/new/d"}, {"/a/*", "/a/b/c", "/new/c"}, {"/a/*", "/a", "/a"}, {"/a/*/c", "/a/b/b/c", "/a/b/b/c"}, {"/a*", "/ab", "/ab"},
	} {
		if got := banal.ReplacePath([]banal.Replacement{{Old: c.old, New: "/new"}}, c.path); got != c.want {
			t.Errorf("%s in %s: got %s, want %s", c.old, c.path, got, c.want)
		}
	}
}
