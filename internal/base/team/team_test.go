package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func nothing(context.Context) error { return nil }

// launch runs some ranks of a team, and returns their errors by rank.
func launch(t *testing.T, team Member, ranks []int, share func(rank int) Work, finish Work) map[int]error {
	var mu sync.Mutex
	var group sync.WaitGroup
	errs := map[int]error{}
	for _, rank := range ranks {
		group.Go(func() {
			member := team
			member.Rank = rank
			err := member.Run(t.Context(), share(rank), finish)
			mu.Lock()
			defer mu.Unlock()
			errs[rank] = err
		})
	}
	group.Wait()
	if _, err := os.Stat(team.Dir); err == nil {
		t.Errorf("%s was left behind", team.Dir)
	}
	return errs
}

func wantErrors(t *testing.T, errs map[int]error, want string) {
	t.Helper()
	for rank, err := range errs {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("rank %d: got %v, want %q", rank, err, want)
		}
	}
}

func TestRankZeroFinishesOnceAfterAllSharesDespiteAnEarlierLaunch(t *testing.T) {
	team := Member{Dir: filepath.Join(t.TempDir(), "team"), Size: 3}
	if err := os.Mkdir(team.Dir, 0o777); err != nil {
		t.Fatal(err)
	}
	for rank, stale := range []string{`{"State":"finished","Failure":"an earlier and much longer message than any that follows it, by far, so that its end stays in the file"}`, `{"State":"shared"}`} {
		if err := os.WriteFile(statusPath(team.Dir, rank), []byte(stale), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var shares, sharesAtFinish atomic.Int32
	errs := launch(t, team, []int{0, 1, 2},
		func(rank int) Work {
			time.Sleep(time.Duration(rank%2) * 50 * time.Millisecond)
			return func(context.Context) error { shares.Add(1); return nil }
		},
		func(context.Context) error { sharesAtFinish.Add(shares.Load()); return nil })
	if err := errors.Join(errs[0], errs[1], errs[2]); err != nil || sharesAtFinish.Load() != 3 {
		t.Errorf("finish saw %d shares: %v", sharesAtFinish.Load(), err)
	}
}

func TestAFailureStopsEveryRank(t *testing.T) {
	for failing := range 2 {
		errs := launch(t, Member{Dir: filepath.Join(t.TempDir(), "team"), Size: 3}, []int{0, 1, 2},
			func(rank int) Work {
				return func(ctx context.Context) error {
					if rank != failing {
						<-ctx.Done()
						return ctx.Err()
					}
					return errors.New("disk full")
				}
			}, nothing)
		wantErrors(t, errs, "disk full")
	}
}

func TestAFailedFinishReachesEveryRank(t *testing.T) {
	wantErrors(t, launch(t, Member{Dir: filepath.Join(t.TempDir(), "team"), Size: 2}, []int{0, 1},
		func(int) Work { return nothing }, func(context.Context) error { return errors.New("disk full") }), "disk full")
}

func TestARankThatNeverStartsIsNamed(t *testing.T) {
	for missing := range 2 {
		wantErrors(t, launch(t, Member{Dir: filepath.Join(t.TempDir(), "team"), Size: 2, Patience: 100 * time.Millisecond}, []int{1 - missing},
			func(int) Work { return nothing }, nothing), fmt.Sprintf("rank %d has not appeared", missing))
	}
}

func TestARankThatDiesIsNamed(t *testing.T) {
	for _, c := range []struct {
		dying    int
		host     string
		patience time.Duration
		want     string
	}{{0, "", 0, "rank 0 died"}, {1, "", 0, "rank 1 died"}, {1, "elsewhere", 100 * time.Millisecond, "rank 1 has given no sign of life"}} {
		team := Member{Dir: filepath.Join(t.TempDir(), "team"), Size: 2, Patience: c.patience}
		if err := os.Mkdir(team.Dir, 0o777); err != nil {
			t.Fatal(err)
		}
		dying, err := createStatus(team.Dir, c.dying)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := createStatus(team.Dir, c.dying); err == nil {
			t.Error("a second job took the same rank")
		}
		survivor := &task{Member: team, started: time.Now(), peers: []*peer{newPeer(team.Dir, c.dying)}}
		survivor.Rank, survivor.Patience, dying.Host = 1-c.dying, cmp.Or(c.patience, defaultPatience), cmp.Or(c.host, dying.Host)
		if survivor.own, err = createStatus(team.Dir, survivor.Rank); err != nil {
			t.Fatal(err)
		}
		if err := dying.publish(); err != nil {
			t.Fatal(err)
		}
		dying.close()
		err = survivor.await(t.Context(), func(p *peer) (bool, error) { return false, p.fault() })
		survivor.own.close()
		wantErrors(t, map[int]error{survivor.Rank: err}, c.want)
	}
}
