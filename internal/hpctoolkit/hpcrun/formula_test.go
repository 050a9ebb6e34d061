package hpcrun

import (
	"math"
	"testing"
)

func tenTimesNext(metric int) float64 { return float64(10 * (metric + 1)) }

func TestFormulas(t *testing.T) {
	for _, c := range []struct {
		text  string
		want  float64
		isSum bool
	}{
		{"#0-#1", -10, true},
		{"#3-#1-#0", 10, true},
		{"2*#0 + -#1/4", 15, true},
		{"#0+1", 11, false},
		{"100*(#0/#3)", 25, false},
		{"(#1/#1) + (#0/#1)", 1.5, false},
		{"min(100, max(0, 100*#1/#0))", 100, false},
		{"2^3^2*#0", 5120, true},
		{"min(100, #0/(#1-#1))", math.NaN(), false},
	} {
		f, err := ParseFormula(c.text)
		if err != nil {
			t.Fatal(err)
		}
		if got := f.Eval(tenTimesNext); got != c.want && !(math.IsNaN(got) && math.IsNaN(c.want)) || f.IsSum() != c.isSum {
			t.Errorf("%s is %v, and a sum: %v", c.text, got, f.IsSum())
		}
	}
	for _, text := range []string{"", "#", "#0-", "(#0", "#0 #1", "sqrt(#0)", "min(#0,", "#99999"} {
		if _, err := ParseFormula(text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}

func FuzzFormula(f *testing.F) {
	f.Add("min(100, max(0, 100*#1/#0))^2-1.5")
	f.Fuzz(func(t *testing.T, text string) {
		formula, err := ParseFormula(text)
		if err != nil {
			return
		}
		if zero := formula.Eval(func(int) float64 { return 0 }); formula.IsSum() && zero != 0 && !math.IsNaN(zero) {
			t.Errorf("%q is a sum, but %v of nothing", text, zero)
		}
	})
}
