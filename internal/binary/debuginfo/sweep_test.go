package debuginfo

import (
	"testing"

	"github.com/loopscope/loopscope/inline"
)

func TestRowsThatGoBackwardsStillCoverEachByteOnce(t *testing.T) {
	code := inline.Range{Start: 100, End: 140}
	var u Unit
	u.rows = []Row{{Addr: 100, Line: 1}, {Addr: 110, Line: 1}, {Addr: 50, Line: 2}, {Addr: 120, Line: 3}, {Addr: 140}}
	u.sequences = []sequence{{code, 0, int32(len(u.rows))}}
	var tree inline.Tree
	if err := new(Reader).Chains(&u, []inline.Range{code}, &tree); err != nil {
		t.Fatal(err)
	}
	var covered uint64
	for _, stmt := range tree.Stmts() {
		covered += stmt.Len()
	}
	if last, _ := tree.Find(139); covered != code.Len() || last.Line != 3 {
		t.Errorf("got %+v", tree.Stmts())
	}
}
