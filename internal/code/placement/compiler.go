package placement

import (
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
)

// A compiler describes what a procedure's line table can be trusted to say.
type compiler struct {
	producer     string
	golang       bool
	openMPOption bool
	gnu          bool
	llvm         bool // clang or flang
	fortran      bool
	doWhile      bool // the language can test a loop's condition on its last line
	openMP       bool // gcc was told to obey directives, which can also stand outside any region
	region       bool // the procedure is the outlined body of an OpenMP construct
	// markers: an is_stmt row records where a statement begins, and stays there
	// when the statement's code moves or vanishes. Optimizing gcc does so for C and C++,
	// and Go at least sets no such row for what it moves.
	markers bool
	// keywords: a loop's branches carry the column of its keyword, as in clang.
	keywords bool
}

// markerProbe is how many bytes from a procedure's entry are searched for a marker.
const markerProbe = 256

// identify sets c for a procedure. Options make a producer long, so it is searched only when it changes.
func (c *compiler) identify(unit Unit, proc *inline.Proc) {
	if producer := unit.Producer(); producer != c.producer {
		*c = compiler{producer: strings.Clone(producer), gnu: strings.HasPrefix(producer, "GNU "), golang: strings.HasPrefix(producer, "Go ")}
		c.keywords = !c.gnu && !c.golang && strings.Contains(producer, "clang") && !strings.Contains(producer, "rustc")
		c.llvm = c.keywords || !c.gnu && strings.Contains(producer, "flang")
		c.openMPOption = c.gnu && strings.Contains(producer, " -fopenmp")
	}
	c.fortran, c.region = unit.Language().IsFortran(), false
	if c.gnu {
		_, c.region = names.Region(proc.LinkName)
	}
	c.doWhile, c.openMP = !c.fortran && !c.golang, c.region || c.openMPOption
	c.markers = c.golang || c.gnu && !c.fortran && hasMarkers(unit, proc.Entry)
}

// hasMarkers looks for a statement that owns no bytes. With -O0 or -g1 there is none.
func hasMarkers(unit Unit, entry uint64) bool {
	rows := unit.RowsIn(inline.Range{Start: entry, End: entry + markerProbe})
	for i := 1; i < len(rows); i++ {
		if rows[i-1].IsStmt && !rows[i].IsStmt && rows[i-1].Addr == rows[i].Addr {
			return true
		}
	}
	return false
}
