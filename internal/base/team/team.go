// Package team lets the tasks of one launch work together, with only a shared directory between them.
//
// Each rank keeps rewriting a file of its state. Rank 0 watches all others, and they
// watch rank 0. A file counts only once it has been seen to change, so what an
// earlier launch left behind does no harm, and no clocks need agree.
package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/loopscope/loopscope/internal/base/fileerr"
)

// defaultPatience is how long a rank may take to start. One that has started may be silent for twice as long.
const defaultPatience = 30 * time.Second

// A Member is one of Size tasks, whose Rank counts from 0.
type Member struct {
	Dir        string // is made, and at the end removed with all that it holds
	Rank, Size int
	Patience   time.Duration // 0 means the default
}

// A Work is a step that should stop when its context ends.
type Work func(context.Context) error

// Run does this rank's share. When all ranks have done theirs, rank 0 does finish.
// Every rank returns once that has succeeded, or with an error that names the rank that failed or died.
func (m Member) Run(ctx context.Context, share, finish Work) error {
	m.Patience = cmp.Or(m.Patience, defaultPatience)
	if err := os.MkdirAll(m.Dir, 0o777); err != nil {
		return fileerr.Plain(err)
	}
	t := &task{Member: m, started: time.Now()}
	for rank := range m.Size {
		if rank != m.Rank && (rank == 0 || m.Rank == 0) {
			t.peers = append(t.peers, newPeer(m.Dir, rank))
		}
	}
	var err error
	if t.own, err = createStatus(m.Dir, m.Rank); err != nil {
		return err
	}
	defer t.own.close()
	if m.Rank == 0 {
		return t.lead(ctx, share, finish)
	}
	return t.follow(ctx, share)
}

type task struct {
	Member
	started time.Time
	own     *statusFile
	peers   []*peer
}

func (t *task) lead(ctx context.Context, share, finish Work) error {
	defer os.RemoveAll(t.Dir) //nolint:errcheck // the next launch takes over what is left
	err := t.do(ctx, share)
	if err == nil {
		err = t.await(ctx, func(p *peer) (bool, error) { return p.State == shared, p.fault() })
	}
	if err == nil {
		err = t.do(ctx, finish)
	}
	t.own.set(finished, err)
	// The others must have read the outcome before the directory goes.
	_ = t.await(ctx, func(p *peer) (bool, error) { return p.State == left || p.lost != nil, nil })
	return err
}

func (t *task) follow(ctx context.Context, share Work) error {
	err := t.do(ctx, share)
	t.own.set(shared, err)
	outcome := t.await(ctx, func(p *peer) (bool, error) { return p.State == finished, p.fault() })
	t.own.State = left
	_ = t.own.publish() // otherwise rank 0 finds this rank gone
	if t.peers[0].lost != nil {
		_ = os.RemoveAll(t.Dir) // as in lead
	}
	return cmp.Or(err, outcome)
}

// do runs a step, and stops it if a peer fails.
func (t *task) do(ctx context.Context, work Work) error {
	working, stop := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if err := t.await(working, func(p *peer) (bool, error) { return false, p.fault() }); err != nil {
			stop(err)
		}
	}()
	err := work(working)
	if err != nil && working.Err() != nil {
		err = context.Cause(working)
	}
	stop(nil)
	<-watched
	return err
}

// await shows signs of life until all peers are ready, or one has a fault.
func (t *task) await(ctx context.Context, isReady func(*peer) (bool, error)) error {
	for {
		unwritten := t.own.publish()
		var fault error
		waiting := slices.DeleteFunc(slices.Clone(t.peers), func(p *peer) bool {
			p.look(t.own.Host, t.Patience)
			ready, err := isReady(p)
			fault = cmp.Or(fault, err)
			return ready
		})
		if fault != nil || unwritten != nil || len(waiting) == 0 {
			return cmp.Or(fault, unwritten) // the directory may have gone with a peer
		}
		// A small or short job answers at once, and a large one spares the file system.
		pause := max(10*time.Millisecond, time.Since(t.started)/20, time.Duration(t.Size)*time.Millisecond)
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(min(pause, t.Patience/15)):
		}
	}
}

// A peer is what is known of another rank.
type peer struct {
	status  // zero until it has been seen to change
	rank    int
	path    string
	last    status
	changed time.Time
	lost    error
}

func newPeer(dir string, rank int) *peer {
	p := &peer{rank: rank, path: statusPath(dir, rank), changed: time.Now()}
	p.last, _ = readStatus(p.path, "")
	return p
}

func (p *peer) look(host string, patience time.Duration) {
	if p.lost != nil || p.State == left {
		return
	}
	if p.State == "" || p.Host != host {
		host = "" // its lock tells nothing
	}
	now, err := readStatus(p.path, host)
	if now.State != "" && now != p.last {
		p.status, p.last, p.changed = now, now, time.Now()
	}
	switch silence := time.Since(p.changed); {
	case p.State == left:
	case p.State != "" && errors.Is(err, errEnded):
		p.lost = fmt.Errorf("rank %d died", p.rank)
	case p.State == "" && silence > patience:
		p.lost = fmt.Errorf("rank %d has not appeared in %v: it died, or cannot reach %s", p.rank, patience, p.path)
	case silence > 2*patience:
		p.lost = fmt.Errorf("rank %d has given no sign of life for %v", p.rank, 2*patience)
	}
}

// fault is nil while the rank may yet succeed, or has.
func (p *peer) fault() error {
	switch {
	case p.Failure != "" && p.rank == 0:
		return fmt.Errorf("rank 0 gave up: %s", p.Failure)
	case p.Failure != "":
		return fmt.Errorf("rank %d failed: %s", p.rank, p.Failure)
	case p.State == left:
		return fmt.Errorf("rank %d was stopped", p.rank)
	case p.State == finished:
		return nil
	}
	return p.lost
}
