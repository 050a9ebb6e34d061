// Package looplist visits the loop nests of one input: a binary, the GPU
// binaries that it carries, or a structure file.
//
// Only the procedures that are asked for are analysed. They come in a fixed
// order at any number of threads.
package looplist

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/structxml"
)

// Options say what is visited.
type Options struct {
	Binary    banal.Options
	Own       *nest.Own
	Functions Patterns // none stands for all; if no procedure matches, they are tried on inlined functions
	Targets   []string // Host or GPU architectures; none stands for all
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
	// InputHasGPUCode is the same for all the modules of an input.
	InputHasGPUCode bool
}

// An Input is an open input.
type Input struct {
	Options
	path       string
	file       *os.File
	structure  *bufio.Reader // nil for a binary
	open       []io.Closer
	everything bool // procedures without chosen loops are visited too
}

// Open tells a structure file from a binary by its content.
func Open(path string, o Options) (*Input, error) {
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	s := &Input{Options: o, path: path, file: file, open: []io.Closer{file}}
	const sniffed = 8 << 10
	in := bufio.NewReaderSize(file, sniffed)
	if start, _ := in.Peek(sniffed); structxml.Sniff(start) { // opening it as a binary reports any error
		s.structure = in
	}
	return s, nil
}

// IsStructureFile reports whether the input has no code to read.
func (s *Input) IsStructureFile() bool { return s.structure != nil }

// Close closes the input.
func (s *Input) Close() (err error) {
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
	Notes      []string // what the results lack, a line each
}

// A run is one pass over an input.
type run[T any] struct {
	*Input
	Outcome
	format  func(*Module, *nest.Nest) (T, error)
	consume func(*Module, T) error

	hasGPUCode bool
	undecoded  bool // some module is for a processor whose loops we cannot find
}

// Run calls format, concurrently, with each procedure that has a chosen loop,
// and consume with the results, in order. A nest is valid only during its call,
// unless KeepOpen is set. It is an error if no procedure is as the options ask.
func Run[T any](ctx context.Context, s *Input, format func(*Module, *nest.Nest) (T, error), consume func(*Module, T) error) (*Outcome, error) {
	r := &run[T]{Input: s, format: format, consume: consume}
	err := r.read(ctx)
	switch {
	case err != nil:
	case r.Procedures == 0 && len(s.Filter.Addresses) > 0 && len(s.Functions) > 0:
		err = fmt.Errorf("%s: no procedure matches both --addr and --func", s.path)
	case r.Procedures == 0 && len(s.Filter.Addresses) > 0:
		err = fmt.Errorf("%s: no procedure is at that address; give it as the binary has it, not as a running process does", s.path)
	case r.Procedures == 0 && len(s.Functions) > 0:
		err = r.readInlined(ctx)
	case r.Procedures == 0:
		err = fmt.Errorf("%s: it holds no code", s.path)
	case s.Loopless && len(s.Functions)+len(s.Filter.Addresses) > 0:
	case r.Loops == 0 && r.undecoded: // a note has said why, and there may well be some
	case r.Loops == 0:
		r.note("no loops were found")
	case r.Chosen == 0:
		r.note("the filters leave none of the " + text.Count(r.Loops, "loop") + " found")
	}
	return &r.Outcome, err
}

func (r *run[T]) read(ctx context.Context) error {
	if r.IsStructureFile() {
		return r.structureFile(ctx)
	}
	return r.binary(ctx)
}

// readInlined goes through all procedures for the loops of functions that exist only inlined.
func (r *run[T]) readInlined(ctx context.Context) error {
	functions := r.Functions
	defer func() { r.Functions, r.Filter.Within = functions, nil }()
	r.Functions, r.Filter.Within, r.Notes = nil, functions.match, nil
	if r.IsStructureFile() {
		if _, err := r.file.Seek(0, io.SeekStart); err != nil { // a pipe
			return fmt.Errorf("%s: no procedure matches --func", r.path)
		}
		r.structure.Reset(r.file)
	}
	err := r.read(ctx)
	if err == nil && r.Chosen == 0 {
		return fmt.Errorf("%s: --func matches no procedure, and no inlined function with a loop to show", r.path)
	}
	return err
}

func (r *run[T]) note(message string) { r.Notes = append(r.Notes, r.path+": "+message) }

// A batch is the results of some procedures.
type batch[T any] struct {
	results                   []T
	procedures, loops, chosen int
}

func (r *run[T]) visit(m *Module, a banal.Analysis, b *batch[T]) error {
	b.procedures++
	b.loops += a.Proc.Tree.NumLoops()
	wanted := r.everything || r.Loopless && len(r.Functions)+len(r.Filter.Addresses) > 0
	if a.Proc.Tree.NumLoops() == 0 && !wanted {
		return nil
	}
	if r.KeepOpen {
		a = a.Clone()
	}
	n := nest.Build(a, r.Own)
	chosen := n.Choose(r.Filter)
	if b.chosen += chosen; chosen == 0 && !wanted {
		return nil
	}
	if err := n.Measure(); err != nil {
		return err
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
