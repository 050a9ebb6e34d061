package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/internal/tools/testenv/deepnest"
	"github.com/loopscope/loopscope/internal/view/html/browsertest"
)

// The page has the findings of JSON, on their lines and instructions, the figures of the text, and the true trips.
func explorerDiagnoses(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, []string{"--source"}, append(tideArgs("rank0"), "--cpu", "zen5")...)
	rows, _ := e.json("--view", "loops")
	sum := tideLine(t, "k < n;")
	loop := rows[slices.IndexFunc(rows, func(row reportRow) bool { return row.Line == sum })]
	if len(loop.Findings) == 0 || len(loop.Findings[0].Instructions) == 0 {
		t.Fatalf("the recurrence has the findings %+v", loop.Findings)
	}
	first := loop.Findings[0]
	e.Search(fmt.Sprint(first.ID, " tide.cpp:", sum))
	e.expect(".row.selected [data-column=finding]", first.Brief)
	e.Press(kb.Escape)
	for _, finding := range loop.Findings {
		e.expect(fmt.Sprintf("[data-finding=%q] .message", finding.ID), finding.Message)
		e.expect(fmt.Sprintf("[data-finding=%q] .advice", finding.ID), finding.Advice)
	}
	e.expect(fmt.Sprintf("#line-%d .note", first.Line), "1")

	e.Press("d")
	marked := browsertest.Eval[[]string](b, `[...document.querySelectorAll("#machine-body .line")]
		.filter((line) => line.querySelector(".note")?.textContent === "1").map((line) => "0x" + line.querySelector(".number").textContent)`)
	if !slices.Equal(marked, first.Instructions) {
		t.Errorf("%v are marked, not %v", marked, first.Instructions)
	}
	e.holds("an instruction at fault is selected", `document.querySelector("#machine-body .selected.noted")`)

	text := testenv.Run(t, "loopscope", append(e.args, "--view", "diagnosis")...)
	figures := browsertest.Eval[map[string]string](b,
		`Object.fromEntries([...document.querySelectorAll("#figures dt")].map((dt) => [dt.textContent, dt.nextSibling.textContent]))`)
	for _, term := range []string{"bound", "loads"} {
		if figures[term] == "" || !strings.Contains(text, term+": "+figures[term]) {
			t.Errorf("the page has %q as the %s, and the text:\n%s", figures[term], term, text)
		}
	}
	// The program halves its 600 by 600 values until a piece has 351 or 352.
	if !strings.HasPrefix(figures["trips"], "35") {
		t.Errorf("the page gives the trips as %q", figures["trips"])
	}

	// The findings stay while a line of their loop is selected.
	e.Click("#findings .link")
	e.expect("#source-lines .selected .number", fmt.Sprint(first.Line))
	e.expect("#findings", first.Message)
}

func explorerShowsRemarks(t *testing.T, b *browsertest.Browser) {
	dir := t.TempDir()
	source, binary, record := filepath.Join(dir, "scale.c"), filepath.Join(dir, "scale.so"), filepath.Join(dir, "scale.opt")
	if err := os.WriteFile(source, []byte("void scale(float *a) {\n  for (int i = 0; i < 4096; i++)\n    a[i] *= 3;\n}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "gcc", "-O3", "-g", "-shared", "-nostdlib", "-fopt-info-vec="+record, "-o", binary, source)
	e := explore(t, b, []string{"--source"}, "loops", binary, "--remarks", record)
	e.expect("#remarks", "scale.c:2 optimized: loop vectorized")
	e.holds("its line is marked", `document.querySelector("#line-2.noted .note").title.includes("loop vectorized")`)
}

func explorerCountsGPUCode(t *testing.T, b *browsertest.Browser) {
	e := explore(t, b, nil, "loops", testenv.Fixture("amdgpu", "kernels-gfx90a.hsaco"))
	e.expect(".facts", "global")
	text := testenv.Run(t, "loopscope", e.args...)
	for fact := range strings.SplitSeq(e.Text(".fact"), "\n") {
		if !strings.Contains(text, fact) {
			t.Errorf("the page has %q, and the text:\n%s", fact, text)
		}
	}
}

// The analysis of a loop reads all that it holds, so only the lower levels of a deep nest get one.
func TestDeepNestIsDiagnosedAtItsBottom(t *testing.T) {
	t.Parallel()
	if runtime.GOARCH != "amd64" {
		t.Skip("the nest is written for x86-64")
	}
	binary := filepath.Join(t.TempDir(), "nest")
	if err := os.WriteFile(binary+".s", deepnest.Assembly(1001), 0o644); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "gcc", "-g", "-o", binary, binary+".s")
	if got := strings.Count(testenv.Run(t, "loopscope", "loops", binary, "--func", "^main$", "--format", "json"), `"findings"`); got != 17 {
		t.Errorf("%d loops are diagnosed", got)
	}
	unasked := testenv.Run(t, "loopscope", "loops", binary, "--format", "html")
	if testenv.Run(t, "loopscope", "loops", binary, "--format", "html", "--diagnose") == unasked {
		t.Error("--diagnose adds nothing to a page of over 1,000 loops")
	}
}
