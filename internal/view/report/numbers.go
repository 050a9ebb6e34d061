package report

import (
	"math"
	"strconv"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/profile"
)

// seconds gives a value of an event as time, if it is one.
func seconds(e *attribute.Event, value float64) (float64, bool) {
	if e.Unit == profile.Nanoseconds {
		return value / 1e9, true
	}
	return value, e.Unit == profile.Seconds
}

// exact gives a value to the microsecond, or to the unit.
func exact(e *attribute.Event, value float64) string {
	if s, ok := seconds(e, value); ok {
		return strconv.FormatFloat(s, 'f', 6, 64)
	}
	if value != math.Trunc(value) && math.Abs(value) < 1000 {
		return strconv.FormatFloat(value, 'f', 2, 64)
	}
	return strconv.FormatFloat(value, 'f', 0, 64)
}

// brief gives a value to about four digits, and times to the decimals that their whole then has.
func brief(e *attribute.Event, value, whole float64) string {
	if s, ok := seconds(e, value); ok {
		total, _ := seconds(e, whole)
		decimals := 3
		if total > 0 {
			decimals = min(6, max(0, 3-int(math.Floor(math.Log10(total)))))
		}
		return strconv.FormatFloat(s, 'f', decimals, 64)
	}
	if math.Abs(value) < 1e5 {
		return exact(e, value)
	}
	prefixes := "kMGTPE"
	for value /= 1000; math.Abs(value) >= 999.95 && len(prefixes) > 1; value /= 1000 {
		prefixes = prefixes[1:]
	}
	return strconv.FormatFloat(value, 'f', 1, 64) + prefixes[:1]
}

// threeDigits has no exponent for the large rates that a count per second gives.
func threeDigits(value float64) string {
	if math.Abs(value) >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}

func unitHead(e *attribute.Event) string {
	if _, ok := seconds(e, 0); ok {
		return "seconds"
	}
	if e.Unit == "" {
		return string(profile.Count)
	}
	return string(e.Unit)
}

func percent(part, total float64) string {
	return strconv.FormatFloat(table.Percent(part, total), 'f', 1, 64) + "%"
}

// rounded drops the noise that summing fractions leaves in the last digits.
func rounded(value float64) float64 {
	if value == math.Trunc(value) {
		return value
	}
	value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'g', 13, 64), 64) // it was just printed
	return value
}
