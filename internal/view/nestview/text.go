package nestview

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
)

const (
	loopIndent = "│ "
	callIndent = "  "

	// listWidth is where a list of names is cut short, unless all is asked for.
	listWidth = 90
)

type textLayout struct {
	Options
	sources sourceCache
	started bool
}

func (l *textLayout) before(m *looplist.Module, first bool) []byte {
	if !first {
		return []byte("\n")
	}
	heading := text.Printable(m.Name)
	if m.HasFacts {
		heading += ": static counts, each of a loop's own instructions without its inner loops"
	}
	if l.started {
		heading = "\n" + heading
	}
	l.started = true
	return []byte(heading + "\n\n")
}

func (*textLayout) end(*looplist.Outcome) []byte { return nil }

// A textTree is one procedure being printed.
type textTree struct {
	*textLayout
	module *looplist.Module
	nest   *nest.Nest
	shown  []bool // by node: it is a loop to print, or leads to one
	out    []byte

	diagnoses map[*nest.Loop]*findings.Diagnosis
}

func (l *textLayout) procedure(m *looplist.Module, n *nest.Nest) ([]byte, error) {
	t := textTree{textLayout: l, module: m, nest: n, shown: make([]bool, n.Proc.Tree.Len())}
	for _, loop := range n.Loops {
		for node := loop.Node; loop.Choice != nest.Omitted && !t.shown[node]; node = n.Proc.Tree.Parent(node) {
			t.shown[node] = true
		}
	}
	var err error
	if t.diagnoses, err = l.diagnose(n, false); err != nil {
		return nil, err
	}
	if t.Asm {
		if err := t.sources.load(t.Sources, m, n); err != nil {
			return nil, err
		}
	}
	t.line("", t.name(n.Proc.Name, n.Proc.LinkName), t.whereIfKnown(n.Proc.Position(n.Proc.File, n.Proc.Line)), text.Hex(n.Proc.Entry))
	if n.Proc.Partial {
		t.line(callIndent, "(some jumps could not be followed, so loops may be missing)")
	}
	t.children(callIndent, inline.Root)
	return t.out, nil
}

// line prints the fields that are not empty.
func (t *textTree) line(indent string, fields ...string) {
	t.out = append(t.out, indent...)
	separator := ""
	for _, field := range fields {
		if field != "" {
			t.out = append(append(t.out, separator...), text.Printable(field)...)
			separator = "  "
		}
	}
	t.out = append(t.out, '\n')
}

func (o Options) whereIfKnown(p inline.Position) string {
	if p.File == "" {
		return ""
	}
	return o.where(p)
}

func (t *textTree) shownUnder(node inline.NodeID) []inline.NodeID {
	return slices.DeleteFunc(slices.Clone(t.nest.Inner(node)), func(child inline.NodeID) bool { return !t.shown[child] })
}

func (t *textTree) children(indent string, node inline.NodeID) {
	for _, child := range t.shownUnder(node) {
		if step := t.nest.Step(child); step.Loop != nil {
			t.loop(indent, step.Loop)
		} else {
			t.call(indent, child)
		}
	}
}

// call prints an inlined call, and on the same line the library wrappers that only lead on from it.
func (t *textTree) call(indent string, node inline.NodeID) {
	line, folded := "inline "+t.callText(node), 0
	for next := t.shownUnder(node); !t.Full && len(next) == 1 && t.nest.Wrapper(next[0]); next = t.shownUnder(node) {
		node = next[0]
		folded++
	}
	if folded > 1 {
		line += " > " + strconv.Itoa(folded-1) + " more"
	}
	if last := t.nest.Step(node); folded > 0 {
		line += " > " + t.name(last.Function, last.LinkName)
	}
	t.line(indent, line)
	t.children(indent+callIndent, node)
}

func (t *textTree) callText(node inline.NodeID) string {
	step := t.nest.Step(node)
	return t.briefName(step.Function, step.LinkName) + " at " + t.where(step.Position)
}

func (t *textTree) loop(indent string, loop *nest.Loop) {
	t.line(indent, t.loopHeading(loop)...)
	indent += loopIndent
	if loop.Choice == nest.Chosen {
		t.details(indent, loop)
	}
	t.children(indent, loop.Node)
}

func (o Options) loopHeading(loop *nest.Loop) []string {
	var vector, versions, irreducible string
	if loop.Innermost {
		vector = loop.Vector()
	} else if loop.Facts != nil && loop.Facts.Vector.Set != isa.Scalar {
		// Its packed code mostly sets up or finishes the loops inside.
		vector = "outer loop with " + facts.Vector{Set: loop.Facts.Vector.Set, Bits: loop.Facts.Vector.Bits}.String() + " code"
	}
	if len(loop.Versions) > 1 {
		versions = fmt.Sprintf("version %d of %d", loop.Version, len(loop.Versions))
		if loop.Role != "" {
			versions += ": " + string(loop.Role)
		}
	}
	if loop.Irreducible {
		irreducible = "irreducible"
	}
	return []string{"loop " + loop.Number + " at " + o.where(loop.Position) + o.labelText(loop.Label), text.Hex(loop.Header), vector, versions, irreducible}
}

func (o Options) labelText(label *nest.Label) string {
	if label == nil {
		return ""
	}
	return " " + label.Format(o.briefName(label.Function, label.LinkName), o.where(label.Position))
}

func (t *textTree) details(indent string, loop *nest.Loop) {
	if counts, ok := loop.Counts(); ok {
		t.line(indent, counts.Summary)
		t.list(indent, "calls ", len(counts.Calls), func(i int) string { return t.callsText(counts.Calls[i]) })
	}
	if t.Explain {
		t.line(indent, "placed by "+loop.Rule+": "+banal.RuleMeaning(loop.Rule))
	}
	if t.Full {
		t.allInlined(indent, loop.Node)
	} else {
		calls := slices.DeleteFunc(t.nest.Inlined(loop.Node), func(call inline.NodeID) bool {
			return t.nest.Wrapper(call) || loop.Label != nil && loop.Label.Node == call
		})
		t.list(indent, "inline ", len(calls), func(i int) string { return t.callText(calls[i]) })
	}
	if d := t.diagnoses[loop]; d != nil && (loop.Innermost || len(d.Findings)+len(d.Remarks) > 0) {
		for _, line := range t.DiagnosisLines(d, nil) {
			t.line(indent, line)
		}
	}
	if t.Asm {
		t.listing(indent, loop)
	}
}

func (t *textTree) allInlined(indent string, node inline.NodeID) {
	for _, call := range t.nest.Inlined(node) {
		t.line(indent, "inline "+t.callText(call))
		t.allInlined(indent+callIndent, call)
	}
}

// list prints n items on one line, or as many as fit.
func (t *textTree) list(indent, title string, n int, item func(int) string) {
	var items []string
	for i, width := 0, 0; i < n; i++ {
		next := item(i)
		if width += len(next); i > 0 && width > listWidth && !t.Full {
			items = append(items, "and "+strconv.Itoa(n-i)+" more")
			break
		}
		items = append(items, next)
	}
	if n > 0 {
		t.line(indent, title+strings.Join(items, ", "))
	}
}

func (o Options) callsText(call facts.Call) string {
	name := o.name(call.Name, call.LinkName)
	if name == "" {
		name = "(indirect)"
	}
	if call.Count > 1 {
		name += " x" + strconv.Itoa(call.Count)
	}
	return name
}
