// Package stacks writes a cost tree for other tools: folded stacks for flame
// graphs, and pprof's format. Inlined calls and loops are frames in both.
package stacks

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/profile"
)

func frameName(r *attribute.Result, id attribute.ScopeID, full bool) string {
	if scope := &r.Scopes[id]; full && scope.Kind != attribute.KindLoop {
		return scope.FullName
	}
	return r.Title(id)
}

// A stack is a frame and the stack that it stands on. Stack 0 is empty.
type stack struct {
	parent int
	frame  string
}

// Folded writes a line for each stack that has a cost in the first event: its
// frames from the outermost, and its value. With a base, that value comes
// first, as differential flame graphs want it. Full keeps whole names.
func Folded(w io.Writer, r *attribute.Result, full bool) error {
	stacks, stackOf := distinctStacks(r, full)
	columns := [][]int64{foldedValues(r, &r.Events[0], stackOf, len(stacks))}
	if r.Base != nil {
		columns = slices.Insert(columns, 0, foldedValues(r, &r.Base.Events[0], stackOf, len(stacks)))
	}
	var line []byte
	var frames []string
	for id := 1; id < len(stacks); id++ {
		if !slices.ContainsFunc(columns, func(values []int64) bool { return values[id] != 0 }) {
			continue
		}
		line, frames = line[:0], frames[:0]
		for at := id; at != 0; at = stacks[at].parent {
			frames = append(frames, stacks[at].frame)
		}
		for _, frame := range slices.Backward(frames) {
			line = append(append(line, frame...), ';')
		}
		line = line[:len(line)-1]
		for _, values := range columns {
			line = strconv.AppendInt(append(line, ' '), values[id], 10)
		}
		if _, err := w.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}

// distinctStacks joins the nodes that differ only in lines, and gives each node's stack.
func distinctStacks(r *attribute.Result, full bool) (stacks []stack, stackOf []int) {
	stacks, stackOf = make([]stack, 1), make([]int, len(r.Nodes))
	names := make([]string, len(r.Scopes))
	known := map[stack]int{}
	for n := 1; n < len(r.Nodes); n++ {
		node := r.Nodes[n]
		if stackOf[n] = stackOf[node.Parent]; r.Scopes[node.Scope].Kind == attribute.KindLine {
			continue
		}
		if names[node.Scope] == "" {
			names[node.Scope] = strings.ReplaceAll(text.Printable(frameName(r, node.Scope, full)), ";", ":")
		}
		s := stack{stackOf[n], names[node.Scope]}
		if known[s] == 0 {
			known[s] = len(stacks)
			stacks = append(stacks, s)
		}
		stackOf[n] = known[s]
	}
	return stacks, stackOf
}

// foldedValues gives costs and not sample counts, which depend on the rate. Seconds become microseconds, to be whole numbers.
func foldedValues(r *attribute.Result, e *attribute.Event, stackOf []int, count int) []int64 {
	sums := make([]attribute.Amount, count)
	for n, amount := range r.Own(e) {
		sums[stackOf[n]].Add(amount)
	}
	values := make([]int64, count)
	for i, sum := range sums {
		if e.Unit == profile.Seconds {
			sum.Value *= 1e6
		}
		values[i] = int64(math.Round(sum.Value))
	}
	return values
}
