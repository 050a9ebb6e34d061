package hpcrun

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// maxFormulaLength bounds the depth of the parser. hpcrun's formulas have under 40 bytes.
const maxFormulaLength = 4096

// A Formula computes a metric from others of the same scope, as "#0-#1" or "min(100, 100*#4/#5)" do.
type Formula struct {
	op       byte // one of + - * / ^; < and > for min and max; # for a metric; 0 for a constant
	constant float64
	metric   int
	args     []*Formula
}

// ParseFormula reads a Metric's Formula.
func ParseFormula(text string) (*Formula, error) {
	p := formulaParser{rest: text}
	if len(text) <= maxFormulaLength {
		if f := p.binary(0); !p.failed && strings.TrimSpace(p.rest) == "" {
			return f, nil
		}
	}
	return nil, fmt.Errorf("cannot read the formula %.60q", text)
}

// Metrics returns the IDs of the metrics that the formula uses, in order.
func (f *Formula) Metrics() []int {
	if f.op == '#' {
		return []int{f.metric}
	}
	var ids []int
	for _, arg := range f.args {
		ids = append(ids, arg.Metrics()...)
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Format writes the formula in another notation. An operator is one of + - * / ^ min max.
func (f *Formula) Format(metric func(id int) string, apply func(operator string, args ...string) string) string {
	var args []string
	for _, arg := range f.args {
		args = append(args, arg.Format(metric, apply))
	}
	switch f.op {
	case 0:
		return strconv.FormatFloat(f.constant, 'f', -1, 64)
	case '#':
		return metric(f.metric)
	case '<':
		return apply("min", args...)
	case '>':
		return apply("max", args...)
	}
	return apply(string(f.op), args...)
}

// Eval computes the formula. After a division by zero the result is NaN.
func (f *Formula) Eval(value func(metric int) float64) float64 {
	switch f.op {
	case 0:
		return f.constant
	case '#':
		return value(f.metric)
	}
	x, y := f.args[0].Eval(value), f.args[1].Eval(value)
	switch f.op {
	case '+':
		return x + y
	case '-':
		return x - y
	case '*':
		return x * y
	case '^':
		return math.Pow(x, y)
	case '<':
		return min(x, y)
	case '>':
		return max(x, y)
	}
	if y == 0 {
		return math.NaN()
	}
	return x / y
}

// IsSum reports whether the formula is a weighted sum of metrics. Only then do its values add up over scopes.
func (f *Formula) IsSum() bool {
	isConstant := func(f *Formula) bool { return len(f.Metrics()) == 0 }
	switch f.op {
	case 0:
		return f.constant == 0
	case '#':
		return true
	case '+', '-':
		return f.args[0].IsSum() && f.args[1].IsSum()
	case '*':
		return f.args[0].IsSum() && isConstant(f.args[1]) || isConstant(f.args[0]) && f.args[1].IsSum()
	case '/':
		return f.args[0].IsSum() && isConstant(f.args[1]) && f.args[1].Eval(nil) != 0
	}
	return false
}

type formulaParser struct {
	rest   string
	failed bool
}

func (p *formulaParser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " \t"), token)
	return found
}

func (p *formulaParser) expect(token string) { p.failed = !p.accept(token) || p.failed }

// operatorLevels lists the operators from the one that binds least.
var operatorLevels = [...]string{"+-", "*/", "^"}

func (p *formulaParser) binary(level int) *Formula {
	if level == len(operatorLevels) {
		return p.operand()
	}
	left := p.binary(level + 1)
	for !p.failed {
		i := slices.IndexFunc([]byte(operatorLevels[level]), func(op byte) bool { return p.accept(string(op)) })
		if i < 0 {
			break
		}
		op, next := operatorLevels[level][i], level+1
		if op == '^' { // it groups from the right
			next = level
		}
		left = &Formula{op: op, args: []*Formula{left, p.binary(next)}}
	}
	return left
}

func (p *formulaParser) operand() *Formula {
	switch {
	case p.failed:
		return new(Formula)
	case p.accept("("):
		defer p.expect(")")
		return p.binary(0)
	case p.accept("-"):
		return &Formula{op: '-', args: []*Formula{{}, p.operand()}}
	case p.accept("min("):
		return p.extreme('<')
	case p.accept("max("):
		return p.extreme('>')
	case p.accept("#"):
		id, err := strconv.ParseUint(p.token("0123456789"), 10, 16)
		p.failed = err != nil
		return &Formula{op: '#', metric: int(id)}
	}
	constant, err := strconv.ParseFloat(p.token("0123456789.eE"), 64)
	p.failed = err != nil
	return &Formula{constant: constant}
}

func (p *formulaParser) extreme(op byte) *Formula {
	f := p.binary(0)
	for !p.failed && p.accept(",") {
		f = &Formula{op: op, args: []*Formula{f, p.binary(0)}}
	}
	p.expect(")")
	return f
}

func (p *formulaParser) token(characters string) string {
	rest := strings.TrimLeft(p.rest, characters)
	token := p.rest[:len(p.rest)-len(rest)]
	p.rest = rest
	return token
}
