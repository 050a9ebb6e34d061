package nestview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/rates"
)

// diagnose gives findings to the main version of each chosen source loop. With all, the other versions get the rest of a diagnosis.
func (o Options) diagnose(n *nest.Nest, all bool) (map[*nest.Loop]*findings.Diagnosis, error) {
	if o.Diagnoser == nil || len(n.Loops) == 0 || n.Loops[0].Facts == nil {
		return nil, nil
	}
	flow, err := dataflow.Analyze(n)
	if err != nil {
		return nil, err
	}
	procedure := o.Diagnoser.Procedure(n, flow)
	diagnoses, done := map[*nest.Loop]*findings.Diagnosis{}, map[string]bool{}
	for _, loop := range n.Loops {
		if loop.Choice != nest.Chosen {
			continue
		}
		if !done[loop.Number] {
			d, err := procedure.Diagnose(loop, nil)
			if done[loop.Number] = true; err != nil {
				return nil, err
			} else if d != nil {
				diagnoses[d.Loop] = d
			}
		}
		if all && diagnoses[loop] == nil {
			if diagnoses[loop], err = procedure.Describe(loop); err != nil {
				return nil, err
			}
		}
	}
	return diagnoses, nil
}

// DiagnosisLines words a diagnosis: its findings, its bound, what was measured, which may be nil, its accesses and the compiler's remarks.
func (o Options) DiagnosisLines(d *findings.Diagnosis, measured *rates.Measured) (lines []string) {
	for _, f := range d.Findings {
		lines = append(lines, fmt.Sprintf("%s at %s: %s", f.ID, o.where(inline.Position{File: f.File, Line: f.Line}), f.Message), "  Try: "+f.Advice)
	}
	if len(d.Findings) == 0 {
		lines = append(lines, "no finding")
	}
	if d.Bound != nil {
		lines = append(lines, "bound: "+d.Bound.String())
	}
	for _, figure := range measured.Figures() {
		lines = append(lines, figure.Term+": "+figure.Text)
	}
	for _, kind := range []string{"load", "store"} {
		if words := AccessWords(d.Accesses, kind); words != "" {
			lines = append(lines, kind+"s: "+words)
		}
	}
	for _, remark := range d.Remarks {
		lines = append(lines, fmt.Sprintf("compiler at %s: %s: %s", o.where(inline.Position{File: remark.File, Line: remark.Line}), remark.Kind, remark.Text))
	}
	return lines
}

// AccessWords joins the accesses that walk alike: "a, b (unit, 8 bytes); c (invariant, 4 bytes)".
func AccessWords(accesses []findings.Access, kind string) string {
	var walks []string
	names, unnamed := map[string][]string{}, map[string]int{}
	for _, a := range accesses {
		if a.Kind != kind {
			continue
		}
		walk := a.Walk()
		if !slices.Contains(walks, walk) {
			walks = append(walks, walk)
		}
		if a.Name == "" {
			unnamed[walk]++
		} else if !slices.Contains(names[walk], a.Name) {
			names[walk] = append(names[walk], a.Name)
		}
	}
	for i, walk := range walks {
		if unnamed[walk] > 0 {
			names[walk] = append(names[walk], fmt.Sprintf("%d unnamed", unnamed[walk]))
		}
		walks[i] = strings.Join(names[walk], ", ") + " (" + walk + ")"
	}
	return strings.Join(walks, "; ")
}
