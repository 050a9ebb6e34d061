package hpcrun

import (
	"bufio"
	"fmt"
	"io"
	"os"

	"github.com/ulikunitz/xz"
)

// maxKernelSymbols is some ten times the list of a kernel with every module loaded.
const maxKernelSymbols = 256 << 20

// HasKernelSymbols is false for the kernel of a run that was not allowed to see its addresses.
func HasKernelSymbols(module string) bool { return currentSpelling(module) != restrictedKernel }

// ReadKernelSymbols returns a saved symbol list, as text in the form of /proc/kallsyms.
func ReadKernelSymbols(path string) ([]byte, error) {
	return readFile(path, func(file *os.File, _ uint64) ([]byte, error) {
		stream, err := xz.NewReader(bufio.NewReader(file))
		if err != nil {
			return nil, err
		}
		listing, err := io.ReadAll(io.LimitReader(stream, maxKernelSymbols+1))
		if len(listing) > maxKernelSymbols {
			return nil, fmt.Errorf("the kernel's symbol list is larger than %d MiB", maxKernelSymbols>>20)
		}
		return listing, err
	})
}
