//go:build !linux || !(amd64 || arm64)

package record

import (
	"errors"
	"os"
	"syscall"
)

// Run fails, since this system cannot be sampled.
func Run(Options) (Result, error) {
	return Result{}, errors.New("recording needs Linux on x86-64 or AArch64; elsewhere use perf record -g or hpcrun")
}

// ExitAs ends this process with a command's status.
func ExitAs(status syscall.WaitStatus) { os.Exit(status.ExitStatus()) }
