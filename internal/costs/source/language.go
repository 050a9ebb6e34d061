package source

import (
	"path/filepath"
	"strings"
)

// A Language is a set of languages, told apart as far as their files' names are.
type Language uint8

// C stands for its whole family: C++, Objective-C, CUDA, HIP and OpenCL include each other's files.
const (
	C Language = 1 << iota
	Fortran
	Go
	Rust
	Other // Ada, D, Swift, Zig, Julia, Chapel
	JavaScript

	compiled = C | Fortran | Go | Rust | Other
)

// allows reports whether an absolute path names a source file or a header of these languages.
func (l Language) allows(path string) bool {
	if l == 0 {
		l = compiled
	}
	return l&languagesOf(path) != 0
}

// IsSourceName reports whether a file's extension is that of a programming language.
func IsSourceName(path string) bool { return languagesOf(filepath.Base(path)) != 0 }

func languagesOf(path string) Language {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".h", ".inc":
		return compiled &^ Rust
	case ".s", ".asm":
		return C | Go
	case ".c":
		return C | Go // cgo
	case ".cc", ".cp", ".cpp", ".cxx", ".c++", ".cppm", ".ixx", ".m", ".mm", ".cu", ".hip", ".cl", ".upc", ".ispc",
		".hh", ".hpp", ".hxx", ".h++", ".cuh", ".tcc", ".tpp", ".txx", ".ipp", ".inl", ".icc", ".def",
		".y", ".yy", ".l", ".ll":
		return C
	case ".f", ".for", ".ftn", ".f77", ".f90", ".f95", ".f03", ".f08", ".f18", ".fpp", ".fypp", ".fh", ".fi", ".cuf":
		return Fortran
	case ".go":
		return Go
	case ".rs":
		return Rust
	case ".adb", ".ads", ".d", ".swift", ".zig", ".jl", ".chpl":
		return Other
	case ".js", ".mjs", ".cjs":
		return JavaScript
	case "":
		// The C++ library's headers and Eigen's have no extension.
		if strings.Contains(path, "/include/") {
			return C
		}
	}
	return 0
}
