package attribute

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// The runtimes whose time is kept apart from the program's.
const (
	OpenMP = "OpenMP"
	MPI    = "MPI"
)

// A runtime is known by its libraries, or by its procedures if it is linked statically.
type runtime struct {
	name       string
	libraries  []string // a file's name before ".so", less any "-HASH" or "_VARIANT"
	procedures []string // prefixes
}

var runtimes = []runtime{
	{OpenMP,
		[]string{"libgomp", "libomp", "libiomp5", "libomptarget", "libnvomp", "libcraymp", "libxlsmp", "libfjomp"},
		[]string{"GOMP_", "gomp_", "__kmp_", "__kmpc_", "<omp idle", "<omp overhead", "<omp barrier", "<omp task wait", "<omp mutex"}},
	{MPI,
		[]string{"libmpi", "libmpich", "libmpifort", "libmpicxx", "libmpichfort", "libmpichcxx", "libopen", "mca",
			"libmca", "libpmix", "libpmi", "libpmi2", "libucp", "libucs", "libuct", "libucm", "libucc", "libfabric",
			"libpsm", "libpsm2", "libhcoll", "libpami", "libcxi", "libxpmem"},
		[]string{"MPI_", "PMPI_", "MPID_", "MPIDI_", "MPIR_", "MPIC_", "ompi_", "opal_progress"}},
}

// runtimeOf names the runtime that a frame belongs to, or gives "". The user's
// own source is never a runtime's, whatever it calls its procedures.
func runtimeOf(module string, frame *Scope) string {
	for _, rt := range runtimes {
		if slices.Contains(rt.libraries, libraryStem(module)) || frame.Library && hasPrefix(frame.Name, rt.procedures) {
			return rt.name
		}
	}
	return ""
}

// libraryStem gives "libgomp" for libgomp-a34b3233.so.1, and "" for what is no shared library.
func libraryStem(name string) string {
	stem, _, shared := strings.Cut(name, ".so")
	if !shared {
		return ""
	}
	if end := strings.IndexAny(stem, "-_"); end >= 0 {
		return stem[:end]
	}
	return stem
}

func hasPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// waits are the C library's procedures in which a runtime's threads wait.
var waits = []string{"sched_yield", "syscall", "futex", "pthread_cond", "pthread_mutex", "lll_", "nanosleep", "clock_", "gettimeofday"}

// Runtimes returns, by NodeID, the runtime that a node's own cost belongs to, or
// "". What a runtime asks of the system is the runtime's; what it calls back is not.
func (r *Result) Runtimes() []string {
	of := make([]string, len(r.Nodes))
	for n := 1; n < len(of); n++ {
		scope, caller := &r.Scopes[r.Nodes[n].Scope], of[r.Nodes[n].Parent]
		of[n] = scope.Runtime
		if of[n] == "" && caller != "" && (scope.Parent != NoScope || r.serves(scope, caller)) {
			of[n] = caller
		}
	}
	return of
}

// serves reports whether a frame under a runtime is the system working for it.
func (r *Result) serves(frame *Scope, runtime string) bool {
	module := &r.Modules[frame.Module]
	if module.Kind == profile.Kernel || module.Kind == profile.VDSO {
		return true
	}
	if stem := libraryStem(module.Name); stem != "libc" && stem != "libpthread" {
		return false
	}
	// A tail call or a missing frame pointer puts a parallel region's memset directly under OpenMP.
	return runtime != OpenMP || slices.ContainsFunc(waits, func(wait string) bool { return strings.Contains(frame.Name, wait) })
}
