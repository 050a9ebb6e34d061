package findings

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
)

// A build is how a procedure was compiled, as far as its debug information says.
type build struct {
	arm, fortran bool
	gnu, llvm    bool
	cFamily      bool     // C or C++, or not known
	options      []string // those that gcc records
}

func buildOf(n *nest.Nest) build {
	producer := n.Debug.Producer
	b := build{arm: n.Binary.Machine() == elf.EM_AARCH64, fortran: n.Debug.Language.IsFortran(), gnu: strings.HasPrefix(producer, "GNU ")}
	other := strings.Contains(producer, "rustc") || strings.HasPrefix(producer, "Go ")
	b.llvm = !other && (strings.Contains(producer, "clang") || strings.Contains(producer, "flang"))
	b.cFamily = !other && !b.fortran
	b.options = slices.DeleteFunc(strings.Fields(producer), func(word string) bool { return word[0] != '-' })
	return b
}

// option returns the rest of the last option with a prefix.
func (b build) option(prefix string) (value string, ok bool) {
	for _, option := range slices.Backward(b.options) {
		if value, ok = strings.CutPrefix(option, prefix); ok {
			return value, true
		}
	}
	return "", false
}

// likelyProcessor returns the one that the code was built for, or else a common one.
func (b build) likelyProcessor() *processor.Model {
	common := "icelake"
	if b.arm {
		common = "neoverse-v1"
	}
	tuned, _ := b.option("-mtune=")
	core, _ := b.option("-mcpu=")
	architecture, _ := b.option("-march=")
	for _, name := range []string{tuned, core, architecture, common} {
		name, _, _ = strings.Cut(name, "+") // extensions follow
		if m, err := processor.Named(name); err == nil && m.IsArm() == b.arm {
			return m
		}
	}
	panic("there is no model " + common)
}

// directive spells an OpenMP directive.
func (b build) directive(words string) string {
	if b.fortran {
		return "!$omp " + words
	}
	return "#pragma omp " + words
}

// inLanguage chooses between wordings.
func (b build) inLanguage(c, fortran string) string {
	if b.fortran {
		return fortran
	}
	return c
}

// withOptions returns advice that names options of gcc and clang, or "" for another compiler.
func (b build) withOptions(advice string) string {
	if b.gnu || b.llvm {
		return advice
	}
	return ""
}
