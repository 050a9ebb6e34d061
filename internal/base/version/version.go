// Package version names this release.
package version

// String returns the release number. Structure files record it, so a new
// release redoes the files that an earlier one wrote.
func String() string { return "0.2.0" }
