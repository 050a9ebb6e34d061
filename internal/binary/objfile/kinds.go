package objfile

import (
	"bytes"
	"errors"
	"slices"
)

// notELF says what a file is instead, where a user would have expected it to work.
func notELF(data []byte) error {
	starts := func(magics ...string) bool {
		return slices.ContainsFunc(magics, func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) })
	}
	switch {
	case starts("CTNI"):
		return ErrPatchTokens
	case starts("!<arch>\n", "!<thin>\n"):
		return errors.New("a static library: name one of its object files (ar x extracts them), or the program that links it")
	case starts("BC\xc0\xde"):
		return errors.New("LLVM bitcode, which has no machine code yet: name the linked program, or build without -flto")
	case starts("\x1f\x8b", "\xfd7zXZ\x00", "\x28\xb5\x2f\xfd"): // gzip, xz and zstd, as kernel modules are installed
		return errors.New("a compressed file: unpack it first")
	}
	return ErrNotELF
}

// IsDebugOnly reports whether the file has sections of code but none of their bytes, as a separate debug file does.
func (f *File) IsDebugOnly() bool {
	code := f.CodeSections()
	return len(code) > 0 && !slices.ContainsFunc(code, (*Section).InFile)
}
