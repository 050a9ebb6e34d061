package banal

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// A lossKind is what a fault cost.
type lossKind uint8

const (
	missingFile lossKind = iota
	damagedTable
	damagedUnit
	damagedProc
	loopsSkipped
	numLossKinds
)

// A loss is counted once, however often its unit or procedure is analysed.
type loss struct {
	kind      lossKind
	id, cause int
}

// A log collects what the user should know about the results.
type log struct {
	mu     sync.Mutex
	notes  []string
	losses map[loss]error
	doubts map[uint64]doubt // by entry
}

func (b *Binary) note(message string) {
	b.log.mu.Lock()
	defer b.log.mu.Unlock()
	b.log.notes = append(b.log.notes, message)
}

// tolerate records a fault and returns nil if the work may go on without what it cost.
// A bug of ours is no damage, and is never tolerated.
func (b *Binary) tolerate(kind lossKind, id int, err error) error {
	if err == nil {
		return nil
	}
	causes := flatten(err)
	if _, isBug := errors.AsType[*objfile.PanicError](err); isBug {
		return err
	} else if errors.Is(err, objfile.ErrChanged) {
		return objfile.ErrChanged
	} else if b.options.Strict {
		return causes[0]
	}
	b.log.mu.Lock()
	defer b.log.mu.Unlock()
	if b.log.losses == nil {
		b.log.losses = map[loss]error{}
	}
	for i, cause := range causes {
		key := loss{kind, id, i}
		if missing, ok := errors.AsType[*debuginfo.MissingError](cause); ok {
			key.kind, cause = missingFile, missing
			if kind == damagedTable {
				key.id = -1
			}
		}
		b.log.losses[key] = cause
	}
	return nil
}

// unlessShrunk reads mapped files for a caller that has no error to return. If
// a file has shrunk, read stops early and its result stays unknown. A bug panics.
func unlessShrunk(read func()) {
	if bug, ok := errors.AsType[*objfile.PanicError](objfile.Guard(func() error { read(); return nil })); ok {
		panic(fmt.Errorf("%w\n%s", bug, bug.Stack))
	}
}

func flatten(err error) []error {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var causes []error
	for _, cause := range joined.Unwrap() {
		causes = append(causes, flatten(cause)...)
	}
	return causes
}

func (l *log) sortedLosses() []loss {
	return slices.SortedFunc(maps.Keys(l.losses), func(a, b loss) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), a.id-b.id, a.cause-b.cause)
	})
}

// Damage returns every fault met so far, in a fixed order.
func (b *Binary) Damage() []error {
	b.log.mu.Lock()
	defer b.log.mu.Unlock()
	var errs []error
	for _, key := range b.log.sortedLosses() {
		errs = append(errs, b.wrap(b.log.losses[key]))
	}
	return errs
}

// Notes returns what the user should be told, a line each: missing debug
// information, and a count of each kind of damage. Analysis adds to them, so ask last.
func (b *Binary) Notes() []string {
	b.log.mu.Lock()
	defer b.log.mu.Unlock()
	notes := slices.Clone(b.log.notes)
	var first [numLossKinds]error
	var count [numLossKinds]int
	for _, key := range b.log.sortedLosses() {
		first[key.kind] = cmp.Or(first[key.kind], b.log.losses[key])
		count[key.kind]++
	}
	for kind, cause := range first {
		if cause != nil {
			notes = append(notes, lossKind(kind).describe(count[kind], cause))
		}
	}
	notes = append(notes, b.log.describeDoubts()...)
	for i, note := range notes {
		notes[i] = b.file.Path + ": " + note
	}
	return notes
}

func (k lossKind) describe(count int, first error) string {
	switch k {
	case missingFile:
		return fmt.Sprintf("inlined calls or their names are incomplete without %s: %v (-v lists the paths tried)", text.Count(count, "debug file"), first)
	case damagedTable:
		return fmt.Sprintf("passed over %s in its tables, first: %v", text.Count(count, "damaged part"), first)
	case damagedUnit:
		return fmt.Sprintf("lines or inlined calls are missing for %s, first: %v", text.Count(count, "damaged unit"), first)
	case loopsSkipped:
		return fmt.Sprintf("loops are missing for %s, first: %v", text.Count(count, "procedure"), first)
	default:
		return fmt.Sprintf("lines and inlined calls are missing for %s, first: %v", text.Count(count, "damaged procedure"), first)
	}
}

func (b *Binary) noteWhatIsMissing(debug *objfile.File) {
	if b.index.hasLines || debug.HasDWARF() {
		return
	}
	const lost = "no debug info, so no lines or inlined calls; "
	link, _ := b.file.DebugLink()
	switch rejected := b.finder.Rejected(); {
	case len(rejected) > 0:
		b.note(lost + "did not use " + rejected[0])
	case b.goTable != nil && b.goTable.HasInlinedCalls():
	case b.goTable != nil:
		b.note("no DWARF, so no inlined calls; link without -s and -w to get them")
	case b.Machine() == elf.EM_CUDA:
		b.note(lost + "build with nvcc -lineinfo")
	case link != "":
		b.note(lost + "its debug file " + link + " was not found: install it, or name its place with --debug-dir (-v lists the paths tried)")
	default:
		b.note(lost + "build with -g, or name the place of its debug file with --debug-dir")
	}
}
