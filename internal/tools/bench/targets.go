package main

import (
	"fmt"
	"io"
)

// A target is what a suite's geometric means should reach. A zero part is not judged.
type target struct {
	speed  float64 // at least this many times as fast
	memory float64 // in at most this share of the peer's memory
}

func (t target) String() string {
	if t.memory == 0 {
		return fmt.Sprintf("%g times as fast", t.speed)
	}
	return fmt.Sprintf("%g times as fast, in a share of memory up to %g", t.speed, t.memory)
}

// An outcome is a suite with its means, which are zero if it was not measured.
type outcome struct {
	suite
	means ratios
}

func (o outcome) verdict() string {
	switch {
	case o.means.speed >= o.target.speed && (o.target.memory == 0 || o.means.memory <= o.target.memory):
		return "yes"
	case o.means == ratios{}, o.means.bounded:
		return "unknown"
	}
	return "no"
}

func printTargets(w io.Writer, outcomes []outcome) {
	if len(outcomes) == 0 {
		return
	}
	fmt.Fprint(w, "### Targets\n\n| Work | Target | Times as fast | Share of memory | Holds |\n| --- | --- | --- | --- | --- |\n")
	for _, o := range outcomes {
		fmt.Fprintf(w, "| %s | %v | %v | %s |\n", o.title, o.target, o.means, o.verdict())
	}
}
