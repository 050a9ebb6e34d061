package attribute

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"path"
	"slices"
	"strings"
)

// orderSiblings sets each scope's siblingKey. Which siblings were sampled is
// chance, so the others are made too, and dropped afterwards.
func (d *describer) orderSiblings() {
	sampled := len(d.scopes)
	for _, stmt := range d.proc.Tree.Stmts() {
		d.line(stmt)
	}
	inner := innerScopes(d.scopes)
	for parent := int(procedureScope); parent < sampled; parent++ {
		numberSiblings(d.scopes, inner[parent])
		hashLoopBodies(d.scopes, inner[parent], inner)
	}
	d.scopes = d.scopes[:sampled]
}

// numberSiblings numbers the scopes of each kind and name in source order.
func numberSiblings(scopes []Scope, ids []ScopeID) {
	sort := func(a, b *Scope) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name)) }
	slices.SortFunc(ids, func(i, j ScopeID) int {
		a, b := &scopes[i], &scopes[j]
		return cmp.Or(sort(a, b), strings.Compare(a.positionInParent().File, b.positionInParent().File), cmp.Compare(a.positionInParent().Line, b.positionInParent().Line),
			cmp.Compare(len(a.Number), len(b.Number)), strings.Compare(a.Number, b.Number), strings.Compare(a.link, b.link))
	})
	for len(ids) > 0 {
		count := 1
		for count < len(ids) && sort(&scopes[ids[0]], &scopes[ids[count]]) == 0 {
			count++
		}
		for i, id := range ids[:count] {
			scopes[id].sibling = siblingKey{index: int32(i), of: int32(count)}
		}
		ids = ids[count:]
	}
}

// hashLoopBodies sets the shape of each loop among ids, unless another of them has the same.
func hashLoopBodies(scopes []Scope, ids []ScopeID, inner [][]ScopeID) {
	first := map[uint64]ScopeID{}
	for _, id := range ids {
		if scopes[id].Kind != KindLoop {
			continue
		}
		for _, child := range inner[id] {
			if scopes[child].Kind == KindLoop {
				scopes[id].sibling.loops++
			}
		}
		shape := shapeOf(scopes, id, inner[id])
		if twin, known := first[shape]; known {
			scopes[twin].sibling.shape = 0
		} else {
			first[shape], scopes[id].sibling.shape = id, shape
		}
	}
}

// shapeOf hashes what a loop holds. Lines above it are left out: they were moved in, and an edit changes their distance.
func shapeOf(scopes []Scope, loop ScopeID, inner []ScopeID) uint64 {
	at, shape := scopes[loop].Position, uint64(1)
	for _, id := range inner {
		if s := &scopes[id]; s.positionInParent().File == at.File && s.positionInParent().Line >= at.Line {
			hash := fnv.New64a()
			hash.Write(fmt.Appendf(nil, "%s %d %s %d", path.Base(at.File), s.Kind, s.Name, s.positionInParent().Line-at.Line))
			shape += hash.Sum64()
		}
	}
	return shape
}
