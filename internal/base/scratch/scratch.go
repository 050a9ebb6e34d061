// Package scratch sizes the slices that a worker reuses from job to job. Each
// function returns a slice of length n, in s's memory if that suffices.
package scratch

import "slices"

// Resized leaves the contents arbitrary.
func Resized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Zeroed clears the contents.
func Zeroed[T any](s []T, n int) []T {
	s = Resized(s, n)
	clear(s)
	return s
}

// Filled sets every element to v.
func Filled[T any](s []T, n int, v T) []T {
	s = Resized(s, n)
	for i := range s {
		s[i] = v
	}
	return s
}
