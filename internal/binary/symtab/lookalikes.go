package symtab

import (
	"errors"
	"strconv"
	"strings"
)

// Other output of the same tools has rows that parse as a listing's and mean
// something else. This file recognises it, so that it is refused by name.

// otherReport returns the cause if content is a tool's report that we do not read.
func otherReport(content string) error {
	head := content[:min(len(content), 4096)]
	switch {
	case strings.Contains(head, " Align Out"), strings.Contains(head, "# Object files:"),
		strings.Contains(content, "\nLinker script and memory map"), strings.Contains(content, "Discarded input sections"):
		return errors.New("a Unix linker's map, which lacks local symbols: list the binary with nm -S")
	case strings.Contains(head, ":     file format "), strings.Contains(head, ":\tfile format "):
		return errors.New("the output of objdump: list the binary with nm -S")
	}
	return nil
}

// A rowEvidence gathers what tells nm's default output from that of other options.
type rowEvidence struct {
	rows        int
	first, last uint64
	rises       bool
	falls       bool
	inCode      bool
	kindChanges int // between code and writable data

	hasHexLetter bool
	values       map[uint64]bool // read as hexadecimal, while no letter has been seen

	titled, afterTitle, secondFile bool
}

// otherLine notes the "FILE:" with which nm starts each of several files.
func (e *rowEvidence) otherLine(line string) {
	if title := strings.TrimSpace(line); title != "" && line[0] > ' ' {
		e.afterTitle = strings.HasSuffix(title, ":")
	}
}

func (e *rowEvidence) add(r row) {
	if e.afterTitle {
		e.secondFile = e.secondFile || e.titled
		e.titled, e.afterTitle = true, false
	}
	if !e.hasHexLetter {
		e.addDigits(r)
	}
	if !r.isInImage() {
		return
	}
	if e.rows++; e.rows == 1 {
		e.first, e.last = r.addr, r.addr
	}
	e.rises, e.falls, e.last = e.rises || r.addr > e.last, e.falls || r.addr < e.last, r.addr
	if letter := r.letter | 0x20; letter == 't' != e.inCode && strings.IndexByte("tdb", letter) >= 0 {
		e.inCode = !e.inCode
		e.kindChanges++
	}
}

func (e *rowEvidence) addDigits(r row) {
	if e.values == nil {
		e.values = map[uint64]bool{}
	}
	e.values[r.addr] = true
	e.hasHexLetter = r.hasHexLetter
}

func (e *rowEvidence) check(sized bool) error {
	switch {
	case e.secondFile:
		return errors.New("it lists several files, whose addresses cannot be told apart: list one at a time")
	case !sized && e.hasSizesAlone():
		return errors.New("its numbers are sizes, as from nm --size-sort: add -S, so that it has addresses too")
	case e.isNotHexadecimal():
		return errors.New("its numbers are decimal or octal, as from nm -t: leave that option out")
	}
	return nil
}

// hasSizesAlone tells rows in order of size from rows in order of address. No symbol
// lies inside the ELF header, except at 0, and code and data do not keep alternating.
func (e *rowEvidence) hasSizesAlone() bool {
	const elfHeaderSize, largeSize, manyChanges = 52, 1 << 16, 5
	least := min(e.first, e.last)
	return e.rises != e.falls && least > 0 && (least < elfHeaderSize || least < largeSize && e.kindChanges >= manyChanges)
}

// isNotHexadecimal judges numbers that have no letter. A dozen hexadecimal ones
// would have some by chance, unless all are round. Fewer give themselves away
// by being aligned only when they are read as decimal.
func (e *rowEvidence) isNotHexadecimal() bool {
	const dozen, alignment = 12, 16
	alignedAsHex, alignedAsDecimal := 0, 0
	for value := range e.values {
		if value%alignment == 0 {
			alignedAsHex++
		}
		if decimal, err := strconv.ParseUint(strconv.FormatUint(value, 16), 10, 64); err == nil && decimal%alignment == 0 {
			alignedAsDecimal++
		}
	}
	return !e.hasHexLetter && (len(e.values) >= dozen && alignedAsHex < len(e.values) || alignedAsDecimal >= alignedAsHex+2)
}
