package database

import (
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
)

// A taxonomy is metrics/default.yaml, from which hpcviewer takes its columns. It
// is written by hand because its operands must be aliases, and a YAML library's
// start-up would be paid by every command. Go's quoting is valid in YAML.
type taxonomy struct {
	*Database
	strings.Builder
}

func (db *Database) writeTaxonomy(dir *os.Root) error {
	t := &taxonomy{Database: db}
	t.printf("version: 0\ninputs:\n")
	for m := range MetricID(len(db.Metrics)) {
		t.inputs(m)
	}
	t.printf("roots:")
	empty, formulas := t.Len(), db.Formulas
	for m := range len(db.Metrics) + 1 {
		for ; len(formulas) > 0 && formulas[0].After <= m; formulas = formulas[1:] {
			t.formula(&formulas[0])
		}
		if m < len(db.Metrics) {
			t.metric(MetricID(m))
		}
	}
	if t.Len() == empty {
		t.printf(" []")
	}
	if err := dir.Mkdir(MetricsDir, 0o777); err != nil {
		return err
	}
	return dir.WriteFile(path.Join(MetricsDir, "default.yaml"), []byte(t.String()+"\n"), 0o666)
}

func (t *taxonomy) printf(format string, args ...any) { fmt.Fprintf(&t.Builder, format, args...) }

func quoted(s string) string { return strconv.Quote(strings.ToValidUTF8(s, "\uFFFD")) }

func anchor(m MetricID, which summary, s scope) string {
	return fmt.Sprintf("metric%d-summary%d-%s", m, which, scopes[s].name)
}

func (t *taxonomy) inputs(m MetricID) {
	metric := &t.Metrics[m]
	for s := range scopeCount {
		if !metric.has(s) || s == pointScope && metric.Exclusive {
			continue
		}
		for _, which := range t.summariesOf(m) {
			t.printf("  - &%s\n    metric: %s\n    scope: %s\n    formula: %s\n    combine: %s\n",
				anchor(m, which, s), quoted(metric.Name), scopes[s].name, summaries[which].formula, summaries[which].combination)
		}
	}
}

func apply(operator string, args ...string) string {
	return fmt.Sprintf("{%q: [%s]}", operator, strings.Join(args, ", "))
}

func (t *taxonomy) root(m *Metric) {
	t.printf("\n  - name: %s\n    description: %s", quoted(m.Name), quoted(m.Description))
}

func (t *taxonomy) metric(m MetricID) {
	metric := &t.Metrics[m]
	if metric.Internal || t.Statistics == (Statistics{}) {
		return
	}
	if t.root(metric); metric.Hidden {
		t.printf("\n    visible by default: false")
	}
	t.printf("\n    variants:")
	of := func(which summary) func(scope) string {
		return func(s scope) string { return "*" + anchor(m, which, s) }
	}
	mean := func(s scope) string { return apply("/", of(sum)(s), of(count)(s)) }
	deviation := func(s scope) string {
		return apply("sqrt", apply("-", apply("/", of(sumOfSquares)(s), of(count)(s)), apply("^", mean(s), "2")))
	}
	if t.Statistics.Sum {
		t.variant(metric, "Sum", true, of(sum))
	}
	if t.Statistics.Normal {
		t.variant(metric, "Mean", false, mean)
		t.variant(metric, "StdDev", false, deviation)
		t.variant(metric, "CfVar", false, func(s scope) string { return apply("/", deviation(s), mean(s)) })
	}
	if t.Statistics.Extrema {
		t.variant(metric, "Min", false, of(minimum))
		t.variant(metric, "Max", false, of(maximum))
	}
}

func (t *taxonomy) formula(f *Formula) {
	if t.root(&f.Metric); f.Format != "" {
		t.printf("\n    format: %s", quoted(f.Format))
	}
	t.printf("\n    variants:")
	t.variant(&f.Metric, "", f.Percent, func(s scope) string {
		return f.Spell(func(m MetricID) string {
			if operand := &t.Metrics[m]; !operand.has(s) || s == pointScope && operand.Exclusive {
				return "0" // it is not among the inputs
			}
			return "*" + anchor(m, sum, s)
		}, apply)
	})
}

func (t *taxonomy) variant(m *Metric, name string, percent bool, formula func(scope) string) {
	t.printf("\n      %q:\n        render: [number", name)
	if percent {
		t.printf(", percent")
	}
	t.printf("]\n        formula:")
	if m.Inclusive {
		t.printf("\n          inclusive:\n            standard: %s", formula(executionScope))
	}
	if t.printf("\n          exclusive:"); m.Exclusive {
		t.printf("\n            custom: %s\n            standard: %s", formula(lexicalScope), formula(functionScope))
	} else {
		t.printf("\n            standard: %s", formula(pointScope))
	}
}
