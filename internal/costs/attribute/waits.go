package attribute

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// The libraries that do real work, and whose threads also spin.
const (
	OpenBLAS = "OpenBLAS"
	BLIS     = "BLIS"
	CUDA     = "CUDA"
	HIP      = "HIP"
)

// A spinningLibrary is one of which only the waits count as a runtime.
type spinningLibrary struct {
	name      string
	libraries []string // patterns for stems
	waits     []string // prefixes of the functions that only wait
	// computes says that all its work is arithmetic or copying, so that a loop with neither is a wait.
	// Otherwise it is a driver, and all of it that a wait calls is waiting too.
	computes bool
	mixed    []string // prefixes of the functions that both work and wait, for when it is linked statically
}

var spinningLibraries = []spinningLibrary{
	{OpenBLAS, []string{"libopenblas*", "libscipy_openblas*"}, []string{"blas_thread_server", "exec_blas_async_wait"},
		true, []string{"inner_thread", "inner_advanced_thread", "exec_blas"}},
	{BLIS, []string{"libblis", "libblis64", "libblis-mt"},
		[]string{"bli_thrcomm_barrier", "bli_thrcomm_tree_barrier", "bli_thrcomm_bcast"}, true, nil},
	{name: CUDA, libraries: []string{"libcuda", "libcudart"},
		waits: []string{"cudaDeviceSynchronize", "cudaStreamSynchronize", "cudaEventSynchronize", "cudaThreadSynchronize",
			"cuCtxSynchronize", "cuStreamSynchronize", "cuEventSynchronize"}},
	{name: HIP, libraries: []string{"libamdhip64", "libhsa-runtime64", "libhsakmt"},
		waits: []string{"hipDeviceSynchronize", "hipStreamSynchronize", "hipEventSynchronize", "hip::hipDeviceSynchronize",
			"hip::hipStreamSynchronize", "hip::hipEventSynchronize", "hsa_signal_wait_", "hsa_amd_signal_wait_",
			"rocr::HSA::hsa_signal_wait_", "rocr::core::InterruptSignal::Wait", "rocr::core::BusyWaitSignal::Wait",
			"rocr::core::Signal::WaitAny", "hsaKmtWaitOn"}},
}

// inlinedTBBWaits are prefixes of the waits that TBB's headers put into the user's own binary.
var inlinedTBBWaits = []string{"tbb::detail::d0::machine_pause", "tbb::detail::d0::spin_wait", "tbb::detail::d0::timed_spin_wait",
	"tbb::detail::d0::atomic_backoff::", "tbb::detail::d0::yield", "tbb::detail::d1::spin_mutex::lock",
	"tbb::detail::d1::spin_rw_mutex::lock", "tbb::internal::atomic_backoff::", "tbb::internal::spin_wait", "__TBB_machine_pause"}

// RuntimeTitle names the row that holds a runtime's cost.
func RuntimeTitle(runtime string) string {
	if spinningLibraryNamed(runtime) != nil {
		return "<waiting in " + runtime + ">"
	}
	return "<" + runtime + " runtime>"
}

func spinningLibraryNamed(name string) *spinningLibrary {
	if i := slices.IndexFunc(spinningLibraries, func(l spinningLibrary) bool { return l.name == name }); i >= 0 {
		return &spinningLibraries[i]
	}
	return nil
}

// spinningLibraryOf returns the library that a frame belongs to, or nil.
func (r *Result) spinningLibraryOf(frame *Scope) *spinningLibrary {
	stem := libraryStem(r.Modules[frame.Module].Name)
	for i := range spinningLibraries {
		if l := &spinningLibraries[i]; stem != "" && passes(l.libraries, stem) || hasPrefix(frame.Name, l.mixed) {
			return l
		}
	}
	return nil
}

// waitOf names the library that a scope does nothing but wait in, or gives "".
func (r *Result) waitOf(scope *Scope) string {
	switch scope.Kind {
	case KindProcedure, KindInline:
		if hasPrefix(scope.Name, inlinedTBBWaits) {
			return TBB
		}
		for _, l := range spinningLibraries {
			if hasPrefix(scope.Name, l.waits) {
				return l.name
			}
		}
	case KindLoop:
		// Distributions strip these libraries, so the waits have no names.
		if l := r.spinningLibraryOf(&r.Scopes[r.Frame(scope.Parent)]); l != nil && l.computes &&
			!slices.ContainsFunc(scope.Versions, func(v Version) bool { return !polls(v.Loop) }) {
			return l.name
		}
	}
	return ""
}

// polls reports whether a loop, with those inside it, only watches memory or calls the system to wait.
func polls(loop *nest.Loop) bool {
	works := func(c facts.Call) bool { return !isSystemWait(c.Name) }
	for _, l := range loop.Nest.Loops {
		if l != loop && !loop.Contains(l) {
			continue
		}
		f := l.Facts
		if f == nil || f.ScalarFP+f.PackedFP+f.PackedOther > 0 || slices.ContainsFunc(f.Calls, works) ||
			len(f.Calls) == 0 && (f.Loads == 0 || f.Stores > f.StackStores) {
			return false
		}
	}
	return true
}

// systemWaits are in the names of the C library's procedures in which a runtime's threads wait.
var systemWaits = []string{"sched_yield", "syscall", "futex", "pthread_cond", "pthread_mutex", "lll_", "nanosleep", "clock_", "gettimeofday"}

func isSystemWait(name string) bool {
	return slices.ContainsFunc(systemWaits, func(wait string) bool { return strings.Contains(name, wait) })
}
