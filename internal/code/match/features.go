package match

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// A feature is something that a source line has in a build, and keeps when it moves.
type feature struct {
	hash uint64
	kind featureKind
}

type featureKind uint8

const (
	hasText       featureKind = iota
	declares                  // a function
	liesIn                    // a function
	calls                     // a function, inlined or not
	startsLoop                // any
	hasOperation              // one kind of instruction
	hasOperations             // exactly these
	hasColumns                // exactly these
	featureKinds
)

// A sourceFile has the features of the lines of one file that have code.
type sourceFile map[int32][]feature

// describeLines returns the files by path. Each line's features are sorted and distinct.
func describeLines(ctx context.Context, jobs int, nests []*nest.Nest) (map[string]sourceFile, error) {
	files := map[string]sourceFile{}
	err := parallel.Ordered(ctx, jobs, len(nests),
		func(_, i int) (lineFeatures, error) { return describeProcedure(nests[i]), nil },
		func(_ int, found lineFeatures) error {
			for at, features := range found {
				if files[at.File] == nil {
					files[at.File] = sourceFile{}
				}
				files[at.File][at.Line] = distinct(append(files[at.File][at.Line], features...))
			}
			return nil
		})
	return files, err
}

func byHash(a, b feature) int {
	return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.kind, b.kind))
}

func distinct(features []feature) []feature {
	slices.SortFunc(features, byHash)
	return slices.Compact(features)
}

type lineFeatures map[inline.Position][]feature

func (l lineFeatures) add(at inline.Position, kind featureKind, hash uint64) {
	if f := (feature{hash, kind}); at.File != "" && at.Line > 0 && !slices.Contains(l[at], f) {
		l[at] = append(l[at], f)
	}
}

func describeProcedure(n *nest.Nest) lineFeatures {
	found, proc, tree := lineFeatures{}, n.Proc, &n.Proc.Tree
	function := make([]uint64, tree.Len()) // by node
	function[inline.Root] = hashOf(Function(proc.Name))
	if _, isRegion := names.Region(proc.LinkName); !isRegion {
		found.add(proc.Position(proc.File, proc.Line), declares, function[inline.Root])
	}
	for node := inline.Root + 1; int(node) < tree.Len(); node++ {
		function[node] = function[tree.Parent(node)]
		if call, ok := tree.Call(node); ok {
			site := proc.Position(call.File, call.Line)
			found.add(site, liesIn, function[node])
			function[node] = hashOf(Function(proc.Strings.Get(call.Name)))
			found.add(site, calls, function[node])
			found.add(proc.Position(call.DeclFile, call.DeclLine), declares, function[node])
		}
	}
	for _, s := range tree.Stmts() {
		found.add(proc.Position(s.File, s.Line), liesIn, function[s.Node])
	}
	for _, loop := range n.Loops {
		found.add(loop.Position, startsLoop, 0)
		found.addCode(loop)
	}
	return found
}

// addCode describes the instructions and the columns that each line has in a loop.
func (l lineFeatures) addCode(loop *nest.Loop) {
	n := loop.Nest
	operations, columns := map[inline.Position][]uint64{}, map[inline.Position][]uint16{}
	for _, inst := range n.Listing(loop.Ranges) {
		s, _ := n.Proc.Tree.Find(inst.Addr)
		at := n.Proc.Position(s.File, s.Line)
		columns[at] = append(columns[at], n.Columns([]inline.Range{{Start: inst.Addr, End: inst.Addr + uint64(inst.Len)}}, at.Line)...)
		if inst.Callee != "" {
			l.add(at, calls, hashOf(Function(inst.Callee)))
		} else if name := operationOf(inst.Text); name != "" {
			l.add(at, hasOperation, hashOf(name))
			operations[at] = append(operations[at], hashOf(name))
		}
	}
	for at, list := range operations {
		if slices.Sort(list); len(list) > 1 {
			l.add(at, hasOperations, hashAll(list))
		}
	}
	for at, list := range columns {
		slices.Sort(list)
		if list = slices.Compact(list); len(list) > 1 {
			l.add(at, hasColumns, hashAll(list))
		}
	}
}

func hashAll[T uint16 | uint64](list []T) (hash uint64) {
	for _, item := range list {
		hash = mix(hash, uint64(item))
	}
	return hash
}

// operationOf gives an instruction's mnemonic, or "" for the moves and the padding that depend on the code around.
func operationOf(text string) string {
	name, _, _ := strings.Cut(text, " ")
	if name = strings.TrimPrefix(name, "v"); strings.HasPrefix(name, "mov") || strings.Contains(text, "nop") {
		return ""
	}
	return name
}
