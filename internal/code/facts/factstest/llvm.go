// Package factstest reads llvm-objdump's listings, and says from their text
// alone what each instruction does, so that tests can hold counts against them.
package factstest

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A Line is one instruction of a listing.
type Line struct {
	Symbol string
	Addr   uint64
	Code   []byte
	Text   string // without a comment; "<unknown>" if LLVM does not know it
}

var (
	symbolLine      = regexp.MustCompile(`^[0-9a-f]+ <(.*)>:$`)
	instructionLine = regexp.MustCompile(`^ *([0-9a-f]+): ([0-9a-f ]+)\t(.*?)(?:\s+(?:# |// ).*)?$`)
)

// Disassemble lists the code of a binary.
func Disassemble(t testing.TB, path string) []Line {
	t.Helper()
	var lines []Line
	var symbol string
	for line := range strings.Lines(testenv.Run(t, "llvm-objdump-19", "-d", "-z", "--no-print-imm-hex", path)) {
		line = strings.TrimSuffix(line, "\n")
		if m := symbolLine.FindStringSubmatch(line); m != nil {
			symbol = m[1]
		} else if m := instructionLine.FindStringSubmatch(line); m != nil {
			addr, _ := strconv.ParseUint(m[1], 16, 64) // the pattern admits only hex
			code, _ := hex.DecodeString(strings.ReplaceAll(m[2], " ", ""))
			if len(strings.Fields(m[2])[0]) > 2 { // shown as a word
				slices.Reverse(code)
			}
			text := strings.Join(strings.Fields(m[3]), " ")
			if last := len(lines) - 1; last >= 0 && lines[last].Text == "lock" && lines[last].Symbol == symbol {
				lines[last].Code, lines[last].Text = append(lines[last].Code, code...), "lock "+text
				continue
			}
			lines = append(lines, Line{symbol, addr, code, text})
		}
	}
	return lines
}

// An Effect is what a listing shows of one instruction.
type Effect struct {
	Load, Store                   bool
	Base                          string // of the address: "sp", "fp" or ""
	ScalarFP, PackedFP            bool
	FMA, Divide, SquareRoot       bool
	Gather, Scatter, Atomic, Call bool
	Bits                          int // of the widest register of packed floating-point arithmetic; 0 for SVE
}

func matcher(pattern string) func(string) bool { return regexp.MustCompile(pattern).MatchString }
