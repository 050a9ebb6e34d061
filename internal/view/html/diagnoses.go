package html

import (
	"fmt"

	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/code/rates"
	"github.com/loopscope/loopscope/internal/view/nestview"
)

// diagnoses gives, for the loops in the page, what --view diagnosis says of them.
func (e *encoder) diagnoses() map[scopeID]*diagnosis {
	all := map[scopeID]*diagnosis{}
	for _, id := range e.scopes {
		scope := &e.r.Scopes[id]
		if scope.BaseOnly || scope.Diagnosis == nil && scope.Measured == nil {
			continue
		}
		d := &diagnosis{Rate: rateOf(scope.Measured)}
		for _, f := range scope.Measured.Figures() {
			d.Figures = append(d.Figures, e.figure(f.Term, f.Text))
		}
		if scope.Diagnosis != nil {
			e.addAnalysis(d, scope.Diagnosis)
		}
		all[e.scopeIDs[id]] = d
	}
	return all
}

func (e *encoder) figure(term, text string) figure {
	return figure{e.strings.id(term), e.strings.id(text)}
}

func (e *encoder) addAnalysis(d *diagnosis, from *findings.Diagnosis) {
	str := e.strings.id
	for _, f := range from.Findings {
		found := finding{ID: str(string(f.ID)), Brief: str(f.Brief), Message: str(f.Message), Advice: str(f.Advice), At: e.position(f.File, f.Line)}
		for _, address := range f.Instructions {
			found.Instructions = append(found.Instructions, fmt.Sprintf("%x", uint64(address)))
		}
		d.Findings = append(d.Findings, found)
	}
	d.IsClean = len(from.Findings) == 0 && from.Loop.Innermost
	if from.Bound != nil {
		d.Figures = append(d.Figures, e.figure("bound", from.Bound.String()))
	}
	for _, kind := range []string{"load", "store"} {
		if words := nestview.AccessWords(from.Accesses, kind); words != "" {
			d.Accesses = append(d.Accesses, e.figure(kind+"s", words))
		}
	}
	for _, r := range from.Remarks {
		d.Remarks = append(d.Remarks, remark{str(string(r.Kind)), str(r.Text), e.position(r.File, r.Line)})
	}
}

func rateOf(m *rates.Measured) *rate {
	if m == nil || m.FLOPs == nil || m.FLOPs.Value <= 0 {
		return nil
	}
	r := &rate{FLOPs: m.FLOPs.Value, Margin: m.FLOPs.Margin}
	if m.Bytes != nil {
		r.Bytes = m.Bytes.Value
	}
	return r
}

// roofline returns nil if no loop has a place in it.
func (e *encoder) roofline() *roofline {
	for _, d := range e.data.Diagnoses {
		if d.Rate == nil || d.Rate.Bytes == 0 {
			continue
		}
		roofs, source := processor.Roofs(e.processor, e.r.Processor)
		plot := &roofline{Source: source, Roofs: make([]roof, len(roofs))}
		for i, from := range roofs {
			plot.Roofs[i] = roof(from)
		}
		return plot
	}
	return nil
}
