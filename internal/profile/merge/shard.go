package merge

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/output"
)

// maxShards is far above any job's size, and keeps a typing error from looking like one.
const maxShards = 1 << 24

// A Shard is one of Count shares of the profiles. Index counts from 0, as ranks do.
type Shard struct{ Index, Count int }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

func (s Shard) valid() bool { return 0 <= s.Index && s.Index < s.Count && s.Count <= maxShards }

// PartPath returns where in a directory the shard's part is.
func (s Shard) PartPath(dir string) string {
	return filepath.Join(dir, fmt.Sprintf("part-%05d-of-%05d%s", s.Index, s.Count, partExt))
}

// share returns the shard's range of n profiles.
func (s Shard) share(n int) (first, end int) {
	return s.Index * n / s.Count, (s.Index + 1) * n / s.Count
}

// launcherVariables hold a task's rank and the number of tasks. MPI's come
// first, since mpiexec inside a batch job leaves Slurm's as the script had them.
var launcherVariables = [][2]string{
	{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
	{"PMI_RANK", "PMI_SIZE"},
	{"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
	{"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
	{"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
	{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
	{"SLURM_PROCID", "SLURM_NTASKS"},
}

// ParseShard reads "I/N", or takes both from a launcher's variables for "auto".
func ParseShard(spec string, getenv func(string) string) (Shard, error) {
	if !strings.EqualFold(spec, "auto") {
		index, count, _ := strings.Cut(spec, "/")
		return parsePair(index, count, "--shard "+spec)
	}
	for _, pair := range launcherVariables {
		if index, count := getenv(pair[0]), getenv(pair[1]); index != "" && count != "" {
			return parsePair(index, count, fmt.Sprintf("--shard auto: %s=%s and %s=%s", pair[0], index, pair[1], count))
		}
	}
	return Shard{}, ErrNoLauncher
}

// ErrNoLauncher is ParseShard's error for "auto" in a process that was started by hand.
var ErrNoLauncher = errors.New("--shard auto: no launcher has set a rank and a size; start it with srun or mpiexec, or give I/N")

func parsePair(index, count, origin string) (Shard, error) {
	i, indexErr := strconv.Atoi(strings.TrimSpace(index))
	n, countErr := strconv.Atoi(strings.TrimSpace(count))
	if s := (Shard{i, n}); indexErr == nil && countErr == nil && s.valid() {
		return s, nil
	}
	return Shard{}, fmt.Errorf("%s: want I/N with I from 0 to N-1, such as 0/4, or auto", origin)
}

// WritePart reads a shard's share of what the arguments name, and writes it
// into dir. It first makes sure of a place to write, since reading may take long.
func (c Collector) WritePart(ctx context.Context, args []string, shard Shard, dir string) error {
	l, err := c.list(args)
	if err != nil {
		return err
	}
	if len(l.parts) > 0 {
		return fmt.Errorf("%s is a partial result already: report it without --shard", l.parts[0])
	}
	run, err := identify(l.profiles, shard.Count, c.Options)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fileerr.Plain(err)
	}
	c.AllTimes = true // a part must serve every view
	share, err := c.readShare(ctx, l.profiles, shard)
	if err == nil {
		err = c.refuseDamage(share)
	}
	if err != nil {
		return err
	}
	return output.Write(ctx, shard.PartPath(dir), nil, func(w io.Writer) error {
		return writePart(w, partHeader{shard, run}, part{share, directories(l.profiles, shard)})
	})
}
