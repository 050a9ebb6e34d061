package facts

import (
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
)

// Summary puts the counts that are not zero in a line, without the vector width and the calls.
func (f *Facts) Summary() string {
	parts := []string{text.Count(f.Instructions, "instruction") + ", " + text.Count(f.Bytes, "byte")}
	add := func(part string) {
		if part != "" {
			parts = append(parts, part)
		}
	}
	add(list(
		detailed(counted(f.Loads, "load"), amount(f.StackLoads, "stack"), counted(f.Gathers, "gather")),
		detailed(counted(f.Stores, "store"), amount(f.StackStores, "stack"), counted(f.Scatters, "scatter"))))
	add(detailed(list(amount(f.PackedFP, "packed FP"), amount(f.ScalarFP, "scalar FP")),
		amount(f.FMA, "FMA"), counted(f.Divides, "divide"), counted(f.SquareRoots, "square root")))
	add(amount(f.PackedOther, "other packed"))
	add(amount(f.Atomics, "atomic"))
	add(amount(f.Unclassified, "unclassified"))
	return strings.Join(parts, "; ")
}

func counted(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return text.Count(n, noun)
}

func amount(n int, kind string) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n) + " " + kind
}

func list(items ...string) (joined string) {
	for _, item := range items {
		if item != "" && joined != "" {
			joined += ", "
		}
		joined += item
	}
	return joined
}

func detailed(total string, details ...string) string {
	if among := list(details...); among != "" {
		return total + " (" + among + ")"
	}
	return total
}
