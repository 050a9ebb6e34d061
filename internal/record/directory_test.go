package record

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"
)

func rankIn(environment string) Rank {
	return RankFrom(func(name string) string {
		_, rest, _ := strings.Cut(" "+environment, " "+name+"=")
		value, _, _ := strings.Cut(rest, " ")
		return value
	})
}

func TestRankFromLaunchers(t *testing.T) {
	const alone = -1
	for environment, want := range map[string]int{
		"":                                      alone,
		"SLURM_PROCID=0 SLURM_NTASKS=8":         alone, // a batch script
		"SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8": 5,
		"SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2 OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4": 3,
		"PMI_RANK=0 PMI_SIZE=1": alone,
		"PMI_RANK=0 PMI_SIZE=2": 0,
		"PALS_RANKID=7":         7,
		"PMIX_RANK=-2":          alone,
	} {
		if r := rankIn(environment); r.Alone() != (want == alone) || r.Index != max(want, 0) {
			t.Errorf("%q gives %+v, want %d", environment, r, want)
		}
	}
}

// launch creates the files of a job's ranks side by side.
func launch(dir, job string, ranks int, force bool) error {
	var all errgroup.Group
	for i := range ranks {
		all.Go(func() error {
			file, err := createFile(dir, rankIn("PMI_RANK="+strconv.Itoa(i)+" PMI_SIZE="+strconv.Itoa(ranks)+" SLURM_JOB_ID="+job), force)
			if err != nil {
				return err
			}
			_, err = file.WriteString(job)
			return errors.Join(err, file.Close())
		})
	}
	return all.Wait()
}

func TestJobsNeverShareADirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(launch("", "a", 2, false), launch("", "b", 3, false), launch("run", "c", 4, false)); err != nil {
		t.Fatal(err)
	}
	for _, ranks := range []int{1, 4, 6} {
		if err := launch("run", "d", ranks, false); !errors.Is(err, errTaken) {
			t.Errorf("%d more ranks: %v", ranks, err)
		}
	}
	if err := launch("run", "e", 2, true); err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	paths, _ := filepath.Glob("*/" + filePrefix + "*")
	for _, path := range paths {
		job, _ := os.ReadFile(path)
		got[filepath.Dir(path)] += string(job)
	}
	if diff := cmp.Diff(map[string]string{DefaultDir: "aa", DefaultDir + "-2": "bbb", "run": "ee"}, got); diff != "" {
		t.Error(diff)
	}
}
