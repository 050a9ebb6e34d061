// Package nestview prints loop nests as text, JSON, CSV and DOT.
//
// Procedures are formatted in parallel and written in a fixed order as they
// are ready, so memory does not grow with the binary.
package nestview

import (
	"context"
	"io"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/source"
)

// A Format is a kind of output.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
	CSV  Format = "csv"
	DOT  Format = "dot" // control-flow graphs
)

// Options say how much is shown.
type Options struct {
	Format     Format
	Full       bool // whole names and paths, and no folding
	NoDemangle bool
	Explain    bool
	Asm        bool
	Sources    source.Finder       // for the text of source lines in listings
	Diagnoser  *findings.Diagnoser // nil for no diagnoses
}

// A layout is one format. Only procedure is called concurrently.
type layout interface {
	// procedure formats one procedure.
	procedure(m *looplist.Module, n *nest.Nest) ([]byte, error)
	// before gives what precedes a procedure's text; first is whether it is the first of its module.
	before(m *looplist.Module, first bool) []byte
	// end gives what follows the last procedure.
	end(outcome *looplist.Outcome) []byte
}

// Write prints the chosen loops of an input.
func Write(ctx context.Context, w io.Writer, s *looplist.Input, o Options) (*looplist.Outcome, error) {
	var l layout
	switch o.Format {
	case JSON:
		l = &jsonLayout{Options: o}
	case CSV:
		l = &csvLayout{Options: o}
	case DOT:
		l = dotLayout{o}
	default:
		l = &textLayout{Options: o}
	}
	var current *looplist.Module
	outcome, err := looplist.Run(ctx, s, l.procedure, func(m *looplist.Module, formatted []byte) error {
		_, err := w.Write(l.before(m, m != current))
		if current = m; err == nil {
			_, err = w.Write(formatted)
		}
		return err
	})
	if err == nil {
		_, err = w.Write(l.end(outcome))
	}
	return outcome, err
}

func (o Options) name(readable, link string) string {
	switch {
	case o.NoDemangle && link != "":
		return link
	case o.Full:
		return readable
	}
	return names.Short(readable)
}

// briefName is for a name that stands beside a position.
func (o Options) briefName(readable, link string) string {
	if o.Full || o.NoDemangle {
		return o.name(readable, link)
	}
	return nest.Brief(readable)
}

func (o Options) where(p inline.Position) string {
	return nest.Where(p, o.Full)
}
