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
	TBB    = "TBB"
)

// A runtime is known by its libraries, or by its procedures if it is linked statically.
type runtime struct {
	name       string
	libraries  []string // patterns for whole stems, since a user may well name a library libmpi_halo
	procedures []string // prefixes
}

var runtimes = []runtime{
	{OpenMP,
		[]string{"libgomp", "libgomp-plugin-*", "libomp", "libomp5", "libiomp5", "libomptarget", "libomptarget.rtl.*",
			"libnvomp", "libcraymp", "libxlsmp", "libfjomp"},
		[]string{"GOMP_", "gomp_", "__kmp_", "__kmpc_", "<omp idle", "<omp overhead", "<omp barrier", "<omp task wait", "<omp mutex"}},
	{TBB, []string{"libtbb", "libtbb_debug"}, []string{"tbb::detail::r1::"}},
	{MPI,
		[]string{"libmpi", "libmpich", "libmpifort", "libmpicxx", "libmpichfort", "libmpichcxx",
			"libmpi_abi", "libmpi_ilp64", "libmpi_mt", "libmpi_gtl_cuda", "libmpi_gtl_hsa",
			// Open MPI and Spectrum MPI, with the plug-ins that messages pass through
			"libmpi_cxx", "libmpi_mpifh", "libmpi_usempi", "libmpi_usempif08", "libmpi_usempi_ignore_tkr", "libmpi_java",
			"libmpi_ibm", "libmpi_ibm_mpifh", "libmpi_ibm_usempi", "libopen-pal", "libopen-rte", "libopen_mpi", "libmca_common_*",
			"mca_allocator_*", "mca_bml_*", "mca_btl_*", "mca_coll_*", "mca_ess_*", "mca_fbtl_*", "mca_fcoll_*", "mca_fs_*",
			"mca_gds_*", "mca_io_*", "mca_mpool_*", "mca_mtl_*", "mca_op_*", "mca_osc_*", "mca_part_*", "mca_pmix_*",
			"mca_pml_*", "mca_rcache_*", "mca_sharedfp_*", "mca_smsc_*", "mca_topo_*",
			// transports
			"libpmix", "libpmi", "libpmi2", "libucp", "libucs", "libucm", "libucm_cuda", "libucm_rocm", "libuct", "libuct_cma",
			"libuct_cuda", "libuct_cuda_gdrcopy", "libuct_ib", "libuct_ib_mlx5", "libuct_knem", "libuct_rdmacm", "libuct_rocm",
			"libuct_xpmem", "libucc", "libucc_cl_*", "libucc_tl_*", "libucc_ec_*", "libucc_mc_*", "libfabric",
			"libpsm_infinipath", "libpsm2", "libhcoll", "libpami", "libcxi", "libxpmem"},
		[]string{"MPI_", "PMPI_", "MPID_", "MPIDI_", "MPIR_", "MPIC_", "ompi_", "opal_progress"}},
}

// runtimeOf names the runtime that a frame belongs to, or gives "". The user's
// own source is never a runtime's, whatever it calls its procedures.
func runtimeOf(module string, frame *Scope) string {
	stem := withoutCrayCompiler(libraryStem(module))
	for _, rt := range runtimes {
		if stem != "" && passes(rt.libraries, stem) || frame.Library && hasPrefix(frame.Name, rt.procedures) {
			return rt.name
		}
	}
	return ""
}

// libraryStem gives a shared library's name without its version, and "" for
// any other file: "libc" for libc-2.17.so, and "libgomp" for the
// libgomp-a34b3233.so.1 of a Python wheel.
func libraryStem(name string) string {
	stem, _, shared := strings.Cut(name, ".so")
	if !shared {
		return ""
	}
	const wheelHashLength = 8
	for {
		i := strings.LastIndexByte(stem, '-')
		suffix := stem[i+1:]
		isHash := len(suffix) == wheelHashLength && strings.Trim(suffix, "0123456789abcdef") == ""
		if i < 0 || !isHash && strings.Trim(suffix, "0123456789.") != "" {
			return stem
		}
		stem = stem[:i]
	}
}

// withoutCrayCompiler gives "libmpi" for libmpi_gnu_123: Cray builds its MPI once for each compiler.
func withoutCrayCompiler(stem string) string {
	library, compiler, _ := strings.Cut(stem, "_")
	if strings.HasPrefix(library, "libmpi") &&
		slices.Contains([]string{"cray", "gnu", "intel", "nvidia", "aocc", "amd", "pgi"}, strings.TrimRight(compiler, "_0123456789")) {
		return library
	}
	return stem
}

func hasPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Runtimes returns, by NodeID, the runtime that a node's own cost belongs to, or
// "". What a runtime asks of the system is the runtime's; what it calls back is not.
func (r *Result) Runtimes() []string {
	of, system := make([]string, len(r.Nodes)), make([]bool, len(r.Modules))
	for m := range system {
		system[m] = r.Modules[m].IsSystem()
	}
	for n := 1; n < len(of); n++ {
		parent := r.Nodes[n].Parent
		switch scope := &r.Scopes[r.Nodes[n].Scope]; {
		case scope.Runtime != "":
			of[n] = scope.Runtime
		case scope.Parent != NoScope:
			of[n] = of[parent]
		case of[parent] != "":
			if r.serves(scope, system[scope.Module], of[parent]) {
				of[n] = of[parent]
			}
		case system[scope.Module] && strings.HasSuffix(scope.Name, "sched_yield"):
			if l := r.spinningLibraryOf(&r.Scopes[r.Frame(r.Nodes[parent].Scope)]); l != nil {
				of[n] = l.name
			}
		}
	}
	return of
}

// serves reports whether a frame under a runtime works for it.
func (r *Result) serves(frame *Scope, isSystem bool, runtime string) bool {
	driver := spinningLibraryNamed(runtime)
	if driver != nil && driver.computes {
		driver = nil
	}
	if !isSystem {
		return driver != nil && r.spinningLibraryOf(frame) == driver
	}
	// A tail call or a missing frame pointer puts a parallel region's memset directly under OpenMP.
	return r.Modules[frame.Module].Kind != profile.Native || runtime == MPI || driver != nil || isSystemWait(frame.Name)
}

// IsSystem reports whether a module is the kernel or the C library.
func (m *Module) IsSystem() bool {
	stem := libraryStem(m.Name)
	return m.Kind == profile.Kernel || m.Kind == profile.VDSO || stem == "libc" || stem == "libpthread"
}
