package nest

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestLoopsOfOneLineAreToldApart(t *testing.T) {
	for _, build := range []string{"gcc-O2", "gcc-O3", "clang", "aarch64"} {
		checked := 0
		measure(t, testenv.Fixture("versions", "lines-"+build+".so"), func(_ *banal.Binary, n *Nest) {
			stores := map[string]bool{} // by number
			for _, loop := range n.Loops {
				want, seen := stores[loop.Number]
				stores[loop.Number] = loop.Facts.Stores > loop.Facts.StackStores
				if seen && want != stores[loop.Number] && loop.Innermost && !strings.HasPrefix(n.Proc.Name, "unswitched") {
					t.Errorf("%s: in %s, loop %s has versions with and without stores", build, n.Proc.Name, loop.Number)
				}
			}
			if checked++; !strings.HasSuffix(n.Proc.Name, "_"+strconv.Itoa(len(stores))) {
				t.Errorf("%s: %s has %d source loops", build, n.Proc.Name, len(stores))
			}
		})
		if checked != 11 {
			t.Errorf("%s has %d procedures", build, checked)
		}
	}
}

// One cycle of the middle loop has the inner loop's epilogue, and no loop. It is no version of its own.
func TestAnOuterLoopIsNoVectorBody(t *testing.T) {
	var roles []Role
	measure(t, testenv.Fixture("versions", "product.so"), func(_ *banal.Binary, n *Nest) {
		for _, loop := range n.Loops {
			if loop.Position.Line == 3 && !loop.Innermost {
				roles = append(roles, loop.Role)
			}
		}
	})
	if !slices.Equal(roles, []Role{""}) {
		t.Errorf("the versions that count as outer loops are %q", roles)
	}
}
