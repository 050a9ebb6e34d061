package placement

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// prologue is how optimizing gcc begins a procedure.
const prologue = "(1.9) 1.9 "

var cases = []struct {
	name   string
	by     origin
	frames []frameSketch
	code   string
	want   string
}{
	{"for (;;) has a marker but no code", gcc, nil,
		prologue + "> 1; (5.3) (6.5) 6.9 (7.5) 7.8 > 2 1; 9.1", "0/5 first-statement"},
	{"a statement before the loop shares its address", gcc, nil,
		prologue + "> 1; (4.3) (5.3) (6.5) 6.9 (7.5) 7.8 > 2 1; 9.1", "0/5 first-statement"},
	{"hoisted code does not move a marker", gcc, nil,
		prologue + "> 1; (6.5) 2.7 6.9 (5.25) 5.18* > 2 1; 9.1", "0/5 first-statement"},
	{"unroll-and-jam copies the outer loop's markers inwards", gcc, nil,
		prologue + "> 1; 5.10* > 2; (6.7) 6.9 (5.25) (5.18) (4.25) (4.18) (6.7) 6.9 > 3 2; (4.25) 4.18* > 4 1; 9.1",
		"0/4 first-statement, 0/5 step-back"},
	{"a keyword is left of everything, even below a stray line", clang, nil,
		"1.0 > 1; 3.12 6.9 7.9 5.21 5.3 > 2 1; 9.1", "0/5 keyword-column"},
	{"do-while beats an early return", clang, nil,
		"1.0 > 1; 5.12 5.9 > 2 3; 6.7 7.14 7.3 > 3 1; 9.1", "0/7 keyword-column"},
	{"a break is not the loop", clang, nil,
		"1.0 > 1; 7.5 5.17 6.15 6.9 > 2 1; 9.1", "0/5 first-line"},
	{"a spill has the function's line", clang, nil,
		"1.0 > 1; 5.17 6.5 1.0 + > 2 1; 9.1", "0/5 first-line"},
	{"do-while without columns", unknown, nil,
		"1 > 1; 5 6 7 > 2 1; 9", "0/7 bottom-test"},
	{"a test at the top and a jump back, below sunk code", unknown, nil,
		"1 > 1; 3 5 > 2 3; 6 7 + + 5 > 1; 9", "0/5 exit-test"},
	{"the test of an inlined condition", unknown, []frameSketch{{0, 5, 20}},
		"1 > 1; 6 7 + 1/21 > 2 1; 9", "0/5 first-line"},
	{"an inlined body holds most of the code", clang, []frameSketch{{0, 6, 20}},
		"1.0 > 1; 1/21.5 1/22.5 + + + + 5.21 5.3 > 2 1; 9.1", "0/5 keyword-column"},
	{"the caller's code sinks into an inlined loop", gcc, []frameSketch{{0, 6, 20}},
		prologue + "> 1; 4.9 + 1/22.9 + (21.25) 1/21.18* > 2 1; 9.1", "1/21 first-statement"},
	{"an entry marker puts the loop in the caller", gcc, []frameSketch{{0, 6, 20}},
		prologue + "> 1; 1/21.9 (5.10) (6.5) (20.6) (21.3) 1/21.9 + > 2 1; 9.1", "0/5 first-statement"},
	{"an entry marker before a loop that opens its function", gcc, []frameSketch{{0, 6, 20}},
		prologue + "> 1; (6.3) (20.6) 1/21.12* > 2 3; 1/22.5 + + + > 1; 9.1", "1/21 first-statement"},
	{"inlined recursion", gcc, []frameSketch{{0, 6, 1}},
		prologue + "> 1; 6.9 (1.9) 1/5.12* > 2 3; 1/7.5 + + + + 1/5.12* > 3 2; 7.5 5.12* > 4 1; 9.1",
		"0/5 closing-test, 1/5 first-statement"},
	{"one statement becomes two loops", gcc, nil,
		prologue + "> 1; 5.12* > 2 4; 6.8* 7.7 5.12* > 3 2; 9.7* 5.12* > 4 1; 11.1",
		"0/5 first-statement, 0/5 same-statement"},
	{"Go's spills are no statements", golang, nil,
		"1* > 1; 5* + > 2 3; 6* 2 9 + > 1; 9*", "0/5 first-statement"},
	{"clang's vector loop has only its body", clang, nil,
		"1.0 5.3 > 1 2; 6.17 6.10 + > 2 1; 9.1", "0/5 preheader"},
	{"the same, all in an inlined body", clang, []frameSketch{{0, 6, 20}},
		"1.0 5.3 > 1 2; 1/21.17 1/21.10 + > 2 1; 9.1", "0/5 preheader"},
	{"an if before a loop with a test of its own", clang, nil,
		"1.0 3.7 > 1 2; 5.17 6.11 6.9 > 2 1; 9.1", "0/6 bottom-test"},
	{"gfortran's vector loop and its remainder", gfortran, nil,
		"1.9 > 1; 6.24 + > 2 1; 6.24 5.8 > 3 4; 6.24 > 4; 9.1", "0/5 remainder"},
	{"gfortran's vector loop and its guard", gfortran, nil,
		"1.9 5.8 > 1 4; 6.24 + > 2 1; + > 3 4; + > 4; 9.1", "0/5 preheader"},
	{"a do that keeps its counter but not its test", gfortran, nil,
		"1.9 3.8 > 1 3; 5.8 > 2 3; 5.8 6.24 7.24 + > 3 2; 9.1", "0/5 first-line"},
	{"an invariant statement sinks into a vector loop", gfortran, nil,
		"1.9 > 1; 4.20 6.24 + > 2 1; + 5.8 6.24 9.1", "0/5 remainder"},
	{"a vector loop beside its scalar version", gfortran, nil,
		"1.9 > 1 2; 6.24 + > 3 1; 6.24 5.8 > 3 2; 9.1", "0/5 twin, 0/5 keyword-column"},
	{"the same, in clang's loop over chunks", clang, nil,
		"1.0 > 1; 5.3 > 2 3; 6.8 6.6 + > 3 2; 6.8 5.3 > 4 3; + > 5 1; 9.1", "0/5 keyword-column, 0/5 twin, 0/5 same-statement"},
	{"a guard far above the body", gfortran, nil,
		"1.9 5.8 > 1 4; 26.24 + > 2 1; + > 3 4; + > 4; 29.1", "0/26 first-line"},
	{"an array statement under an if", gfortran, nil,
		"1.9 5.8 > 1 5; 6.24 > 2 5; + + > 3 2; + > 4 5; + > 5; 9.1", "0/6 first-line"},
	{"an array statement of rank two after stray code", gfortran, nil,
		"1.9 > 1; 5.20 > 2; 6.24 + > 3 2; + > 4 1; 9.1", "0/6 array-statement, 0/6 same-statement"},
	{"OpenMP in C", gccRegion, nil,
		prologue + "(2.8) 1.9 > 1 2; (3.5) 3.15 3.10 + > 2 1; 1.9", "0/2 directive"},
	{"OpenMP in Fortran: a static schedule", gfortranRegion, nil,
		"1.9 4.9 > 1 4; + > 2 3; 6.24 + > 3 2; 1.9; 4.9 > 1", "0/4 directive"},
	{"an array statement in a region", gfortranRegion, nil,
		"1.9 4.9 > 1 2; + + > 2 1; 1.9", "0/4 first-line"},
	{"OpenMP in Fortran: a dynamic schedule", gfortranRegion, nil,
		"1.9 4.9 > 1 4; 6.24 > 2; + + > 3 2; @GOMP_loop_guided_next + > 4 1; 1.9", "0/4 directive, 0/4 directive"},
	{"statements from before a rotated for (;;)", gcc, nil,
		prologue + "> 1; (3.3) (4.3) (5.3) (6.5) 6.9 (7.5) 7.8 > 2 3; 8.9 + + + > 1; 9.1", "0/5 first-statement"},
	{"a statement with code is copied into a while", gcc, nil,
		prologue + "> 1; (3.3) 3.9 (5.9) 5.9 > 2 1; 9.1", "0/5 bottom-test"},
	{"a while whose test is gone", gcc, nil,
		prologue + "(4.3) (5.3) 1.9 > 1; (6.5) 6.9 (7.5) 7.8 > 2 1; 9.1", "0/5 indentation"},
	{"clang's for (;;)", clang, nil,
		"1.0 > 1; 6.15 + 8.11 7.20 > 2 1; 9.1", "0/5 above-body"},
	{"the brace of an OpenMP loop, on its own line", gccRegion, nil,
		prologue + "> 1 2; (3.3) (4.5) 4.15 + > 2 1; 1.9", "0/1 directive"},
	{"the brace of an OpenMP loop, after its for", gccRegion, nil,
		prologue + "(3.3) 3.8 > 1 2; (6.40) (7.5) 7.15 + > 2 1; 1.9", "0/6 directive"},
	{"a do with a line from another nest", gfortran, nil,
		"1.9 > 1; 3.15 > 2; 7.40 6.15 > 3 2; 5.13 > 4 1; 9.1", "0/5 keyword-column, 0/6 keyword-column"},
	{"the counter starts on the way past the vector loop", gfortran, nil,
		"1.9 + > 1 5; 6.24 + > 2 1; + > 3 4; 6.24 > 4; 9.1; 5.8 > 3", "0/5 remainder"},
	{"the do's test leads straight into the remainder", gfortran, nil,
		"1.9 + > 1 6; 6.24 + > 2 1; + > 3 5; 6.24 > 4; 6.24 > 5; 9.1; 5.8 > 7 4; +", "0/5 remainder"},
	{"two nests of omp for and omp simd share code, and the second has no directive left", gccRegion, nil,
		prologue + "3.9 > 1 7; 14.66 > 2; (7.7) 7.58 + > 3 2; 7.58 > 4 1; 7.58 > 5; (14.7) 14.57 + > 6 5; 14.57 > 7 4; 1.9",
		"0/3 directive, 0/5 above-body, 0/11 above-body, 0/13 above-body"},
	{"omp simd around one statement of several lines", gccRegion, nil,
		prologue + "3.9 > 1 4; + > 2; (7.7) 8.20 7.58 + > 3 2; 7.58 > 4 1; 1.9", "0/3 directive, 0/5 above-body"},
	{"the markers of a generated loop's body all stand at its start", gccRegion, nil,
		prologue + "3.9 > 1 4; + > 2; (7.7) (8.7) (9.7) 8.20 7.20 9.20 + > 3 2; + > 4 1; 1.9", "0/3 directive, 0/5 above-body"},
	{"an if around omp for and omp simd", gccRegion, nil,
		prologue + "(3.5) 3.7 > 1 4; + > 2; (8.9) 8.58 + > 3 2; + > 4 1; 1.9", "0/5 above-body, 0/7 above-body"},
	{"the version of omp for whose inner loop is empty", gccRegion, nil,
		prologue + "(3.5) 3.7 > 1 3; 4.9 > 2 3; 4.9 + > 3 2; 1.9", "0/4 preheader"},
	{"an omp for in two cycles, the outer of which holds the inner loop's remainder", gccRegion, nil,
		prologue + "3.9 > 1 6; + > 2; + > 3; (7.7) 7.58 + > 4 3; + > 5 7; (7.7) 7.58 + > 6 1; 1.9; 40.59 > 6 2",
		"0/3 directive, 0/5 above-body"},
	{"omp simd, with its directive", gfortranOpenMP, nil,
		"1.9 { 4.30 > 1 2; 6.24 7.20 + > 2 1; } 9.1", "0/4 directive"},
	{"a block of several array statements", gfortranOpenMP, nil,
		"1.9 { 4.30 > 1; 6.24 + > 2 1; 7.24 + > 3 2; } 9.1", "0/6 first-line, 0/7 first-line"},
	{"no lines", unknown, nil, "0 > 1; + > 2 1; +", "0/0 no-lines"},
}

