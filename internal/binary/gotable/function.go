package gotable

import (
	"sort"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A function is the part of the runtime's record that we use.
type function struct {
	inline.Range
	name                uint32 // into Table.names
	files, lines, calls uint32 // into Table.values; 0 for none
	unit                uint32 // its first entry in Table.unitFiles
	callList            uint32 // into Table.attachments
}

const noAttachment = 1<<32 - 1

func (t *Table) function(i int) function {
	const callsColumn, callListColumn = 2, 3
	f := function{callList: noAttachment}
	var record uint64
	f.Start, record = t.entry(i)
	f.End, _ = t.entry(i + 1)
	c := t.cursor(t.functions, record+uint64(t.entrySize))
	f.name = c.U32()
	c.Skip(12) // of its arguments, deferred calls and stack pointer
	f.files, f.lines = c.U32(), c.U32()
	columns := uint64(c.U32())
	f.unit = c.U32()
	if t.version == go120 {
		c.Skip(4) // its first line
	}
	c.Skip(3)
	if attached := c.U8(); columns > callsColumn && attached > callListColumn && t.version != go116 {
		c.Skip(4 * callsColumn)
		f.calls = c.U32()
		c.Skip(4 * (columns - callsColumn - 1 + callListColumn))
		f.callList = c.U32()
	}
	return f
}

// A run is a value that holds from the end of the run before.
type run struct {
	end   uint64
	value int32
}

// A column is a function's value for each address, and -1 past its last instruction.
type column []run

func (t *Table) readColumn(runs column, f *function, offset uint32) column {
	at, runs := run{f.Start, -1}, runs[:0]
	for c := t.cursor(t.values, uint64(offset)); offset != 0 && at.end < f.End; {
		change := uint32(c.ULEB())
		if change == 0 && len(runs) > 0 || c.Err() != nil {
			break
		}
		at.value += int32(change>>1) ^ -int32(change&1)
		at.end += min(c.ULEB(), f.Len()) * t.step
		runs = append(runs, at)
	}
	return runs
}

func (c column) at(addr uint64) run {
	if i := sort.Search(len(c), func(i int) bool { return c[i].end > addr }); i < len(c) {
		return c[i]
	}
	return run{1<<64 - 1, -1}
}

func (t *Table) fileName(f *function, number int32) string {
	c := t.cursor(t.unitFiles, 4*(uint64(f.unit)+uint64(number)))
	offset := c.U32()
	if number < 0 || c.Err() != nil {
		return ""
	}
	name, _ := cursor.StringAt(t.fileNames, uint64(offset)) // the linker drops the files that no code has
	return name
}

// An inlinedCall is one of a function's list.
type inlinedCall struct {
	name uint32
	site uint64 // an instruction that has the call's file, line and chain
	line int32  // of the callee's declaration; 0 before Go 1.20
}

// inlinedCall reports whether the list has a plausible call of this number.
func (t *Table) inlinedCall(attachments []byte, f *function, number int32) (call inlinedCall, ok bool) {
	size, nameAt := uint64(16), uint64(4)
	if t.version == go118 {
		size, nameAt = 20, 12
	}
	c := t.cursor(attachments, uint64(f.callList)+size*uint64(number)+nameAt)
	call.name, call.site = c.U32(), f.Start+uint64(c.U32())
	if t.version == go120 {
		call.line = max(int32(c.U32()), 0)
	}
	startsName := call.name > 0 && uint64(call.name) < uint64(len(t.names)) && t.names[call.name-1] == 0
	return call, c.Err() == nil && startsName && f.Contains(call.site)
}

// findAttachments tries the module's words from where the pointer was in Go
// 1.18, since releases add others before it. The right one fits every function.
func (t *Table) findAttachments(m module) {
	const firstWord, lastWord, enough = 38, 48, 32
	var sample []function
	for i := 0; i < t.count && len(sample) < enough; i++ {
		if f := t.function(i); f.callList != noAttachment {
			sample = append(sample, f)
		}
	}
	for word := uint64(firstWord); word <= lastWord && len(sample) > 0 && t.attachments == nil; word++ {
		t.attachments = t.file.At(m.word(word))
		for i := range sample {
			if _, ok := t.inlinedCall(t.attachments, &sample[i], 0); !ok {
				t.attachments = nil
			}
		}
	}
}
