package attribute

import (
	"slices"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Formula is a metric whose values do not add up, such as registers per
// launch. It is computed for each row from that row's costs.
type Formula struct {
	Name       string
	expression *hpcrun.Formula
	operands   []string
}

// Operands returns the names of the events that the formula needs.
func (f Formula) Operands() (names []string) {
	for _, metric := range f.expression.Metrics() {
		names = append(names, f.operands[metric])
	}
	return names
}

// Eval computes the formula from the costs of its operands. It is NaN if it would divide by zero.
func (f Formula) Eval(cost func(event string) float64) float64 {
	return f.expression.Eval(func(metric int) float64 { return cost(f.operands[metric]) })
}

// parseFormulas leaves out, with a warning, the formulas that cannot be computed.
func (b *builder) parseFormulas() (formulas []Formula) {
	events := b.p.EventNames()
	for _, f := range b.p.Formulas {
		expression, err := f.Parse(events)
		if err != nil {
			b.warnOfDamage("%s: left out %s: %v", b.p.Path, f.Name, err)
			continue
		}
		formulas = append(formulas, Formula{f.Name, expression, f.Operands})
	}
	return formulas
}

// addSum makes an event of a formula that is a weighted sum, as leaked bytes are those allocated less those freed.
func (b *builder) addSum(f Formula) {
	p := *b.p // the caller's profile stays as it is
	sum, weights := profile.Event{Name: f.Name}, make([]float64, len(p.Events))
	for e, event := range p.Events {
		weights[e] = f.Eval(func(operand string) float64 {
			if operand == event.Name {
				return 1
			}
			return 0
		})
		if weights[e] != 0 {
			sum.Unit = event.Unit
		}
	}
	var samples []profile.Sample
	index := map[profile.Sample]int{}
	for _, s := range p.Samples {
		if weights[s.Event] == 0 {
			continue
		}
		key := profile.Sample{Context: s.Context, Node: s.Node, Event: profile.EventID(len(p.Events))}
		if _, known := index[key]; !known {
			index[key], samples = len(samples), append(samples, key)
		}
		samples[index[key]].Value += weights[s.Event] * s.Value
	}
	samples = slices.DeleteFunc(samples, func(s profile.Sample) bool { return s.Value == 0 })
	p.Events, p.Samples = append(slices.Clip(p.Events), sum), slices.Concat(p.Samples, samples)
	b.p = &p
}

// applyFormulas makes events of the formulas that are sums, and returns the others.
func (b *builder) applyFormulas() (others []Formula) {
	if b.o.OnlyMeasured {
		return nil
	}
	for _, f := range b.parseFormulas() {
		if f.expression.IsSum() {
			b.addSum(f)
		} else {
			others = append(others, f)
		}
	}
	return others
}
