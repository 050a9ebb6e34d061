// Package report prints the views of a cost tree as text, JSON and CSV.
//
// All three take their rows from package table, so they agree. Names from
// binaries and profiles are inert in each.
package report

import (
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/gate"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// A View is one arrangement of the costs.
type View string

// The views.
const (
	Summary   View = "summary"
	Loops     View = "loops"
	TopDown   View = "top-down"
	BottomUp  View = "bottom-up"
	Flat      View = "flat"
	Source    View = "source"
	Diagnosis View = "diagnosis"
	Imbalance View = "imbalance"
	Timeline  View = "timeline" // needs a result with Times and an Origin
)

// Options say what to print.
type Options struct {
	View View
	Keys []table.Key // of the flat view
	table.Options
	Full      bool // text has whole names and paths
	AllEvents bool // text has every event, however wide that is
	Ratios    []Ratio
	Gate      *gate.Verdict // shown in text and JSON; may be nil
	Intervals int           // of the timeline, at most; 0 for as many as the samples support
	Sources   source.Finder // for the source view
	// Diagnose fills in the diagnoses of the loops that a view is about to show. It may be nil.
	Diagnose func([]attribute.ScopeID) error
}

func (o Options) table(r *attribute.Result) *table.Table {
	switch o.View {
	case TopDown:
		return table.TopDown(r, o.Options)
	case BottomUp:
		return table.BottomUp(r, o.Options)
	case Flat:
		return table.Flat(r, o.Keys, o.Options)
	case Imbalance:
		return table.Imbalances(r, o.Options)
	case Source:
		return table.Source(r, o.Options)
	}
	return table.Loops(r, o.Options)
}

func own(c table.Cell) table.Measure       { return c.Own }
func inclusive(c table.Cell) table.Measure { return c.Inclusive }

// kind names what a row is, for JSON and CSV.
func kind(r *attribute.Result, row table.Row) string {
	if row.Class == table.OfScope {
		return r.Scopes[row.Scope].Kind.String()
	}
	return [...]string{table.OfKeys: "sum", table.OfRuntime: "runtime", table.OfOutside: "outside", table.OfRest: "rest"}[row.Class]
}

// sourceFiles are the files of the source view, by their recorded paths.
type sourceFiles map[string]source.File

// readSources reads the files that rows lie in.
func (o Options) readSources(r *attribute.Result, t *table.Table) (sourceFiles, error) {
	files := sourceFiles{}
	if o.View != Source {
		return files, nil
	}
	paths := make([][]string, len(r.Modules))
	for _, row := range t.Rows {
		if _, known := files[row.At.File]; !known && row.At.File != "" {
			module := r.Scopes[row.Scope].Module
			files[row.At.File], paths[module] = source.File{}, append(paths[module], row.At.File)
		}
	}
	for module, paths := range paths {
		if len(paths) == 0 {
			continue
		}
		m := &r.Modules[module]
		records, err := source.Records(m.Binary, m.Kind, m.Evidence, paths)
		if err != nil {
			return nil, err
		}
		for i, record := range records {
			files[paths[i]] = o.Sources.Read(record)
		}
	}
	return files, nil
}

func (s sourceFiles) line(at attribute.Position) string {
	if lines := s[at.File].Lines; 0 < at.Line && int(at.Line) <= len(lines) {
		return lines[at.Line-1]
	}
	return ""
}
