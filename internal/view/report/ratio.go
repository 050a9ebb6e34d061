package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// A Ratio is a column that each row computes from its costs: one event over another, or a profile's own formula.
type Ratio struct {
	Name    string
	compute func(cost func(event int) float64) float64
}

// ParseRatios reads "A/B" for two of a result's events, and adds the result's formulas.
// With none given, it returns instructions per cycle if both were measured.
func ParseRatios(r *attribute.Result, specs []string) ([]Ratio, error) {
	var ratios []Ratio
	if ratio, ok := parseRatio(r, "instructions/cycles"); ok && len(specs) == 0 {
		ratio.Name = "IPC"
		ratios = append(ratios, ratio)
	}
	names := r.EventNames()
	for _, spec := range specs {
		ratio, ok := parseRatio(r, spec)
		if !ok {
			return nil, fmt.Errorf("--ratio %s: want A/B, two of the events %s", spec, strings.Join(names, ", "))
		}
		ratios = append(ratios, ratio)
	}
	for _, formula := range r.Formulas {
		if slices.ContainsFunc(formula.Operands(), func(name string) bool { return !slices.Contains(names, name) }) {
			return nil, fmt.Errorf("the base lacks an event that %s is computed from", formula.Name)
		}
		ratios = append(ratios, Ratio{formula.Name, func(cost func(int) float64) float64 {
			return formula.Eval(func(event string) float64 { return cost(slices.Index(names, event)) })
		}})
	}
	return ratios, nil
}

// parseRatio tries every slash, since the names of raw events have their own. Time counts in seconds.
func parseRatio(r *attribute.Result, spec string) (Ratio, bool) {
	names := r.EventNames()
	for i, c := range spec {
		if c == '/' {
			over, under := attribute.FindEvent(names, spec[:i]), attribute.FindEvent(names, spec[i+1:])
			if over >= 0 && under >= 0 {
				overUnit, _ := seconds(&r.Events[over], 1)
				underUnit, _ := seconds(&r.Events[under], 1)
				return Ratio{spec, func(cost func(int) float64) float64 { return overUnit / underUnit * cost(over) / cost(under) }}, true
			}
		}
	}
	return Ratio{}, false
}

// of gives the ratio of one measure of a row, unless it would divide by zero.
func (q Ratio) of(row table.Row, measure func(table.Cell) table.Measure) (float64, bool) {
	value := q.compute(func(event int) float64 { return measure(row.Cells[event]).Value })
	return value, !math.IsNaN(value) && !math.IsInf(value, 0)
}
