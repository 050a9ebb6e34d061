// Package testenv gives tests the committed fixtures and the peer tools.
package testenv

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// InCI reports whether a missing tool is a failure.
func InCI() bool { return os.Getenv("CI") != "" }

// Need skips the test unless every tool is on the PATH, or, given as an
// absolute path, exists. In CI it fails the test instead.
func Need(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		_, err := exec.LookPath(tool)
		if filepath.IsAbs(tool) {
			_, err = os.Stat(tool)
		}
		if err != nil {
			Missing(t, tool)
		}
	}
}

// Missing ends a test that lacks something: a skip, but a failure in CI.
func Missing(t testing.TB, what string) {
	t.Helper()
	if InCI() {
		t.Fatalf("CI must provide %s", what)
	}
	t.Skipf("needs %s", what)
}

var root = sync.OnceValue(func() string {
	dir, _ := os.Getwd() // with no directory, opening a fixture reports the failure
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
})

// Root returns the top of the repository.
func Root() string { return root() }

// Fixture returns the absolute path of a file under the top-level testdata.
func Fixture(parts ...string) string {
	return filepath.Join(Root(), "testdata", filepath.Join(parts...))
}

// Checker returns the absolute path of one of the scripts that judge our output.
func Checker(name string) string {
	return filepath.Join(Root(), "internal", "tools", "check", name)
}

// Run runs a tool that the test needs, and returns its standard output.
func Run(t testing.TB, tool string, args ...string) string {
	t.Helper()
	return Output(t, exec.Command(tool, args...))
}

// Output is Run for a command with its own directory, input or environment.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	Need(t, cmd.Args[0])
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd.Args, err, out, &stderr)
	}
	return string(out)
}
