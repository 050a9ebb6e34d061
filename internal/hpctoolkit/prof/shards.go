package prof

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/base/team"
	"github.com/loopscope/loopscope/internal/profile/merge"
)

// WritePart reads one shard's share of the profiles, and writes it into dir for a later Write.
func (m *Maker) WritePart(ctx context.Context, profiles []string, shard merge.Shard, dir string) error {
	return m.steps().WritePart(ctx, profiles, shard, dir)
}

// WriteTogether is called by every task of a launch. Each reads its share, and rank 0
// writes the database, where choose says. They meet in a hidden directory beside path.
func (m *Maker) WriteTogether(ctx context.Context, profiles []string, shard merge.Shard, path string, choose func() (Destination, error)) error {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	member := team.Member{Dir: filepath.Join(filepath.Dir(absolute), "."+filepath.Base(absolute)+".ranks"), Rank: shard.Index, Size: shard.Count}
	var to Destination
	err = member.Run(ctx,
		func(ctx context.Context) (err error) {
			if shard.Index == 0 {
				if to, err = choose(); err != nil {
					return err
				}
			}
			return m.WritePart(ctx, profiles, shard, member.Dir)
		},
		func(ctx context.Context) error {
			parts := make([]string, shard.Count)
			for i := range parts {
				parts[i] = merge.Shard{Index: i, Count: shard.Count}.PartPath(member.Dir)
			}
			return m.Write(ctx, parts, to)
		})
	if err != nil {
		return fmt.Errorf("%w\nrank %d: no database was written", err, shard.Index)
	}
	return nil
}
