package placement

import (
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/names"
)

// A dialect is what a compiler's line table can be trusted to say.
type dialect struct {
	gnu     bool
	fortran bool
	region  bool // the procedure is the outlined body of an OpenMP construct
	// markers: an is_stmt row records where a statement begins, and stays there
	// when the statement's code moves or vanishes. Optimizing gcc does so for C and C++.
	markers bool
	// keywords: a loop's branches carry the column of its keyword, as in clang.
	keywords bool
}

// markerProbe is how many bytes from a procedure's entry are searched for a marker.
const markerProbe = 256

func dialectOf(unit Unit, proc *inline.Proc) dialect {
	producer := unit.Producer()
	d := dialect{gnu: strings.HasPrefix(producer, "GNU "), fortran: unit.Language().IsFortran()}
	if d.gnu {
		_, d.region = names.Region(proc.LinkName)
		d.markers = !d.fortran && hasMarkers(unit, proc.Entry)
	} else {
		d.keywords = strings.Contains(producer, "clang") && !strings.Contains(producer, "rustc")
	}
	return d
}

// hasMarkers looks for a statement that owns no bytes. Without optimization there is none.
func hasMarkers(unit Unit, entry uint64) bool {
	rows := unit.RowsIn(inline.Range{Start: entry, End: entry + markerProbe})
	for i := 1; i < len(rows); i++ {
		if rows[i-1].IsStmt && rows[i-1].Addr == rows[i].Addr {
			return true
		}
	}
	return false
}

// usesOpenMP reports whether gcc may have generated loops for directives. It records its options in the producer.
func (d dialect) usesOpenMP(unit Unit) bool {
	return d.region || strings.Contains(unit.Producer(), " -fopenmp")
}
