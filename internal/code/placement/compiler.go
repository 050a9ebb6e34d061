package placement

import (
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
)

// A compiler is what a compiler's line table can be trusted to say.
type compiler struct {
	gnu     bool
	llvm    bool // clang or flang
	fortran bool
	doWhile bool // the language can test a loop's condition on its last line
	openMP  bool // gcc was told to obey directives, which can also stand outside any region
	region  bool // the procedure is the outlined body of an OpenMP construct
	// markers: an is_stmt row records where a statement begins, and stays there
	// when the statement's code moves or vanishes. Optimizing gcc does so for C and C++,
	// and Go at least sets no such row for what it moves.
	markers bool
	// keywords: a loop's branches carry the column of its keyword, as in clang.
	keywords bool
}

// markerProbe is how many bytes from a procedure's entry are searched for a marker.
const markerProbe = 256

func compilerOf(unit Unit, proc *inline.Proc) compiler {
	d := compiler{fortran: unit.Language().IsFortran()}
	d.doWhile = !d.fortran
	switch producer := unit.Producer(); {
	case strings.HasPrefix(producer, "GNU "):
		_, d.region = names.Region(proc.LinkName)
		d.openMP = d.region || strings.Contains(producer, " -fopenmp")
		d.gnu, d.markers = true, !d.fortran && hasMarkers(unit, proc.Entry)
	case strings.HasPrefix(producer, "Go "):
		d.markers, d.doWhile = true, false
	default:
		d.keywords = strings.Contains(producer, "clang") && !strings.Contains(producer, "rustc")
		d.llvm = d.keywords || strings.Contains(producer, "flang")
	}
	return d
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
