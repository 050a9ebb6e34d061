package debuginfo

import (
	"cmp"
	"slices"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/objfile"
)

// releaseStride is how much of a section may stay mapped after it was read.
const releaseStride = 4 << 20

// A releaser gives back the pages of one section in bulk, since each call interrupts every other core.
type releaser struct {
	mu    sync.Mutex
	done  []inline.Range // offsets in the section
	bytes uint64
}

func (r *releaser) release(file *objfile.File, section []byte, done inline.Range) {
	r.mu.Lock()
	r.done, r.bytes = append(r.done, done), r.bytes+done.Len()
	var due []inline.Range
	if r.bytes >= releaseStride {
		due, r.done, r.bytes = r.done, nil, 0
	}
	r.mu.Unlock()

	slices.SortFunc(due, func(a, b inline.Range) int { return cmp.Compare(a.Start, b.Start) })
	for len(due) > 0 {
		run := due[0]
		for due = due[1:]; len(due) > 0 && due[0].Start <= run.End+releaseStride/4; due = due[1:] {
			run.End = max(run.End, due[0].End)
		}
		file.Release(section[run.Start:run.End])
	}
}

// doneWith says that a unit's entries will not be read again soon.
func (s *source) doneWith(h header) {
	switch done := (inline.Range{Start: h.offset, End: h.end}); {
	case h.kind == unitLineOnly:
	case s.skeleton != nil: // it has no other unit to wait for
		s.file.Release(s.info)
	default:
		s.infoPages.release(s.file, s.info, done)
	}
}
