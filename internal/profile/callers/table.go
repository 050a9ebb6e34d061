package callers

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

// A Step leads from one address to its caller.
type Step struct {
	way          way
	Rule         *unwind.Rule // nil for code that has none
	framePointer unwind.FramePointerUse
}

// Unknown returns the step from code whose binary is not at hand. It leads nowhere.
func Unknown() *Step { return &Step{way: noWay} }

// Generated returns the step from code that was made at run time.
func Generated() *Step { return &Step{way: byFramePointer} }

// ReturnsByRegister reports whether the return address is still in the link register.
func (s *Step) ReturnsByRegister() bool {
	return s.way == asStub || s.Rule != nil && s.Rule.ReturnsByRegister()
}

// IsSignal reports whether the frame is that of a signal, whose caller was interrupted.
func (s *Step) IsSignal() bool { return s.Rule != nil && s.Rule.Signal }

// take steps from a frame, which either was interrupted or is in a call.
func (s *Step) take(stepper *unwind.Stepper, interrupted bool) unwind.Outcome {
	switch {
	case s.way == byRule:
		return stepper.Step(s.Rule)
	case s.way == byFramePointer:
		return stepper.StepFramePointer()
	case s.way == asStub && interrupted:
		return stepper.StepStub()
	case s.way == noCaller:
		return unwind.Outermost
	}
	return unwind.Lost
}

// A Table gives the steps of one binary, and keeps them. It is safe for concurrent use.
type Table struct {
	object           *objfile.File
	loaded           *unwind.Index
	debug            func() *unwind.Index // may have to be inflated, and is seldom needed
	isGo, isCLibrary bool

	mu         sync.Mutex
	steps      map[uint64]*Step // by file offset
	distinct   map[Step]*Step
	procedures map[uint64]*procedure // by address
	skipped    map[[2]uint64]uint64  // by an outer call and a callee: the call between them, or 0
}

// NewTable indexes a binary. Damage costs the entries that it touches, and stacks stop there.
func NewTable(object *objfile.File) *Table {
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
	return &Table{
		object: object, loaded: index(loaded), isGo: object.Section(".go.buildinfo") != nil, isCLibrary: isCLibrary(object),
		steps: map[uint64]*Step{}, distinct: map[Step]*Step{}, procedures: map[uint64]*procedure{}, skipped: map[[2]uint64]uint64{},
		debug: sync.OnceValue(func() *unwind.Index {
			data, _ := object.DebugSection("frame").Data()
			return index(unwind.Sections{DebugFrame: data})
		}),
	}
}

// StepAt returns the step from the code at a file offset.
func (t *Table) StepAt(offset uint64) *Step {
	const mostKept = 1 << 17 // bounds the memory of a recorder that runs for days
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.steps[offset]; s != nil {
		return s
	}
	var step Step
	if addr, loaded := t.object.AddrOfOffset(offset); loaded {
		step = t.find(addr)
	}
	if t.distinct[step] == nil {
		t.distinct[step] = new(step)
	}
	if len(t.steps) == mostKept {
		clear(t.steps)
	}
	t.steps[offset] = t.distinct[step]
	return t.distinct[step]
}

func (t *Table) find(addr uint64) Step {
	step := t.findWay(addr)
	step.framePointer = t.framePointerUse(&step)
	return step
}

func (t *Table) findWay(addr uint64) Step {
	rule, err := t.loaded.Rule(addr)
	if errors.Is(err, unwind.ErrNoEntry) {
		rule, err = t.debug().Rule(addr)
	}
	switch section := t.object.CodeSectionAt(addr); {
	case err == nil:
		return Step{way: byRule, Rule: rule}
	case !errors.Is(err, unwind.ErrNoEntry):
		return Step{way: noWay}
	case section != nil && (strings.HasPrefix(section.Name, ".plt") || section.Name == ".iplt"):
		return Step{way: asStub}
	case section != nil && addr == section.Addr && (section.Name == ".init" || section.Name == ".fini"):
		return Step{way: asStub} // a library's first page fault is here
	case addr-t.object.Entry < entrySize && t.startsProcess(addr):
		return Step{way: noCaller}
	}
	return Step{way: byFramePointer}
}

// startsProcess reports whether addr is in the code at the entry point, before any that has rules.
func (t *Table) startsProcess(addr uint64) bool {
	return len(t.loaded.Entries) > 0 && len(t.loaded.Overlapping(t.object.Entry, addr)) == 0
}
