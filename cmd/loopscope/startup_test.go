package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// Every run pays for the initialisers of all packages. Their allocations stand in for their time, which would vary.
func TestInitialisersDoLittle(t *testing.T) {
	const mostOfOurs, mostInAll, mostBytes = 25, 4000, 600_000
	cmd := exec.Command("loopscope", "--version")
	cmd.Env = append(os.Environ(), "GODEBUG=inittrace=1")
	trace, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatal(err, string(trace))
	}
	linked := strings.Fields(testenv.Run(t, "go", "list", "-f", `{{join .Deps " "}}`, ".")) // the tests link more
	allAllocations, allBytes := 0, 0
	for line := range strings.Lines(string(trace)) {
		var name, start, clock string
		var bytes, allocations int
		_, err := fmt.Sscanf(line, "init %s %s ms, %s ms clock, %d bytes, %d allocs", &name, &start, &clock, &bytes, &allocations)
		if err != nil || !slices.Contains(linked, name) {
			continue
		}
		if strings.Contains(name, "/loopscope/") && allocations > mostOfOurs {
			t.Errorf("%s allocates %d times at start-up; use sync.OnceValue, or a table that the compiler can lay out", name, allocations)
		}
		allAllocations, allBytes = allAllocations+allocations, allBytes+bytes
	}
	if allAllocations == 0 || allAllocations > mostInAll || allBytes > mostBytes {
		t.Errorf("start-up allocates %d bytes in %d objects; the limits are %d and %d\n%s", allBytes, allAllocations, mostBytes, mostInAll, trace)
	}
}

func TestEachCommandIsListedUnderItsName(t *testing.T) {
	for name, newCommand := range commands {
		if got := newCommand().Name(); got != name {
			t.Errorf("%s is listed as %s", got, name)
		}
	}
}
