package names

import (
	"strconv"
	"strings"
)

// regionMarks are what compilers put after the parent's link name, if anything
// precedes them, to name the function that holds an OpenMP region's body.
var regionMarks = [...]string{
	"._omp_fn.",        // gcc
	".omp_outlined",    // clang; the parent precedes it since version 17
	".omp_task_entry.", // clang, a task
	"..omp_par",        // flang
	"__omp_outlined__", // clang, on a GPU
}

// Region reports whether link names the outlined body of an OpenMP construct.
// parent is the link name of the procedure in which the construct was written,
// or "" when link does not tell.
func Region(link string) (parent string, ok bool) {
	if !strings.Contains(link, "omp_") || strings.Contains(link, ".omp.reduction") {
		return "", false
	}
	if parent, ok := targetRegion(link); ok {
		return parent, true
	}
	first := len(link)
	for _, mark := range regionMarks {
		if i := strings.Index(link, mark); i >= 0 {
			first = min(first, i)
		}
	}
	if first == len(link) {
		return "", false
	}
	return link[:first], true
}

// targetRegion reads clang's "__omp_offloading_DEVICE_FILE_PARENT_lLINE".
func targetRegion(link string) (parent string, ok bool) {
	rest, ok := strings.CutPrefix(link, "__omp_offloading_")
	if !ok {
		return "", false
	}
	fields := strings.SplitN(rest, "_", 3)
	rest = fields[len(fields)-1]
	for i := len(rest) - 3; i > 0 && len(fields) == 3; i-- {
		if rest[i] == '_' && rest[i+1] == 'l' && isDigit(rest[i+2]) {
			return rest[:i], true
		}
	}
	return "", false
}

// RegionName names an OpenMP region by its parent's readable name and the line
// of its directive: "relax [OpenMP region at line 18]". Either may be unknown
// ("" or 0). Short keeps the bracket.
func RegionName(parent string, line int) string {
	tag := "[OpenMP region]"
	if line > 0 {
		tag = "[OpenMP region at line " + strconv.Itoa(line) + "]"
	}
	if parent == "" {
		return tag
	}
	return parent + " " + tag
}
