// Package database writes HPCToolkit's database, format 4.0, which hpcviewer and Hatchet read.
//
// The caller gives a tree of calling contexts and each thread's own costs in it.
// This package derives the inclusive and exclusive costs and their statistics
// over the threads. It holds the tree, a few threads and a buffer of fixed size,
// and its files do not depend on the number of jobs.
package database

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"

	"github.com/loopscope/loopscope/internal/base/parallel"
)

// The names within a database.
const (
	MetaFile    = "meta.db"
	ProfileFile = "profile.db"
	ContextFile = "cct.db"
	TraceFile   = "trace.db"
	MetricsDir  = "metrics"
	SourceDir   = "src"
)

// Indexes into the slices of a Database. Entry 0 of Modules, Files and Functions stands for none.
type (
	ContextID  int32
	MetricID   int32
	ModuleID   int32
	FileID     int32
	FunctionID int32
)

// Global is the context above the entry points. In a trace it means that the thread was not running.
const Global ContextID = 0

// A Database is all but the threads' costs and traces.
type Database struct {
	Title, Description string
	Statistics         Statistics
	Metrics            []Metric
	Formulas           []Formula
	Modules            []string
	Files              []File
	Functions          []Function
	Contexts           []Context     // a parent precedes its children
	Measured           [][]ContextID // by MetricID: at least those in which some thread has a cost
	KindNames          []string      // by Identifier.Kind
	Threads            [][]Identifier
	HasTraces          bool
	// ThreadsKeepInnerLoops counts inner loops into a loop's exclusive cost in each
	// thread, though not in the summaries. hpcprof does that.
	ThreadsKeepInnerLoops bool
}

// Statistics says which summaries over the threads a viewer offers.
type Statistics struct {
	Sum     bool
	Normal  bool // mean, standard deviation and coefficient of variation
	Extrema bool
}

// A Metric is one measured quantity.
type Metric struct {
	Name, Description    string
	Hidden               bool // until the user asks for it
	Internal             bool // it serves only as an operand of formulas
	Inclusive, Exclusive bool // which sums it has
}

// A Formula is a metric that a viewer computes from the sums of others.
type Formula struct {
	Metric
	After   int    // how many of the metrics are listed before it
	Format  string // as for printf, or ""
	Percent bool
	// Spell writes the formula, given how to write a metric and how to apply an operator.
	Spell func(metric func(MetricID) string, apply func(operator string, args ...string) string) string
}

// A File is a source file. The path of one that was copied is relative to the database.
type File struct {
	Path   string
	Copied bool
}

// A Function is a procedure, an inlined callee, or a frame that stands for no code.
type Function struct {
	Name   string
	Module ModuleID
	Entry  uint64
	File   FileID
	Line   int32
}

// A Kind says what a context is.
type Kind uint8

// The kinds of context, as the format numbers them.
const (
	InFunction    Kind = iota // Function, if it is known
	InLoop                    // File, Line, Module and Address
	AtLine                    // File and Line
	AtInstruction             // Module and Address
)

// A Relation says how a context's parent leads to it.
type Relation uint8

// The relations, as the format numbers them.
const (
	Within Relation = iota
	Called
	Inlined
)

// An Entry says how the system started a stack.
type Entry uint8

// The entry points, as the format numbers them.
const (
	UnknownEntry Entry = iota
	MainThread
	OtherThread
)

// A Context is a place in the source, with the calls that led there.
type Context struct {
	Parent   ContextID
	Kind     Kind
	Relation Relation
	Entry    Entry // all that counts of a child of Global
	Function FunctionID
	File     FileID
	Line     int32
	Module   ModuleID
	Address  uint64
}

// An Identifier places a thread at one level, such as node or rank.
type Identifier struct {
	Kind       uint8
	IsPhysical bool
	Logical    uint32
	Physical   uint64
}

// A Cost is what a thread spent in a context, and in none of its children.
type Cost struct {
	Context ContextID
	Metric  MetricID
	Value   float64
	// Below says that it was measured at an instruction of the context. The tree
	// leaves those out, so it is in every sum but is no value of the "point" scope.
	Below bool
}

// A TracePoint says where a thread was from some time on.
type TracePoint struct {
	Time    int64 // nanoseconds since 1970
	Context ContextID
}

// A ThreadReader gives the data of Database.Threads. A result lasts until the next call.
type ThreadReader interface {
	Costs(thread int) ([]Cost, error)
	Trace(thread int) ([]TracePoint, error) // in order of time
}

// Options adjust Write.
type Options struct {
	Jobs     int
	Progress io.Writer // shows a bar if it is a terminal
	// Buffer is how many values are sorted in memory for cct.db; 0 means the default.
	Buffer int
}

// Write fills a directory with all but the sources. Each reader serves one goroutine.
func (db *Database) Write(ctx context.Context, dir *os.Root, newReader func() ThreadReader, o Options) error {
	if most := (math.MaxUint16 + 1) / db.idsPerMetric(); len(db.Metrics) > most {
		return fmt.Errorf("there are %d metrics, and a database with these statistics holds %d", len(db.Metrics), most)
	}
	return parallel.Do(o.Jobs,
		func() error { return db.writeCosts(ctx, dir, newReader, o) },
		func() error { return dir.WriteFile(MetaFile, db.meta(), 0o666) },
		func() error { return db.writeTaxonomy(dir) },
		func() error { return db.writeTraces(ctx, dir, newReader()) })
}
