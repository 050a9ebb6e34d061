// Package structxml writes and reads HPCToolkit's structure files, version 4.9.
//
// Both directions stream, one procedure at a time. What Write gives depends on
// its source alone, not on the number of goroutines, and keeps the rules that
// hpcprof enforces. Read accepts hpcstruct's files as well as ours.
package structxml

import (
	"path"
	"strings"

	"github.com/loopscope/loopscope/inline"
)

// FormatVersion is the version of HPCToolkit's format that we write.
const FormatVersion = "4.9"

// A Module describes the binary that a structure file is for.
type Module struct {
	Path     string // as a profile's load map has it
	HasCalls bool   // it has the call instructions of GPU code
	Library  bool   // a shared library, whose name follows each procedure's in the file

	// Ours only: hpcprof ignores them, and hpcstruct's files lack them.
	BuildID string
	Version string // of the loopscope that wrote the file
	Recipe  string // what else the content depends on, in the writer's own words
}

// Label stands for the module in names, and for the file of code that has none.
func (m *Module) Label() string { return "[" + path.Base(m.Path) + "]" }

// Title returns a procedure's name as the module's structure file has it.
func (m *Module) Title(p *inline.Proc) string {
	switch {
	case p.Title != "":
		return p.Title
	case m.labels(p, m.Label()):
		return p.Name + " " + m.Label()
	}
	return p.Name
}

// labels reports whether the module's label follows a procedure's name.
func (m *Module) labels(p *inline.Proc, label string) bool {
	return m.Library && !strings.HasSuffix(p.Name, label)
}

// A Source gives procedures in batches. A *banal.Plan is one.
type Source interface {
	// Len returns the number of batches.
	Len() int
	// Batch calls visit with each procedure of batch i, in a fixed order. It is
	// called concurrently, once for each i. All procedures share one string table.
	Batch(i int, visit func(*inline.Proc) error) error
}

// Procs is a Source for procedures that are in memory.
type Procs []*inline.Proc

// Len implements Source.
func (p Procs) Len() int { return len(p) }

// Batch implements Source.
func (p Procs) Batch(i int, visit func(*inline.Proc) error) error { return visit(p[i]) }

// Names that hpcviewer's users know.
const (
	UnknownFile = "<unknown>" // of an inlined call that has none
	fileChange  = "<inline>"
)
