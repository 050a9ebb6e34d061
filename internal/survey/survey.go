// Package survey visits the loop nests of one input: a binary, the GPU
// binaries that it carries, or a structure file.
//
// Only the procedures that are asked for are analysed. They come in a fixed
// order at any number of threads.
package survey

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/nest"
	"github.com/loopscope/loopscope/internal/source"
	"github.com/loopscope/loopscope/structxml"
)

// Options say what is visited.
type Options struct {
	Binary    banal.Options
	Own       *nest.Own
	Functions []*regexp.Regexp // none stands for all
	Targets   []string         // Host or GPU architectures; none stands for all
	Filter    nest.Filter
	// Loopless visits a procedure that was asked for by name or address even if it has no loop.
	Loopless bool
	// KeepOpen leaves each Module's binary open until Close.
	KeepOpen bool
	Verbose  bool      // the notes list all damage
	Progress io.Writer // for a bar; may be nil
}

// Host is the target that stands for the input itself, as against what it carries.
const Host = "host"

// A Module is one binary.
type Module struct {
	Name     string
	Binary   *banal.Binary // nil for a structure file
	HasFacts bool

	built time.Time
}

// SourceRecord describes a source file of the module, so that a changed one is noticed.
func (m *Module) SourceRecord(path string) source.Record {
	record := source.Record{Path: path, Built: m.built}
	if files, err := m.Binary.SourceFiles([]string{path}); err == nil {
		record.MD5 = files[path].MD5
	}
	return record
}

// A Survey is an open input.
type Survey struct {
	Options
	path      string
	modified  time.Time
	structure io.Reader // nil for a binary
	open      []io.Closer
}

// Open tells a structure file from a binary by its content.
func Open(path string, o Options) (*Survey, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Survey{Options: o, path: path, open: []io.Closer{file}}
	if info, err := file.Stat(); err == nil {
		s.modified = info.ModTime()
	}
	const sniffed = 8 << 10
	in := bufio.NewReaderSize(file, sniffed)
	if start, _ := in.Peek(sniffed); structxml.Sniff(start) { // opening it as a binary reports any error
		s.structure = in
	}
	return s, nil
}

// IsStructureFile reports whether the input has no code to read.
func (s *Survey) IsStructureFile() bool { return s.structure != nil }

// Close closes the input.
func (s *Survey) Close() (err error) {
	for i := len(s.open) - 1; i >= 0; i-- {
		err = errors.Join(err, s.open[i].Close())
	}
	s.open = nil
	return err
}

// An Outcome is what a run found.
type Outcome struct {
	Procedures int      // that were asked for, with or without loops
	Loops      int      // in those
	Chosen     int      // among them
	HasFacts   bool     // some module's processor has facts and listings
	Notes      []string // what the results lack, a line each
}

// A run is one pass over a survey.
type run[T any] struct {
	*Survey
	Outcome
	format  func(*Module, *nest.Nest) (T, error)
	consume func(*Module, T) error
}

// Run calls format, concurrently, with each procedure that has a chosen loop,
// and consume with the results, in order. A nest is valid only during its call,
// unless KeepOpen is set. It is an error if no procedure is as the options ask.
func Run[T any](ctx context.Context, s *Survey, format func(*Module, *nest.Nest) (T, error), consume func(*Module, T) error) (*Outcome, error) {
	r := &run[T]{Survey: s, format: format, consume: consume}
	read := r.binary
	if s.IsStructureFile() {
		read = r.structureFile
	}
	if err := read(ctx); err != nil {
		return &r.Outcome, err
	}
	switch {
	case r.Procedures == 0:
		return &r.Outcome, fmt.Errorf("%s: %s", s.path, s.nothingMatches())
	case r.Loops == 0 && !s.Loopless:
		r.note("no loops were found")
	case r.Chosen == 0 && !s.Loopless:
		r.note(fmt.Sprintf("the filters leave none of its %d loops", r.Loops))
	}
	return &r.Outcome, nil
}

func (o *Options) nothingMatches() string {
	switch {
	case len(o.Functions) > 0 && len(o.Filter.Addresses) == 0:
		return "no procedure matches --func; a function that was inlined everywhere is no procedure, so look for its loops with --file"
	case len(o.Filter.Addresses) > 0:
		return "no procedure is at that address; give it as the binary has it, not as a running process does"
	}
	return "it holds no code"
}

func (r *run[T]) note(message string) { r.Notes = append(r.Notes, r.path+": "+message) }

// A batch is the results of some procedures.
type batch[T any] struct {
	results                   []T
	procedures, loops, chosen int
}

func (r *run[T]) visit(m *Module, p *inline.Proc, b *batch[T]) error {
	b.procedures++
	b.loops += p.Tree.NumLoops()
	wanted := r.Loopless && len(r.Functions)+len(r.Filter.Addresses) > 0
	if p.Tree.NumLoops() == 0 && !wanted {
		return nil
	}
	if r.KeepOpen {
		p = p.Clone()
	}
	n := nest.Build(p, r.Own)
	chosen := n.Choose(r.Filter)
	if b.chosen += chosen; chosen == 0 && !wanted {
		return nil
	}
	if m.HasFacts {
		if err := n.Measure(m.Binary); err != nil {
			return err
		}
	}
	result, err := r.format(m, n)
	b.results = append(b.results, result)
	return err
}

func (r *run[T]) deliver(m *Module, b *batch[T]) error {
	r.Procedures, r.Loops, r.Chosen = r.Procedures+b.procedures, r.Loops+b.loops, r.Chosen+b.chosen
	for _, result := range b.results {
		if err := r.consume(m, result); err != nil {
			return err
		}
	}
	return nil
}
