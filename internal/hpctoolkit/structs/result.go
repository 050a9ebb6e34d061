package structs

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
)

// A Status says what became of one module.
type Status uint8

// The statuses.
const (
	Written     Status = iota
	Current            // its file is what an analysis would write
	Kept               // a file that was there stays, as it may be the better one
	Missing            // the binary was not found
	NotMeasured        // the binary does not fit the profiles
	Unsupported        // the binary is in a format that we know and do not read
	Failed
)

// An Outcome is what became of one module.
type Outcome struct {
	Module  string // as in the load map
	File    string // its structure file, or "" if it has none
	Status  Status
	Detail  string   // from Kept on: a whole clause that names the module or its file
	Notes   []string // what the file that was written lacks
	Damage  []error
	NoLines bool // it was written without any debug information
}

// A Result is what Fill did.
type Result struct {
	Outcomes []Outcome // by module
	Warnings []string  // of the profiles that were left out
}

func (r Result) count(statuses ...Status) (n int) {
	for _, outcome := range r.Outcomes {
		if slices.Contains(statuses, outcome.Status) {
			n++
		}
	}
	return n
}

// Summary counts the modules by status.
func (r Result) Summary() string {
	var parts []string
	for status, label := range [...]string{"written", "up to date", "kept", "not found", "not the binary measured", "unsupported", "failed"} {
		if n := r.count(Status(status)); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, label))
		}
	}
	if len(parts) == 0 {
		return "no module to analyse"
	}
	return text.Count(len(r.Outcomes), "module") + ": " + strings.Join(parts, ", ")
}

// Err says whether the run as a whole failed. A binary that is gone or was
// rebuilt is common, and hpcprof can go on without it: that fails the run only
// if strict is set, or if no module has structure.
func (r Result) Err(strict bool) error {
	switch failed, short := r.count(Failed), r.count(Kept, Missing, NotMeasured, Unsupported); {
	case failed > 0:
		return errors.New(text.Count(failed, "module") + " failed")
	case short > 0 && !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.File != "" || o.Status == Kept }):
		return errors.New("no module has a structure file")
	case strict && short+len(r.Warnings) > 0:
		return errors.New("some modules or profiles were passed over, and --strict is set")
	default:
		return nil
	}
}
