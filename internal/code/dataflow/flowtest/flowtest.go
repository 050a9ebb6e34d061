// Package flowtest compiles a source and analyses its loops, for tests.
package flowtest

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// Compile builds a source with a compiler and its options, and returns the path of the result.
func Compile(t testing.TB, source string, command ...string) string {
	testenv.Need(t, command[0])
	cmd := exec.Command(command[0], append([]string{"-g", "-o", "built", source}, command[1:]...)...)
	cmd.Dir = t.TempDir()
	testenv.Output(t, cmd)
	return filepath.Join(cmd.Dir, "built")
}

// Loops returns the loops of a binary, by the readable names of their procedures.
func Loops(t testing.TB, path string) map[string][]*dataflow.Loop {
	b, err := banal.Open(path, banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = b.Close() }) // it was only read
	found := map[string][]*dataflow.Loop{}
	for plan, i := b.Plan(b.Procs()), 0; i < plan.Len(); i++ {
		err := plan.BatchAnalyses(i, func(a banal.Analysis) error {
			n := nest.Build(a.Clone(), new(nest.Own))
			if err := n.Measure(); err != nil || len(n.Loops) == 0 {
				return err
			}
			flow, err := dataflow.Analyze(n)
			for i := 0; err == nil && i < len(n.Loops); i++ {
				if loop := flow.Loop(n.Loops[i]); loop != nil {
					found[n.Proc.Name] = append(found[n.Proc.Name], loop)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return found
}
