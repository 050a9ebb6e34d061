//go:build !linux

package perf

import "time"

// creationTime gives the present: perf runs on Linux, so a recording anywhere else is a copy.
func creationTime(string) (time.Time, bool) { return time.Now(), true }