func TestPlaces(t *testing.T) {
	var placer Placer
	for _, c := range cases {
		if got := describe(newSketch(c.by, c.frames, c.code).placeWith(&placer)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestEveryRuleCastsItsVote(t *testing.T) {
	for rule, c := range map[Rule]struct {
		by     origin
		frames []frameSketch
		code   string
		line   int32
	}{
		FirstStatement: {gcc, nil, prologue + "> 1; (5.3) 6.9* 7.8 > 2 1; 9.1", 5},
		KeywordColumn:  {clang, nil, "1.0 > 1; 6.9 5.21 5.3 > 2 1; 9.1", 5},
		StepBack:       {gcc, nil, prologue + "> 1; 6.9* (5.25) 5.18* > 2 1; 9.1", 5},
		FirstLine:      {unknown, nil, "1 > 1; 6 5 7 > 2 1; 9", 5},
		ClosingTest:    {unknown, nil, "1 > 1; 5 > 2 3; 7 6 > 3 1; 9", 6},
		TopTest:        {unknown, nil, "1 > 1; 5 > 2 3; 7 6 > 3 1; 9", 5},
		Condition:      {gcc, nil, prologue + "> 1; (6.5) 6.9 (5.12) 5.12 > 2 1; 9.1", 5},
		BottomTest:     {unknown, nil, "1 > 1; 5 > 2 3; 6 7 > 3 1; 9", 7},
		ExitTest:       {unknown, nil, "1 > 1; 5 > 2; 6 > 3 4; 7 + + + > 1; 9", 6},
		InlinedTest:    {unknown, []frameSketch{{0, 6, 20}}, "1 > 1; 5 7 1/21 > 2 1; 9", 6},
		BackJump:       {unknown, nil, "1 > 1; 5 > 2 3; 7 + + 6 > 1; 9", 6},
		Guard:          {unknown, nil, "1 6 > 1 2; 5 7 6 > 2 1; 9", 6},
		ArrayStatement: {gfortran, nil, "1 > 1; 5 > 2; 6 > 3 2; + > 4 1; 9", 6},
		NestedLoop:     {unknown, nil, "1 > 1; 5 > 2; 7 6 > 3 2; 5 > 4 1; 9", 6},
		InsideBody:     {unknown, nil, "1 > 1; 5 7 6 > 2 1; 9", 6},
	} {
		var placer Placer
		newSketch(c.by, c.frames, c.code).placeWith(&placer) // the outermost loop's ballot is the last
		var lines []int32
		for _, vote := range placer.ballot.votes {
			if vote.rules.has(rule) {
				lines = append(lines, vote.line)
			}
		}
		if !slices.Contains(lines, c.line) || len(lines) > 1 {
			t.Errorf("%v votes on lines %v, want %d", rule, lines, c.line)
		}
	}
}

func TestRulesHaveMeanings(t *testing.T) {
	for rule := range numRules {
		if Meaning(rule.String()) != rules[rule].meaning || rules[rule].meaning == "" {
			t.Errorf("rule %d (%v) has no meaning of its own", rule, rule)
		}
	}
	if got := Meaning(""); got != "" {
		t.Errorf("no rule means %q", got)
	}
}

func randomSketch(t *rapid.T) *sketch {
	frames := make([]frameSketch, rapid.IntRange(0, 4).Draw(t, "frames"))
	small := rapid.Int32Range(0, 9)
	for i := range frames {
		frames[i] = frameSketch{rapid.Int32Range(0, int32(i)).Draw(t, "parent"), small.Draw(t, "call"), small.Draw(t, "declared")}
	}
	blocks := make([]string, rapid.IntRange(1, 10).Draw(t, "blocks"))
	word := rapid.StringMatching(fmt.Sprintf(`(\([0-9]\.[0-9]\) )?([0-%d]/[0-9]\.[0-9]\*?|\+|@GOMP_loop_guided_next)`, len(frames)))
	for i := range blocks {
		succs := rapid.SliceOfNDistinct(rapid.IntRange(0, len(blocks)-1), 0, min(2, len(blocks)), rapid.ID).Draw(t, "successors")
		blocks[i] = strings.Join(rapid.SliceOfN(word, 1, 4).Draw(t, "code"), " ") + " > " + strings.Trim(fmt.Sprint(succs), "[]")
	}
	for range rapid.IntRange(0, 2).Draw(t, "lexical blocks") {
		first := rapid.IntRange(0, len(blocks)-1).Draw(t, "first")
		last := rapid.IntRange(first, len(blocks)-1).Draw(t, "last")
		blocks[first] = "{ " + blocks[first]
		blocks[last] = strings.Replace(blocks[last], ">", "} >", 1)
	}
	by := rapid.SampledFrom([]origin{gcc, gccRegion, gfortran, gfortranOpenMP, gfortranRegion, clang, golang, unknown}).Draw(t, "compiler")
	return newSketch(by, frames, strings.Join(blocks, ";"))
}

func TestAnyCodeIsPlacedWhateverCameBefore(t *testing.T) {
	var used Placer
	testenv.Check(t, func(t *rapid.T) {
		s := randomSketch(t)
		places := s.placeWith(new(Placer))
		if again := s.placeWith(&used); !slices.Equal(places, again) {
			t.Fatalf("a new placer gives %s, a used one %s", describe(places), describe(again))
		}
		for _, place := range places {
			if int(place.Frame) >= s.proc.Tree.Len() || (place.Line == 0) != (place.Rule == NoLines) {
				t.Fatalf("impossible places: %s", describe(places))
			}
		}
	})
}

func TestReuseAllocatesNothing(t *testing.T) {
	var placer Placer
	for _, c := range cases {
		s := newSketch(c.by, c.frames, c.code)
		if allocs := testing.AllocsPerRun(2, func() { placer.Place(&s.proc, &s.graph, s, s) }); allocs > 0 {
			t.Errorf("%s: %v allocations", c.name, allocs)
		}
	}
}

// deepNest has a loop on each line from 2, each inside the one before.
func deepNest(by origin, depth int) *sketch {
	blocks := []string{prologue + "> 1"}
	for i := 1; i <= depth; i++ {
		blocks = append(blocks, fmt.Sprintf("%d.%d* > %d", i+2, i+1, i+1))
	}
	for i := depth; i >= 1; i-- {
		blocks = append(blocks, fmt.Sprintf("%d.%d* %d.%d* > %d %d", i+1, i+20, i+1, i, len(blocks)+1, i))
	}
	return newSketch(by, nil, strings.Join(append(blocks, "1.1"), ";"))
}

// manyBreaks has one loop, on line 2.
func manyBreaks(by origin, breaks int) *sketch {
	blocks := []string{prologue + "> 1"}
	for i := 1; i <= breaks; i++ {
		blocks = append(blocks, fmt.Sprintf("%d.9* > %d %d", i+2, i+1, breaks+2))
	}
	return newSketch(by, nil, strings.Join(append(blocks, fmt.Sprintf("2.20* 2.3* > %d 1", breaks+2), "1.1"), ";"))
}

func TestHugeProceduresAreReadAFewTimes(t *testing.T) {
	for _, by := range []origin{gcc, clang, gfortran} {
		for _, s := range []*sketch{deepNest(by, 200), manyBreaks(by, 50_000)} {
			for i, place := range s.placeWith(new(Placer)) {
				if place.Line != int32(i+2) {
					t.Fatalf("%s: loop %d is on line %d", by.producer, i, place.Line)
				}
			}
			if s.read > 4*len(s.rows) {
				t.Errorf("%s: %d rows were read %d times", by.producer, len(s.rows), s.read)
			}
		}
	}
}

func BenchmarkPlace(b *testing.B) {
	for name, s := range map[string]*sketch{"200 deep": deepNest(gcc, 200), "50000 breaks": manyBreaks(gcc, 50_000)} {
		b.Run(name, func(b *testing.B) {
			var placer Placer
			for b.Loop() {
				placer.Place(&s.proc, &s.graph, s, s)
			}
		})
	}
}
