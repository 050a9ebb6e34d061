package banal_test

import (
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestAProcedureWithNoDeclarationStandsInItsOwnFile(t *testing.T) {
	w, source := newWorkshop(t), testenv.Fixture("placement", "loops.cpp")
	w.run("clang++-19 -O2 -gline-tables-only -c -o app " + source)
	found := named(analyzeAll(t, openStrictly(t, w.path("app"))), "over_vector")
	if len(found) != 1 || found[0].Strings.Get(found[0].File) != source {
		t.Errorf("got %+v, want one in %s", found, source)
	}
}
