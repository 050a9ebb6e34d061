package main

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected output of scripts")

func TestMain(m *testing.M) {
	// Not as addr2line: a test that wants the real one must find it.
	testscript.Main(m, map[string]func(){"loopscope": main, "hpcprof-mpi": main})
}

// TestScripts runs each script against the real command. $TESTDATA is the
// top-level testdata, and "[!have:TOOL] skip" skips without a tool, but never in CI.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		UpdateScripts:       *update,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("TESTDATA", testenv.Fixture())
			env.Setenv("PYTHONDONTWRITEBYTECODE", "1")
			return nil
		},
		Condition: func(condition string) (bool, error) {
			tool, ok := strings.CutPrefix(condition, "have:")
			if !ok {
				return false, os.ErrInvalid
			}
			_, err := exec.LookPath(tool)
			if testenv.InCI() {
				return err == nil, err
			}
			return err == nil, nil
		},
	})
}
