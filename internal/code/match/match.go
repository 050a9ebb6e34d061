// Package match finds what the loops and source lines of one build became in another.
//
// Lines come first: each line of the base gets its line in the new source,
// however that was edited. Loops are then matched by the statements that they
// hold, under the same inlined calls. Where a compiler unrolled, fused or split
// loops in one build only, all that share statements form one Group. The result
// depends only on the nests and their order.
package match

import (
	"context"
	"hash/fnv"
	"math/bits"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// A Build is the analysed procedures of one side. Their loops must be measured.
type Build struct {
	Nests []*nest.Nest
	// Text has the source files that are known to be the ones compiled, by their recorded paths.
	Text map[string]Source
}

// A Source is a source file as it was found.
type Source struct {
	Path  string
	Lines []string
}

// A Loop is a loop of the source in one procedure.
type Loop struct {
	*nest.Loop              // the first of its versions
	Copies     []*nest.Loop // all of them, under whichever version of the loop around
	Around     *Loop
	Group      *Group

	inBase     bool
	at         uint64      // its position, as a key
	sharers    int         // how many loops of its procedure have that key,
	rank       int         // and which of them it is
	statements []statement // those directly in it
	bytes      uint64      // of those
	partner    *Loop
	code       uint64 // see codeHash; 0 until it is asked for
}

// A Group is the loops that hold the same source in the two builds, each
// before those inside it. One side is empty for a loop that came or went.
type Group struct {
	Now, Base []*Loop
	// Outside says that the side without loops has their statements outside any loop.
	Outside bool
}

// A Match relates two builds.
type Match struct {
	Groups []*Group // in the order of the new build's loops, then of the base's

	files    map[string]*lineMap // by the base's path
	newFiles map[string]*lineMap // by the new path
	loops    map[*nest.Loop]*Loop
	pathIDs  map[string]uint64
}

// Builds matches a new build with its base, on up to jobs goroutines.
func Builds(ctx context.Context, jobs int, now, base Build) (*Match, error) {
	m := &Match{loops: map[*nest.Loop]*Loop{}, pathIDs: map[string]uint64{}}
	nowFiles, err := describeLines(ctx, jobs, now.Nests)
	if err != nil {
		return nil, err
	}
	baseFiles, err := describeLines(ctx, jobs, base.Nests)
	if err != nil {
		return nil, err
	}
	if m.files, err = mapFiles(ctx, jobs, nowFiles, baseFiles, now.Text, base.Text); err != nil {
		return nil, err
	}
	m.newFiles = map[string]*lineMap{}
	for _, file := range m.files {
		m.newFiles[file.path] = file
	}
	nowSide, baseSide := m.newSide(now.Nests, false), m.newSide(base.Nests, true)
	nowSide.index(baseSide)
	baseSide.index(nowSide)
	m.group(nowSide, baseSide)
	return m, nil
}

// Position returns where a line of the base's source is in the new source.
// It is false if the line was deleted. Lines of unknown files stay as they are.
func (m *Match) Position(base inline.Position) (inline.Position, bool) {
	file := m.files[base.File]
	if file == nil {
		return base, true
	}
	line, kept := file.lineOf(base.Line)
	return inline.Position{File: file.path, Line: line}, kept
}

// isNew reports whether a line of the new source may have been inserted.
func (m *Match) isNew(at inline.Position) bool {
	file := m.newFiles[at.File]
	return at.Line != 0 && file != nil && file.inserted(at.Line)
}

// Loop returns the source loop of a machine loop of either build, or nil if its nest was not given.
func (m *Match) Loop(loop *nest.Loop) *Loop { return m.loops[loop] }

// Function reduces a name to what a function's clones, OpenMP regions and inlined copies have in common.
func Function(name string) string {
	name, _, _ = strings.Cut(name, " [OpenMP region")
	return names.Short(WithoutClone(name))
}

// WithoutClone drops the suffix that a compiler gives a specialized copy of a function.
func WithoutClone(name string) string {
	for _, tag := range []string{" [clone ", ".constprop.", ".isra.", ".part.", ".lto_priv.", ".llvm.", ".specialized."} {
		name, _, _ = strings.Cut(name, tag)
	}
	return name
}

// mix extends a hash. Keys are hashes of 64 bits, whose collisions are too rare to matter.
func mix(hash, value uint64) uint64 {
	high, low := bits.Mul64(hash^0x9e3779b97f4a7c15, value^0xd6e8feb86659fd93)
	return high ^ low + hash
}

func hashOf(s string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(s))
	return hash.Sum64()
}
