package isa

import (
	"slices"
	"strings"
)

// HasPrefix reports whether a mnemonic starts with any of the prefixes.
func HasPrefix(name string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// A Family is an operation, and how the mnemonics that have it start, separated by spaces.
type Family struct {
	Op       Operation
	Prefixes string
}

// OperationOf returns the operation of the first family that a mnemonic belongs to.
func OperationOf(name string, otherwise Operation, families []Family) Operation {
	for _, f := range families {
		for prefix := range strings.SplitSeq(f.Prefixes, " ") {
			if strings.HasPrefix(name, prefix) {
				return f.Op
			}
		}
	}
	return otherwise
}
