package record

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/loopscope/loopscope/internal/profile/merge"
)

// A Rank is a process's place in a parallel job. The zero value is a process on its own.
type Rank struct {
	Index int
	count int    // 0 if unknown
	job   string // the same for all ranks, and for no other job where the launcher tells; "" for a process on its own
}

// Alone reports whether there are no other ranks.
func (r Rank) Alone() bool { return r.job == "" }

// RankFrom reads a launcher's variables.
func RankFrom(getenv func(string) string) Rank {
	shard, err := merge.ParseShard("auto", func(name string) string {
		if name == "SLURM_NTASKS" { // a batch script has it too, and is no rank
			return ""
		}
		return getenv(name)
	})
	if err != nil { // some launchers do not say how many there are
		shard.Index, err = strconv.Atoi(cmp.Or(getenv("PMIX_RANK"), getenv("PALS_RANKID"), getenv("ALPS_APP_PE")))
	}
	if err != nil || shard.Index < 0 || shard.Count == 1 {
		return Rank{}
	}
	id := cmp.Or(getenv("PMIX_NAMESPACE"), getenv("OMPI_MCA_ess_base_jobid"), getenv("FLUX_JOB_ID"), getenv("PALS_APID"))
	if id == "" && getenv("PMI_RANK") == "" { // under mpiexec only the ranks on other nodes are in a step
		id = getenv("SLURM_STEP_ID")
	}
	return Rank{shard.Index, shard.Count, fmt.Sprintf("%d ranks, job %q %q\n", shard.Count, getenv("SLURM_JOB_ID"), id)}
}
