package placement

import "testing"

func TestCyclesOfOneStatementMerge(t *testing.T) {
	// while (c) { if (d) a; else b; }, with the path through a as a cycle of its own.
	const threaded = prologue + "> 1; (5.10) 6.9 > 2; 6.8* > 3 4; 7.7* 5.12* > 5 2; 9.7* 5.12* > 5 1; 11.1"
	for _, c := range []struct {
		name, code string
		by         origin
		want       string
	}{
		{"threaded", threaded, gcc, "0/5 first-statement"},
		{"clang's own record nests them", threaded, clang, "0/5 first-line, 0/5 same-statement"},
		{"two loops from one macro", prologue + "> 1; 5.3* > 2; 6.7* 5.3* > 3 2; 5.3* > 4 1; 11.1", gcc,
			"0/5 first-statement, 0/5 same-statement"},
		{"the outer cycle only moves registers", prologue + "> 1; 3.7 > 2; 6.8* > 3 4; 7.7* 5.12* > 5 2; 9.7 > 1; 11.1", gcc,
			"0/5 first-statement"},
		{"an array statement of rank two", "1.9 > 1; 6.24 > 2; + > 3 2; + > 4 1; 9.1", gfortran,
			"0/6 first-line, 0/6 same-statement"},
		{"an OpenMP loop with a cycle for each way past its vector loop",
			"1.9 { 4.9 > 1 7; 7.24 > 2 5; + > 3; { 7.24 } > 4 3; + > 5 6; + > 7 1; + > 7 2; } 1.9", gfortranRegion,
			"0/4 directive, 0/6 above-body"},
	} {
		if got := describe(newSketch(c.by, nil, c.code).placeWith(new(Placer))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
