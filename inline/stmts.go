package inline

import (
	"cmp"
	"slices"
	"sort"
)

// Stmts returns the statements of all nodes by address. They are disjoint, and
// adjacent ones differ in file, line or node. The caller must not change them.
func (t *Tree) Stmts() []Stmt { return t.stmts }

// Find returns the statement that holds addr.
func (t *Tree) Find(addr uint64) (Stmt, bool) {
	i := sort.Search(len(t.stmts), func(i int) bool { return t.stmts[i].End > addr })
	if i == len(t.stmts) || t.stmts[i].Start > addr {
		return Stmt{}, false
	}
	return t.stmts[i], true
}

// AddStmt adds those bytes of s that no statement holds yet. It takes constant
// time in address order; for many in another order, use AddStmts.
func (t *Tree) AddStmt(s Stmt) {
	if last := len(t.stmts) - 1; last >= 0 && s.Start < t.stmts[last].End {
		t.AddStmts([]Stmt{s})
		return
	}
	t.appendStmt(s)
}

// AddStmts adds statements in any order, and sorts the slice. Bytes that the
// tree has stay as they are; among the new statements, the one that starts
// first keeps the bytes that they share.
func (t *Tree) AddStmts(stmts []Stmt) {
	slices.SortStableFunc(stmts, func(a, b Stmt) int { return cmp.Compare(a.Start, b.Start) })
	old := t.stmts
	if len(old) > 0 {
		t.stmts = make([]Stmt, 0, len(old)+len(stmts))
	}
	for _, s := range stmts {
		for ; len(old) > 0 && old[0].Start < s.End; old = old[1:] {
			gap := s
			gap.End = old[0].Start
			t.appendStmt(gap)
			t.appendStmt(old[0])
		}
		t.appendStmt(s)
	}
	for _, s := range old {
		t.appendStmt(s)
	}
}

// appendStmt adds the part of s that lies past the last statement.
func (t *Tree) appendStmt(s Stmt) {
	if n := len(t.stmts); n > 0 && s.Start <= t.stmts[n-1].End {
		last := &t.stmts[n-1]
		if last.Line == s.Line && last.Node == s.Node && last.File == s.File {
			last.End = max(last.End, s.End)
			return
		}
		s.Start = last.End
	}
	if s.Start < s.End {
		t.stmts = append(t.stmts, s)
	}
}
