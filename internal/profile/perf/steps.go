package perf

import (
	"errors"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/unwind"
)

// A way is how the caller of some code is found.
type way uint8

const (
	noWay way = iota
	byRule
	byFramePointer
	asStub
	noCaller
)

// entrySize bounds the code at a binary's entry point, which need not say that it has no caller.
const entrySize = 128

// A step leads from one address to its caller.
type step struct {
	way  way
	rule *unwind.Rule
}

func (s *step) isSignal() bool { return s.rule != nil && s.rule.Signal }

// take steps from a frame, which either was interrupted or is in a call.
func (s *step) take(stepper *unwind.Stepper, interrupted bool) unwind.Outcome {
	switch {
	case s.way == byRule:
		return stepper.Step(s.rule)
	case s.way == byFramePointer:
		return stepper.StepFramePointer()
	case s.way == asStub && interrupted:
		return stepper.StepStub()
	case s.way == noCaller:
		return unwind.Outermost
	}
	return unwind.Lost
}

// An unwindTable gives the steps of one binary, and keeps them. It is safe for concurrent use.
type unwindTable struct {
	object *objfile.File
	loaded *unwind.Index
	debug  func() *unwind.Index // may have to be inflated, and is seldom needed
	mu     sync.Mutex
	steps  map[uint64]*step // by file offset
}

func (r *Reader) unwindTable(object *objfile.File) *unwindTable {
	return r.tables.Value(object, func() *unwindTable { return newUnwindTable(object) })
}

// newUnwindTable indexes a binary. Damage costs the entries that it touches, and stacks stop there.
func newUnwindTable(object *objfile.File) *unwindTable {
	index := func(s unwind.Sections) *unwind.Index {
		s.Order, s.AddressSize = object.Order(), object.PointerSize()
		ix, _ := unwind.NewIndex(s)
		return ix
	}
	var loaded unwind.Sections
	if section := object.Section(".eh_frame"); section != nil {
		loaded.EHFrame, _ = section.Data()
		loaded.EHFrameAddr = section.Addr
	}
	return &unwindTable{object: object, loaded: index(loaded), steps: map[uint64]*step{}, debug: sync.OnceValue(func() *unwind.Index {
		data, _ := object.DebugSection("frame").Data()
		return index(unwind.Sections{DebugFrame: data})
	})}
}

func (t *unwindTable) stepAt(offset uint64) *step {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.steps[offset]
	if s == nil {
		s = &step{way: noWay}
		if addr, loaded := t.object.AddrOfOffset(offset); loaded {
			*s = t.find(addr)
		}
		t.steps[offset] = s
	}
	return s
}

func (t *unwindTable) find(addr uint64) step {
	rule, err := t.loaded.Rule(addr)
	if errors.Is(err, unwind.ErrNoEntry) {
		rule, err = t.debug().Rule(addr)
	}
	switch section := t.object.CodeSectionAt(addr); {
	case err == nil:
		return step{byRule, rule}
	case !errors.Is(err, unwind.ErrNoEntry):
		return step{way: noWay}
	case section != nil && (strings.HasPrefix(section.Name, ".plt") || section.Name == ".iplt"):
		return step{way: asStub}
	case addr-t.object.Entry < entrySize && t.startsProcess(addr):
		return step{way: noCaller}
	}
	return step{way: byFramePointer}
}

// startsProcess reports whether addr is in the code at the entry point, before any that has rules.
func (t *unwindTable) startsProcess(addr uint64) bool {
	return len(t.loaded.Entries) > 0 && len(t.loaded.Overlapping(t.object.Entry, addr)) == 0
}
