package placement

import (
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/code/cfg"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/loops"
)

// An origin is what a unit says of its origin.
type origin struct {
	producer string
	language debuginfo.Language
	link     string // of the procedure
}

var (
	gcc            = origin{producer: "GNU C17 12.2.0 -O2"}
	gccRegion      = origin{producer: "GNU C17 12.2.0 -O2 -fopenmp", link: "f._omp_fn.0"}
	gfortran       = origin{producer: "GNU Fortran2008 12.2.0 -O3", language: 0x23}
	gfortranOpenMP = origin{producer: "GNU Fortran2008 16.2.0 -O3 -fopenmp", language: 0x23}
	gfortranRegion = origin{producer: "GNU Fortran2008 12.2.0 -O3 -fopenmp", language: 0x23, link: "f_._omp_fn.0"}
	clang          = origin{producer: "clang version 19.1.7"}
	golang         = origin{producer: "Go cmd/compile go1.26"}
	unknown        = origin{}
)

// A frameSketch is an inlined call. Frames are numbered from 1; the procedure, declared on line 1, is 0.
type frameSketch struct{ parent, callLine, declared int32 }

// A sketch is a procedure made from text. Blocks are separated by ";" and numbered from 0, and
// each lists its instructions, then ">" and its successors. These stand for instructions and rows:
//
//	7.3    an instruction with a row for line 7, column 3
//	7.3*   the same, marked is_stmt
//	2/7.3  the same, in frame 2
//	(7.3)  an is_stmt row that owns no bytes
//	+      an instruction with no row of its own
//	@name  the same, calling name
//	{ }    the ends of a lexical block
type sketch struct {
	origin
	proc    inline.Proc
	finder  loops.Finder
	graph   cfg.Graph
	rows    []debuginfo.Row
	calls   map[uint64]string
	lexical []debuginfo.Block
	open    []int
	read    int // the rows handed out
}

const sketchFile inline.StringID = 1

const instSize = 8

func newSketch(by origin, frames []frameSketch, text string) *sketch {
	s := &sketch{origin: by, calls: map[uint64]string{}}
	s.proc = inline.Proc{LinkName: by.link, File: sketchFile, Line: 1}
	for i, f := range frames {
		s.proc.Tree.AddCall(inline.NodeID(f.parent), inline.Call{
			File: sketchFile, Line: f.callLine, Callee: inline.StringID(i + 2), DeclFile: sketchFile, DeclLine: f.declared,
		})
	}
	var edges []loops.Edge
	var last inline.Stmt
	for id, source := range strings.Split(text, ";") {
		code, targets, _ := strings.Cut(source, ">")
		block := cfg.Block{Start: last.End, Flow: isa.Return}
		for _, word := range strings.Fields(code) {
			s.add(word, &last)
		}
		for i, word := range strings.Fields(targets) {
			to, _ := strconv.Atoi(word)
			edges = append(edges, loops.Edge{From: loops.BlockID(id), To: loops.BlockID(to)})
			if block.Flow = isa.Jump; i > 0 {
				block.Flow = isa.Branch
			} else if to == id+1 {
				block.Flow = isa.Next
			}
		}
		block.End, block.Last = last.End, last.Start
		s.graph.Blocks = append(s.graph.Blocks, block)
	}
	s.graph.Reset(len(s.graph.Blocks), edges)
	s.findLoops()
	return s
}

func (s *sketch) findLoops() { s.graph.Loops = s.finder.Find(&s.graph.Graph, 0) }

func (s *sketch) add(word string, last *inline.Stmt) {
	switch word {
	case "{":
		s.open = append(s.open, len(s.lexical))
		s.lexical = append(s.lexical, debuginfo.Block{Depth: int32(len(s.open)), Ranges: []inline.Range{{Start: last.End, End: last.End}}})
		return
	case "}":
		s.lexical[s.open[len(s.open)-1]].Ranges[0].End, s.open = last.End, s.open[:len(s.open)-1]
		return
	}
	if name, ok := strings.CutPrefix(word, "@"); ok {
		s.calls[last.End] = name
	} else if word != "+" {
		frame, place, inlined := strings.Cut(word, "/")
		if !inlined {
			frame, place = "0", word
		}
		line, column, _ := strings.Cut(strings.Trim(place, "()*"), ".")
		row := debuginfo.Row{Addr: last.End, Line: int32(number(line)), Column: uint16(number(column)), IsStmt: strings.ContainsAny(word, "(*")}
		if s.rows = append(s.rows, row); word[0] == '(' {
			return
		}
		last.File, last.Line, last.Node = sketchFile, row.Line, inline.NodeID(number(frame))
	}
	last.Start, last.End = last.End, last.End+instSize
	s.proc.Tree.AddStmt(*last)
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

func (s *sketch) firstRowFrom(addr uint64) int {
	return sort.Search(len(s.rows), func(i int) bool { return s.rows[i].Addr >= addr })
}

func (s *sketch) RowsIn(r inline.Range) []debuginfo.Row {
	rows := s.rows[s.firstRowFrom(r.Start):s.firstRowFrom(r.End)]
	s.read += len(rows)
	return rows
}

func (s *sketch) RowAt(addr uint64) (debuginfo.Row, bool) {
	s.read++
	if i := s.firstRowFrom(addr + 1); i > 0 {
		return s.rows[i-1], true
	}
	return debuginfo.Row{}, false
}

func (s *sketch) File(debuginfo.Row) inline.StringID { return sketchFile }
func (s *sketch) Language() debuginfo.Language       { return s.language }
func (s *sketch) Producer() string                   { return s.producer }

func (s *sketch) LexicalBlocks() []debuginfo.Block { return s.lexical }

func (s *sketch) Calls(r inline.Range, matches func(string) bool) bool {
	for addr, name := range s.calls {
		if r.Contains(addr) && matches(name) {
			return true
		}
	}
	return false
}

func (s *sketch) placeWith(p *Placer) []Placement {
	s.findLoops() // an earlier placement may have merged some
	return slices.Clone(p.Place(&s.proc, &s.graph, s, s))
}

// describe gives each loop, outer ones first, as "frame/line rule".
func describe(places []Placement) string {
	var parts []string
	for _, place := range places {
		parts = append(parts, fmt.Sprintf("%d/%d %v", place.Frame, place.Line, place.Rule))
	}
	return strings.Join(parts, ", ")
}
