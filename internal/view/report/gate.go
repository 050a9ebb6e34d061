package report

import (
	"fmt"
	"math"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/gate"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// GateLines words a verdict, with a line for each fault.
func GateLines(r *attribute.Result, v *gate.Verdict) []string {
	p := &printer{r: r, o: Options{Full: true}}
	lines := []string{"Gate failed: " + v.String()}
	if len(v.Faults) == 0 {
		lines[0] = "Gate passed: " + v.String()
	}
	for _, fault := range v.Faults {
		lines = append(lines, "  "+p.culprit(fault)+": "+p.charge(fault))
	}
	if len(v.Excused) > 0 {
		lines = append(lines, fmt.Sprintf("Excused %s over the limit: the machine's speed can explain that much, as unchanged code took %s throughout.",
			text.Count(len(v.Excused), "change"), moreOrLess(v.Drift)))
	}
	const coarse = 25 // percentage points beyond the limit
	if len(v.Faults) == 0 && v.Slower != nil && v.Reach > *v.Slower+coarse {
		lines = append(lines, fmt.Sprintf("With so few samples, a loop with a tenth of the time fails only from about %+.0f%%: record longer, or with a higher -F.", v.Reach))
	} else if len(v.Faults) == 0 && v.Slower != nil && v.TotalReach > *v.Slower+coarse {
		lines = append(lines, fmt.Sprintf("The runs differ so much that the total fails only from about %+.0f%%: give more repeats.", v.TotalReach))
	}
	return lines
}

// culprit starts with the whole path and the line, which editors and CI systems make a link of.
func (p *printer) culprit(fault gate.Fault) string {
	scope := &p.r.Scopes[fault.Scope]
	words := scope.Name
	switch {
	case fault.Scope == attribute.NoScope:
		return "total"
	case scope.Kind == attribute.KindLoop:
		words = strings.TrimSpace("loop in " + p.r.Scopes[table.Function(p.r, fault.Scope)].Name + " " + scope.Label)
	case !fault.WithLoops:
		words += ", outside its loops"
	}
	if fault.WithLoops {
		words += ", with the loops inside"
	}
	return p.place(fault.Scope) + ": " + words
}

func (p *printer) charge(fault gate.Fault) string {
	event, m := &p.r.Events[0], fault.Measure
	words := fault.Condition
	if c := fault.Relative; c != nil {
		words += " than the unchanged code (" + c.String() + ", " + c.Interval() + ")"
	} else if fault.Condition == gate.Slower {
		words += " (" + strings.TrimSuffix(m.Change.String()+", "+m.Change.Interval(), ", ") + ")"
	}
	whole := max(event.Whole(), p.r.Base.Events[0].Whole())
	words += fmt.Sprintf(", %s %s, was %s", brief(event, m.Value, whole), unitHead(event), brief(event, m.Base.Value, whole))
	return strings.TrimSuffix(words+"; "+p.r.Matches[fault.Scope].Text(), "; ")
}

type jsonGate struct {
	FailIf  string      `json:"fail_if"`
	Passed  bool        `json:"passed"`
	Faults  []jsonFault `json:"faults"`
	Excused []jsonFault `json:"excused"`
	Drift   float64     `json:"drift_percent"`
}

type jsonFault struct {
	Condition string      `json:"condition"`
	WithLoops bool        `json:"with_loops,omitempty"`
	Relative  *jsonChange `json:"relative_change,omitempty"`
	jsonRow
}

func describeGate(r *attribute.Result, v *gate.Verdict) *jsonGate {
	if v == nil {
		return nil
	}
	return &jsonGate{v.String(), len(v.Faults) == 0, describeFaults(r, v.Faults), describeFaults(r, v.Excused), math.Round(100*v.Drift) / 100}
}

func describeFaults(r *attribute.Result, faults []gate.Fault) []jsonFault {
	out := []jsonFault{}
	for i, fault := range faults {
		row := jsonRow{ID: i, Kind: "total", Costs: []jsonCost{{Event: r.Events[0].Name, Own: describeMeasure(r, 0, fault.Measure)}}}
		if fault.Scope != attribute.NoScope {
			row.Kind = r.Scopes[fault.Scope].Kind.String()
			row.setScope(r, table.Row{Scope: fault.Scope})
			row.setMatch(r.Matches[fault.Scope])
		}
		out = append(out, jsonFault{fault.Condition, fault.WithLoops, describeChange(fault.Relative), row})
	}
	return out
}
