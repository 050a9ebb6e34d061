package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// A pair is the same work, done by us and by a peer.
type pair struct {
	name       string
	ours, peer []string
	stdin      string // a file, or "" for none
}

// A sample is what one process cost, from its start to its exit.
type sample struct {
	wall, cpu time.Duration
	peakBytes int64
	stopped   bool // it reached the time limit, so the figures are lower bounds
}

// A run of a few milliseconds is mostly noise, so quick pairs repeat until this much time is measured.
const (
	minMeasured = time.Second
	maxRuns     = 200
)

// slowPeer is the time past which one run of a peer stands for all.
const slowPeer = 30 * time.Second

// compare returns the median cost of each side.
func (b *bench) compare(ctx context.Context, p pair) (ours, peer sample, err error) {
	var ourRuns, peerRuns []sample
	var measured time.Duration
	for round := 0; round <= b.runs || measured < minMeasured && round <= maxRuns; round++ {
		if ours, err = b.measure(ctx, p.ours, p.stdin); err != nil {
			return ours, peer, err
		}
		if ours.stopped {
			return ours, peer, fmt.Errorf("%s: not done after %v", strings.Join(p.ours, " "), b.limit)
		}
		if !peer.stopped && peer.wall < slowPeer {
			if peer, err = b.measure(ctx, p.peer, p.stdin); err != nil {
				return ours, peer, err
			}
		}
		if round > 0 { // round 0 warms the page cache
			ourRuns, peerRuns = append(ourRuns, ours), append(peerRuns, peer)
			measured += ours.wall + peer.wall
		}
	}
	return median(ourRuns), median(peerRuns), nil
}

// output is where both sides write their result. It is removed between runs, outside the timing.
func (b *bench) output() string { return filepath.Join(b.scratch, "output") }

func (b *bench) measure(ctx context.Context, argv []string, stdin string) (sample, error) {
	defer os.RemoveAll(b.output())
	limited, cancel := context.WithTimeout(ctx, b.limit)
	defer cancel()
	cmd := exec.CommandContext(limited, argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), "GOMAXPROCS=2", "DEBUGINFOD_URLS=")
	cmd.WaitDelay = time.Second
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if stdin != "" {
		f, err := os.Open(stdin)
		if err != nil {
			return sample{}, err
		}
		defer f.Close()
		cmd.Stdin = f
	}
	start := time.Now()
	err := cmd.Run()
	s := sample{wall: time.Since(start), stopped: errors.Is(limited.Err(), context.DeadlineExceeded)}
	if err != nil && !s.stopped {
		return s, fmt.Errorf("%s: %w\n%.500s", strings.Join(argv, " "), err, &stderr)
	}
	s.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	s.peakBytes = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		s.peakBytes *= 1024
	}
	return s, nil
}

func median(runs []sample) sample {
	return sample{
		wall:      medianOf(runs, func(s sample) time.Duration { return s.wall }),
		cpu:       medianOf(runs, func(s sample) time.Duration { return s.cpu }),
		peakBytes: medianOf(runs, func(s sample) int64 { return s.peakBytes }),
		stopped:   slices.ContainsFunc(runs, func(s sample) bool { return s.stopped }),
	}
}

func medianOf[T ~int64](runs []sample, figure func(sample) T) T {
	sorted := slices.SortedFunc(slices.Values(runs), func(a, b sample) int { return cmp.Compare(figure(a), figure(b)) })
	return (figure(sorted[(len(sorted)-1)/2]) + figure(sorted[len(sorted)/2])) / 2
}
