package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// With a threshold of 0 every procedure is analysed.
func TestAnAbridgedSummaryHasTheSameRows(t *testing.T) {
	const procedures, hot = 260, 14
	var source, samples strings.Builder
	for i := range procedures {
		fmt.Fprintf(&source, "void f%d(volatile int *p) {\n  while (*p) *p += %d;\n}\n", i, i+2)
	}
	library := filepath.Join(t.TempDir(), "many.so")
	compile := exec.Command("gcc", "-O1", "-g", "-shared", "-fPIC", "-xc", "-", "-o", library)
	compile.Stdin = strings.NewReader(source.String())
	testenv.Output(t, compile)
	for line := range strings.Lines(testenv.Run(t, "nm", "-S", library)) {
		var start, size, i int
		if _, err := fmt.Sscanf(line, "%x %x T f%d", &start, &size, &i); err == nil {
			for addr := start; addr < start+size; addr++ {
				samples.WriteString(strings.Repeat(fmt.Sprintf("%#x\n", addr), 1+4*max(0, hot-i)))
			}
		}
	}
	list := library + ".txt"
	if err := os.WriteFile(list, []byte(samples.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	abridged := testenv.Run(t, "loopscope", "report", "--binary", library, list)
	whole := testenv.Run(t, "loopscope", "report", "--binary", library, list, "--threshold", "0")
	if !strings.Contains(abridged, "Not shown: at least") || !strings.Contains(abridged, "Hottest loops") {
		t.Errorf("the summary is:\n%s", abridged)
	}
	count := regexp.MustCompile(`(at least )?\d+ more rows`)
	if diff := cmp.Diff(count.ReplaceAllString(whole, ""), count.ReplaceAllString(abridged, "")); diff != "" {
		t.Error(diff)
	}
}
