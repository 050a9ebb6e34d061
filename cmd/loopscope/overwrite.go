package main

import (
	"debug/elf"
	"fmt"
	"io"
	"os"
)

// refuseToOverwrite guards an input against a slip in -o. It guards every ELF
// file too: we write none, and modules and debug files are inputs that no argument names.
func refuseToOverwrite(input, output string) error {
	out, err := os.Stat(output)
	if err != nil {
		return nil // writing it reports any trouble
	}
	if in, err := os.Stat(input); err == nil && os.SameFile(in, out) {
		return fmt.Errorf("%s: the output would replace the input", output)
	}
	if output != "-" && out.Mode().IsRegular() && isELF(output) {
		return fmt.Errorf("%s: the output would replace a binary; remove it first if you mean that", output)
	}
	return nil
}

func isELF(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	magic := make([]byte, len(elf.ELFMAG))
	_, err = io.ReadFull(file, magic)
	return err == nil && string(magic) == elf.ELFMAG
}
