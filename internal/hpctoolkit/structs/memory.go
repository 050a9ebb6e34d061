package structs

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Bytes is a memory budget, and a command-line value. Zero means the default.
type Bytes int64

// Type implements pflag.Value.
func (b *Bytes) Type() string { return "size" }

func (b *Bytes) String() string { return strconv.FormatInt(int64(*b), 10) }

// Set reads sizes such as 512M, 1.5GB and 8GiB; the units are powers of 1,024.
// A bare number is refused, since Slurm reads it as megabytes and others as bytes.
func (b *Bytes) Set(text string) error {
	text = strings.ToUpper(strings.TrimSpace(text))
	number := strings.TrimRight(text, "KMGTIB")
	unit := strings.TrimSuffix(strings.TrimSuffix(text[len(number):], "IB"), "B")
	value, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if unit != "" {
		value *= math.Pow(1024, float64(1+strings.Index("KMGT", unit)))
	}
	if err != nil || number == text || len(unit) > 1 || unit == "I" || unit == "B" || !(1 <= value && value < 1<<62) {
		return errors.New("give a size with its unit, such as 512M or 8G")
	}
	*b = Bytes(value)
	return nil
}

// OrDefault returns the budget, or else three quarters of the cgroup's limit or
// the machine's memory, whichever is less. It is 0 if neither is known.
func (b Bytes) OrDefault() int64 {
	if b > 0 {
		return int64(b)
	}
	var limit uint64
	for _, source := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		if size, err := source(); err == nil && (limit == 0 || size < limit) {
			limit = size
		}
	}
	return int64(min(limit, math.MaxInt64) / 4 * 3)
}
