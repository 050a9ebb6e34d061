// Package report prints the views of a cost tree as text, JSON and CSV.
//
// All three take their rows from package table, so they agree. Names from
// binaries and profiles are inert in each.
package report

import (
	"fmt"
	"strings"

	"github.com/loopscope/loopscope/internal/attribute"
	"github.com/loopscope/loopscope/internal/source"
	"github.com/loopscope/loopscope/internal/view/table"
)

// A View is one arrangement of the costs.
type View string

// The views.
const (
	Summary  View = "summary"
	Loops    View = "loops"
	TopDown  View = "top-down"
	BottomUp View = "bottom-up"
	Flat     View = "flat"
	Source   View = "source"
)

// Options say what to print.
type Options struct {
	View View
	Keys []table.Key // of the flat view
	table.Options
	Full      bool // text has whole names and paths
	AllEvents bool // text has every event, however wide that is
	Ratios    []Ratio
	// ReadSource finds a file that a module's debug info names.
	ReadSource func(module *attribute.Module, path string) source.File
}

func (o Options) table(r *attribute.Result) *table.Table {
	switch o.View {
	case TopDown:
		return table.TopDown(r, o.Options)
	case BottomUp:
		return table.BottomUp(r, o.Options)
	case Flat:
		return table.Flat(r, o.Keys, o.Options)
	case Source:
		return table.Source(r, o.Options)
	}
	return table.Loops(r, o.Options)
}

// A Ratio is one event over another.
type Ratio struct {
	Name        string
	Over, Under int // indices of events
}

// ParseRatios reads "A/B" for two of a result's events. With none given, it
// returns instructions per cycle if both were measured.
func ParseRatios(r *attribute.Result, specs []string) ([]Ratio, error) {
	if len(specs) == 0 {
		if ratio, ok := parseRatio(r, "instructions/cycles"); ok {
			ratio.Name = "IPC"
			return []Ratio{ratio}, nil
		}
	}
	var ratios []Ratio
	for _, spec := range specs {
		ratio, ok := parseRatio(r, spec)
		if !ok {
			return nil, fmt.Errorf("--ratio %s: want A/B, two of the events %s", spec, strings.Join(r.EventNames(), ", "))
		}
		ratios = append(ratios, ratio)
	}
	return ratios, nil
}

// parseRatio tries every slash, since the names of raw events have their own.
func parseRatio(r *attribute.Result, spec string) (Ratio, bool) {
	names := r.EventNames()
	for i, c := range spec {
		if c == '/' {
			over, under := attribute.FindEvent(names, spec[:i]), attribute.FindEvent(names, spec[i+1:])
			if over >= 0 && under >= 0 {
				return Ratio{spec, over, under}, true
			}
		}
	}
	return Ratio{}, false
}

// of gives the ratio of one measure of a row, unless it would divide by zero.
func (q Ratio) of(row table.Row, measure func(table.Cell) table.Measure) (float64, bool) {
	under := measure(row.Cells[q.Under]).Value
	return measure(row.Cells[q.Over]).Value / under, under != 0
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

// sourceFiles reads each file once.
type sourceFiles struct {
	r     *attribute.Result
	read  func(*attribute.Module, string) source.File
	files map[string]source.File
}

// of returns a row's file. One that is known to be another version has no lines.
func (s *sourceFiles) of(row table.Row) source.File {
	file, known := s.files[row.At.File]
	if !known && row.At.File != "" {
		file = s.read(&s.r.Modules[s.r.Scopes[row.Scope].Module], row.At.File)
		if file.Status == source.Changed {
			file.Lines = nil
		}
		s.files[row.At.File] = file
	}
	return file
}

func (s *sourceFiles) line(row table.Row) string {
	if lines := s.of(row).Lines; 0 < row.At.Line && int(row.At.Line) <= len(lines) {
		return lines[row.At.Line-1]
	}
	return ""
}

func (o Options) sourceFiles(r *attribute.Result) *sourceFiles {
	return &sourceFiles{r, o.ReadSource, map[string]source.File{}}
}
