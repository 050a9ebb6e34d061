package attribute

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/rates"
	"github.com/loopscope/loopscope/internal/profile"
)

// Kind says what a scope is.
type Kind uint8

// The kinds of scope.
const (
	KindRoot      Kind = iota
	KindProcedure      // a machine frame
	KindInline         // an inlined call
	KindLoop           // a source loop, with all its machine versions
	KindLine
	KindMarker  // a frame that the profiler made up, such as <thread root>
	KindUnknown // cost that cannot be attributed; see Scope.Reason
)

func (k Kind) String() string {
	return [...]string{"root", "procedure", "inline", "loop", "line", "marker", "unknown"}[k]
}

// A Reason says why cost could not be attributed. A scope with
// profile.UnwindStopped holds the stacks whose outer frames are lost; their
// inner frames are attributed.
type Reason = profile.Reason

// A Position is a line of a source file.
type Position = inline.Position

// A Scope is a piece of a program, whoever called it.
type Scope struct {
	Kind   Kind
	Parent ScopeID // the scope around it in its procedure; NoScope for a frame
	Module ModuleID

	// Name is the short name of a procedure, an inlined callee, a marker or
	// something unknown. FullName has the arguments and template arguments.
	Name, FullName string
	StructureName  string // with Options.MachineScopes: the name in the module's structure file
	// Position is the declaration of a procedure or an inlined callee, or the
	// place of a loop or a line.
	Position
	Call    Position // of an inlined call: the call site
	Address uint64   // a procedure's entry, or a loop's first header

	Library bool   // the code is not the user's own
	Wrapper bool   // an inlined call from a library's code to a library's code
	Runtime string // the runtime whose code it is, or the library that it only waits in
	Reason  Reason // of KindUnknown, and of a procedure that has no name
	// BaseOnly says that only the base run has the scope, so its position is that build's.
	BaseOnly bool

	Number   string    // of a loop: its number in the procedure's nest, such as 2.1
	Label    string    // of a loop in a library's file: the user's nearest frame
	Vector   string    // of a loop: that of its costliest version, or else of its widest; "" if unknown
	Versions []Version // of a loop
	// Diagnosis is that of a loop's main version. It is nil until Result.Diagnose, and where the code cannot be analysed.
	Diagnosis *findings.Diagnosis
	// Measured is what the samples' registers show of a loop. It is nil if the profile has none.
	Measured *rates.Measured

	// Nest is the analysis of a procedure. It is kept if the procedure has a
	// loop among the scopes, or with Options.KeepNests.
	Nest *nest.Nest

	flow *dataflow.Procedure // see Result.Flow
	link string              // of a procedure or an inlined callee
}

// A Version is one machine loop of a source loop.
type Version struct {
	*nest.Loop
	Share float64 // of the loop's own cost in the first event that it has any of, from 0 to 1
}

// MainVersion returns a loop's costliest version, or else its first.
func (s *Scope) MainVersion() Version {
	if len(s.Versions) == 0 {
		return Version{Loop: &nest.Loop{}}
	}
	return slices.MaxFunc(s.Versions, func(a, b Version) int { return cmp.Compare(a.Share, b.Share) })
}

// Title names a scope as a frame of a stack: a loop is "loop at FILE:LINE" and
// its label, and a line is "FILE:LINE".
func (r *Result) Title(id ScopeID) string {
	s := &r.Scopes[id]
	switch s.Kind {
	case KindLoop:
		if s.Label != "" {
			return "loop at " + r.Where(id) + " " + s.Label
		}
		return "loop at " + r.Where(id)
	case KindLine:
		return r.Where(id)
	}
	return s.Name
}

// Where gives a scope's position, or its module and address if it has none.
func (r *Result) Where(id ScopeID) string {
	s := &r.Scopes[id]
	switch at := s.Position; {
	case at.File != "" && (at.Line != 0 || s.Kind != KindLoop):
		return at.String()
	case s.Kind == KindLoop:
		return r.Modules[s.Module].Name + "+0x" + strconv.FormatUint(s.Address, 16)
	}
	return r.Modules[s.Module].Name
}

// LoopAround returns the innermost loop at or around a scope, or NoScope.
func (r *Result) LoopAround(id ScopeID) ScopeID {
	for id != NoScope && r.Scopes[id].Kind != KindLoop {
		id = r.Scopes[id].Parent
	}
	return id
}

// Frame returns the procedure, marker or unknown frame that holds a scope.
func (r *Result) Frame(id ScopeID) ScopeID {
	for r.Scopes[id].Parent != NoScope {
		id = r.Scopes[id].Parent
	}
	return id
}
