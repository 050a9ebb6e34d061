package structs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
)

// openStructs makes the structs directory, waits for any other run in it, and
// removes what a killed one left half written.
func openStructs(dir string, o Options) (unlock func(), err error) {
	structs := filepath.Join(dir, hpcrun.StructsDir)
	if err := os.Mkdir(structs, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	file, err := os.Open(structs)
	if err != nil {
		return nil, err
	}
	// Where there are no locks, a run may lose its temporary file to another, and then says so.
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		if o.Say != nil {
			o.Say("waiting for another run in " + structs)
		}
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX)
	}
	names, err := file.Readdirnames(0)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !isLeftOver(name) }) {
		_ = os.Remove(filepath.Join(structs, name)) // hpcprof does not read it
	}
	return func() { _ = file.Close() }, nil
}

func isLeftOver(name string) bool {
	target, isTemporary := output.TargetOf(name)
	return isTemporary && strings.HasSuffix(target, hpcrun.StructureExt)
}
