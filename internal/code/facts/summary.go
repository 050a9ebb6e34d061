package facts

import (
	"strconv"

	"github.com/loopscope/loopscope/internal/base/text"
)

// Summary puts the counts that are not zero in a line, without the vector width and the calls.
func (f *Facts) Summary() string {
	return summary(f.Instructions, f.Bytes,
		list(
			detailed(counted(f.Loads, "load"), amount(f.StackLoads, "stack"), counted(f.Gathers, "gather")),
			detailed(counted(f.Stores, "store"), amount(f.StackStores, "stack"), counted(f.Scatters, "scatter"))),
		detailed(list(amount(f.PackedFP, "packed FP"), amount(f.ScalarFP, "scalar FP")),
			amount(f.FMA, "FMA"), counted(f.Divides, "divide"), counted(f.SquareRoots, "square root")),
		amount(f.PackedOther, "other packed"), amount(f.Atomics, "atomic"), amount(f.Unclassified, "unclassified"))
}

func summary(instructions, bytes int, parts ...string) string {
	line := text.Count(instructions, "instruction") + ", " + text.Count(bytes, "byte")
	for _, part := range parts {
		if part != "" {
			line += "; " + part
		}
	}
	return line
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
