package pprof

import (
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// unitOf turns each spelling that pprof accepts for time and memory into one of
// ours, and gives the factor for the values. pprof's kilobyte has 1024 bytes.
func unitOf(name string) (unit profile.Unit, scale float64) {
	singular := strings.ToLower(name)
	if len(singular) > len("ns") && singular != "μs" && singular != "µs" {
		singular = strings.TrimSuffix(singular, "s")
	}
	switch singular {
	case "", "count", "sample", "object", "unit":
		return profile.Count, 1
	case "ns", "nanosecond":
		return profile.Nanoseconds, 1
	case "us", "μs", "µs", "microsecond":
		return profile.Nanoseconds, 1e3
	case "ms", "millisecond":
		return profile.Nanoseconds, 1e6
	case "s", "sec", "second":
		return profile.Seconds, 1
	case "hr", "hour":
		return profile.Seconds, 3600
	case "b", "byte":
		return profile.Bytes, 1
	case "kb", "kbyte", "kilobyte":
		return profile.Bytes, 1 << 10
	case "mb", "mbyte", "megabyte":
		return profile.Bytes, 1 << 20
	case "gb", "gbyte", "gigabyte":
		return profile.Bytes, 1 << 30
	case "tb", "tbyte", "terabyte":
		return profile.Bytes, 1 << 40
	}
	return profile.Unit(name), 1
}
