package main

import (
	"fmt"
	"io"
	"math"
)

// A table prints each row as it is measured, and the geometric means last.
type table struct {
	w                   io.Writer
	rows                int
	logSpeed, logMemory float64
	bounded             bool // some peer was stopped
}

func newTable(w io.Writer, title string) *table {
	fmt.Fprintf(w, "### %s\n\n", title)
	fmt.Fprintln(w, "| Input | Ours: wall, CPU, peak | Peer: wall, CPU, peak | Times as fast | Share of memory |")
	fmt.Fprintln(w, "| --- | --- | --- | --- | --- |")
	return &table{w: w}
}

func (t *table) add(name string, ours, peer sample) {
	speed, memory := peer.wall.Seconds()/ours.wall.Seconds(), float64(ours.peakBytes)/float64(peer.peakBytes)
	fmt.Fprintf(t.w, "| %s | %v | %v | %v |\n", name, ours, peer, ratios{speed, memory, peer.stopped})
	t.rows++
	t.logSpeed += math.Log(speed)
	t.logMemory += math.Log(memory)
	t.bounded = t.bounded || peer.stopped
}

func (t *table) means() ratios {
	if t.rows == 0 {
		return ratios{}
	}
	return ratios{math.Exp(t.logSpeed / float64(t.rows)), math.Exp(t.logMemory / float64(t.rows)), t.bounded}
}

func (t *table) finish() {
	if t.rows > 1 {
		fmt.Fprintf(t.w, "| geometric mean | | | %v |\n", t.means())
	}
	fmt.Fprintln(t.w)
}

// ratios hold our cost against a peer's.
type ratios struct {
	speed, memory float64
	bounded       bool // the peer was stopped, so we may be further ahead
}

// String gives two cells of a table.
func (r ratios) String() string {
	switch {
	case r == ratios{}:
		return "not measured | not measured"
	case r.bounded:
		return fmt.Sprintf("over %.2f | under %.2f", r.speed, r.memory)
	}
	return fmt.Sprintf("%.2f | %.2f", r.speed, r.memory)
}

func (s sample) String() string {
	if s.stopped {
		return fmt.Sprintf("stopped at %.0f s", s.wall.Seconds())
	}
	return fmt.Sprintf("%.3f s, %.3f s, %d MiB", s.wall.Seconds(), s.cpu.Seconds(), s.peakBytes>>20)
}
