package profile

import (
	"fmt"
	"slices"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
)

// A Formula is a metric that is computed from events, in hpcrun's notation.
type Formula struct {
	Name, Text string
	Operands   []string // the name of the event that #N stands for, by N
}

// Parse fails too if the formula needs other events than those named.
func (f Formula) Parse(events []string) (*hpcrun.Formula, error) {
	expression, err := hpcrun.ParseFormula(f.Text)
	if err == nil && slices.ContainsFunc(expression.Metrics(), func(metric int) bool {
		return metric >= len(f.Operands) || !slices.Contains(events, f.Operands[metric])
	}) {
		err = fmt.Errorf("its formula %q uses a metric that was not measured", f.Text)
	}
	return expression, err
}
