package html

import (
	"math"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/code/rates"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

// One loop is given the bandwidth of memory and one the scalar peak, so each must lie on that roof.
func rooflineIsToScale(t *testing.T, b *browsertest.Browser) {
	s := newSubject(tide(t), true)
	var err error
	if s.processor, err = processor.Named("zen5"); err != nil {
		t.Fatal(err)
	}
	s.r.Processor.Hertz, s.r.Processor.Bandwidths = 3e9, profile.Bandwidths{100e9, 50e9, 20e9}
	planted := [][2]float64{{2e9, 20e9}, {12e9, 6e9}}
	var titles []string
	for id := range s.r.Scopes {
		s.r.Scopes[id].Measured = nil
	}
	for _, row := range table.Loops(s.r, table.Options{}).Rows {
		if i := len(titles); i < len(planted) && table.IsLoop(s.r, row) {
			s.r.Scopes[row.Scope].Measured = &rates.Measured{FLOPs: &rates.Estimate{Value: planted[i][0], Margin: 1e8}, Bytes: &rates.Estimate{Value: planted[i][1]}}
			titles = append(titles, s.r.Title(row.Scope))
		}
	}
	path, _ := writePage(t, s, maxNodes)
	b.Open(path, "#view=roofline")

	for i, roof := range []string{"20.0 GB/s", "scalar FMA: 12.0 GFLOP/s"} {
		off := browsertest.Eval[[]float64](b, `[...document.querySelectorAll(".point circle")].map((dot) => {
			const line = [...document.querySelectorAll(".roof")].find((roof) => roof.textContent.includes("`+roof+`")).firstChild;
			const [x1, y1, x2, y2] = ["x1", "y1", "x2", "y2"].map((name) => line[name].baseVal.value);
			return y1 + ((y2 - y1) * (dot.cx.baseVal.value - x1)) / (x2 - x1) - dot.cy.baseVal.value;
		})`)
		if len(off) != 2 || math.Abs(off[i]) > 0.1 || math.Abs(off[1-i]) < 5 {
			t.Errorf("the dots lie %v pixels above the roof of %s", off, roof)
		}
	}
	b.Click(`.point[data-value="12000000000"] circle`)
	if got := b.Text("#context b, .row.selected [data-column=flops], #figures"); !strings.Contains(got, titles[1]) || !strings.Contains(got, "12.00 ± 0.10 GFLOP/s") {
		t.Errorf("a click on %s shows %q", titles[1], got)
	}
}
