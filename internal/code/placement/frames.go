package placement

import (
	"math"
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/scratch"
)

// A framePath is the frames that each hold over half of a loop's code. They form
// one path from the procedure down, and the loop's statement is in one of them.
type framePath struct {
	proc    *inline.Proc
	levels  []level
	size    int64
	frames  []frame         // by NodeID; zero unless touched
	touched []inline.NodeID // the frames with code in the loop, parents first
}

type frame struct {
	size    int64 // its callees' code included
	touched bool
	level   int32         // of the nearest frame of the path, itself or around it
	via     inline.NodeID // the call by which it hangs from that frame; Root if it is on the path
}

// A level is one frame of the path, and what the loop shows of it.
type level struct {
	frame       inline.NodeID
	file        inline.StringID
	declared    int32     // the line of its function; 0 if unknown
	first, last int32     // of the lines with code in the loop, calls included
	firstMarker int32     // the lowest line on which a statement begins in the loop
	finished    column    // of the markers that seem to end before the loop, the first of the last ones that are indented alike
	lastMarker  int32     // the highest; 0 if there is none
	opener      column    // of the markers that stand furthest left, the last
	brace       int32     // see outcome
	leftmost    [2]column // the two lowest columns in the loop

	entered       bool // the call that made this frame happens in the loop
	surelyEntered bool // by a marker that cannot be from the code before the loop
	surelyMarked  bool // likewise, some statement of the frame begins in the loop
	opensWithTest bool // its first statement can leave the loop
	passing       bool // it has nothing in the loop but a call that began before
	penalty       int32
}

const noLine = math.MaxInt32

// start returns the lowest line that surely belongs to the loop.
func (l *level) start() int32 {
	if l.firstMarker != noLine {
		return l.firstMarker
	}
	return l.first
}

// spans reports whether a line must lie in the level's function: between its declaration and code of its own.
func (l *level) spans(file inline.StringID, line int32) bool {
	return line <= l.last && file == l.file && (line >= l.first || l.declared > 0 && line >= l.declared)
}

// surrounds reports whether the loop has lines both above and below a pathLine of the level.
func (l *level) surrounds(at pathLine) bool {
	return at.file == l.file && l.start() < at.line && at.line < l.last
}

func (s *framePath) reset(proc *inline.Proc) {
	s.proc, s.touched = proc, s.touched[:0]
	s.frames = scratch.Zeroed(s.frames, proc.Tree.Len())
}

func (s *framePath) find(b *body) {
	for _, id := range s.touched {
		s.frames[id] = frame{}
	}
	s.touched, s.levels = append(s.touched[:0], inline.Root), s.levels[:0]
	s.frames[inline.Root].touched = true
	s.weigh(b.code)
	s.weigh(b.nested)
	for _, id := range slices.Backward(s.touched[1:]) {
		s.frames[s.proc.Tree.Parent(id)].size += s.frames[id].size
	}
	if s.size = s.frames[inline.Root].size; s.size == 0 {
		return
	}
	s.chooseLevels()
	if s.measure(b); s.forgetEmptyFiles() {
		s.measure(b)
	}
	for l := range s.levels {
		if level := &s.levels[l]; level.first == noLine && level.last > 0 {
			level.first = level.last
		}
	}
}

// forgetEmptyFiles lets a level take the file of its code if its function's
// own has none in the loop, as with included text. It reports whether any does.
func (s *framePath) forgetEmptyFiles() (found bool) {
	for l := range s.levels {
		if level := &s.levels[l]; level.last == 0 && level.file != 0 {
			level.file, found = 0, true
		}
	}
	return found
}

func (s *framePath) weigh(pieces []lineBytes) {
	for _, code := range pieces {
		from := len(s.touched)
		for id := code.Frame; !s.frames[id].touched; id = s.proc.Tree.Parent(id) {
			s.frames[id].touched, s.touched = true, append(s.touched, id)
		}
		slices.Reverse(s.touched[from:])
		s.frames[code.Frame].size += code.size
	}
}

func (s *framePath) chooseLevels() {
	for _, id := range s.touched {
		f, parent := &s.frames[id], &s.frames[s.proc.Tree.Parent(id)]
		if 2*f.size <= s.size {
			if f.level, f.via = parent.level, parent.via; f.via == inline.Root {
				f.via = id
			}
			continue
		}
		call, inlined := s.proc.Tree.Call(id)
		if !inlined {
			call.DeclFile, call.DeclLine = s.proc.File, s.proc.Line
		}
		f.level = int32(len(s.levels))
		s.levels = append(s.levels, level{
			frame: id, file: call.DeclFile, declared: call.DeclLine,
			first: noLine, firstMarker: noLine, leftmost: [2]column{noColumn, noColumn},
		})
	}
}

// A pathLine is a line in a frame of the path.
type pathLine struct {
	level int32
	file  inline.StringID
	line  int32
}

// project returns where a position of the loop's code shows in the nearest frame of the path.
func (s *framePath) project(at FrameLine) (seen pathLine, inlined bool) {
	f := &s.frames[at.Frame]
	if f.via == inline.Root {
		return pathLine{f.level, at.File, at.Line}, false
	}
	call, _ := s.proc.Tree.Call(f.via)
	return pathLine{f.level, call.File, call.Line}, true
}

func (s *framePath) frameLine(at pathLine) FrameLine {
	return FrameLine{s.levels[at.level].frame, at.file, at.line}
}

// levelOf returns the level of a frame, if it is on the path.
func (s *framePath) levelOf(id inline.NodeID) (int32, bool) {
	f := &s.frames[id]
	return f.level, f.touched && f.via == inline.Root
}

// callSite returns the call that leads to a level from the one above.
func (s *framePath) callSite(level int32) pathLine {
	call, _ := s.proc.Tree.Call(s.levels[level].frame)
	return pathLine{level - 1, call.File, call.Line}
}

// measure finds the lines of each level: those of its own code, inner loops and calls.
func (s *framePath) measure(b *body) {
	for _, pieces := range [...][]lineBytes{b.code, b.nested} {
		for _, code := range pieces {
			if f := &s.frames[code.Frame]; f.via == inline.Root {
				s.levels[f.level].include(code.File, code.Line)
			}
		}
	}
	for _, id := range s.touched[1:] {
		if parent := &s.frames[s.proc.Tree.Parent(id)]; parent.via == inline.Root {
			call, _ := s.proc.Tree.Call(id)
			s.levels[parent.level].include(call.File, call.Line)
		}
	}
}

// include widens the level by a line of its code. A line above the function or
// in another file comes from a row that outlasts its frame. The function's own
// line is that of spills and parameters, and so does not count as the first.
func (l *level) include(file inline.StringID, line int32) {
	switch {
	case line == 0:
	case file == l.file && line == l.declared:
		l.last = max(l.last, line)
	case file == l.file && line > l.declared:
		l.first, l.last = min(l.first, line), max(l.last, line)
	case l.file == 0:
		l.file, l.declared, l.first, l.last = file, 0, line, line
	}
}
