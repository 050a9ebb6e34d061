package attribute_test

import (
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/merge"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func build(t *testing.T, p *profile.Profile, o attribute.Options, ownCode ...string) *attribute.Result {
	t.Helper()
	o.Finder = &modules.Finder{Options: banal.Options{ReplacePaths: []banal.Replacement{{Old: "/demo/heat", New: testenv.Fixture("heat", "heat")}}},
		Near: []string{testenv.Fixture("report", "before"), testenv.Fixture("report", "after")}}
	t.Cleanup(func() { _ = o.Finder.Close() })
	var err error
	if o.Own, err = nest.NewOwn(ownCode); err != nil {
		t.Fatal(err)
	}
	r, err := attribute.Build(t.Context(), p, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func read(t *testing.T, parts ...string) *profile.Profile {
	t.Helper()
	p, err := merge.Collector{}.Collect(t.Context(), []string{testenv.Fixture(parts...)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// byPath sums amounts by the titles from the root down to each node.
func byPath(r *attribute.Result, amounts []attribute.Amount) map[string]float64 {
	paths, sums := make([]string, len(r.Nodes)), map[string]float64{}
	for n := 1; n < len(r.Nodes); n++ {
		paths[n] = strings.TrimPrefix(paths[r.Nodes[n].Parent]+";"+r.Title(r.Nodes[n].Scope), ";")
		if amounts[n].Value != 0 {
			sums[paths[n]] += amounts[n].Value
		}
	}
	return sums
}

// ending sums the values of the paths that end in some frames.
func ending(sums map[string]float64, frames string) (sum float64) {
	for path, value := range sums {
		if strings.HasSuffix(";"+path, ";"+frames) {
			sum += value
		}
	}
	return sum
}

func TestHeatCostsEqualHPCProfs(t *testing.T) {
	reference, err := os.ReadFile(testenv.Fixture("heat", "hpcprof-costs.txt"))
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]float64{}
	for line := range strings.Lines(string(reference)) {
		if words := strings.Fields(line); len(words) >= 3 {
			want[words[1]+" "+words[2]], _ = strconv.ParseFloat(words[0], 64)
		}
	}
	r := build(t, read(t, "heat", "heat.m"), attribute.Options{KeepWorkerStacks: true})
	if total := r.Events[0].Total.Value; math.Abs(total-5.348060) > 1e-9 {
		t.Errorf("the total is %v", total)
	}
	got := byPath(r, r.Inclusive(&r.Events[0]))
	for frames, name := range map[string]string{
		"main;loop at heat.c:34":                     "loop heat.c:34",
		"main;loop at heat.c:34;loop at heat.c:35":   "loop heat.c:35",
		"loop at heat.c:34;energy;loop at heat.c:25": "loop heat.c:25",
		"energy;loop at heat.c:25;loop at heat.c:26": "loop heat.c:26",
		"loop at heat.c:34;relax":                    "function relax",
	} {
		if cost := ending(got, frames); want[name] == 0 || math.Abs(cost-want[name]) > 1e-6 {
			t.Errorf("%s costs %v, and %v in hpcprof", frames, cost, want[name])
		}
	}
}

func TestResultDoesNotDependOnJobs(t *testing.T) {
	one := build(t, read(t, "report", "before", "app.data"), attribute.Options{Jobs: 1})
	many := build(t, read(t, "report", "before", "app.data"), attribute.Options{Jobs: 7})
	if diff := cmp.Diff(one.Events, many.Events) + cmp.Diff(one.Nodes, many.Nodes); diff != "" {
		t.Error(diff)
	}
}

func TestOwnCodeChargesLibraryInlinesToTheCallingLine(t *testing.T) {
	o := attribute.Options{Events: []string{"cpu-clock"}}
	plain := build(t, read(t, "report", "before", "app.data"), o)
	o.ChargeOwn = true
	charged := build(t, read(t, "report", "before", "app.data"), o, "app.c")
	inNorm := ending(byPath(plain, plain.Inclusive(&plain.Events[0])), "total;norm;loop at vec.h:6")
	atCall := ending(byPath(charged, charged.Own(&charged.Events[0])), "total;loop at vec.h:6 [from total at app.c:15];app.c:15")
	if inNorm == 0 || atCall != inNorm {
		t.Errorf("the library's loop costs %v, and the line that calls it is charged %v", inNorm, atCall)
	}
}

// addresses makes a profile of one module. Each stack is outermost first, and costs its position in the list, from 1.
func addresses(m profile.Module, flat bool, stacks ...[]profile.Address) *profile.Profile {
	b := profile.NewBuilder("test", profile.Plain)
	for i, stack := range stacks {
		node := profile.Root
		if flat {
			node = b.Child(node, b.Placeholder("<gpu kernel>"))
		}
		for _, address := range stack {
			node = b.Child(node, b.Frame(profile.Frame{Kind: profile.AtAddress, Module: b.Module(m), Address: address, Flat: flat}))
		}
		b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: node, Event: b.Event(profile.Event{Name: "n"}), Value: float64(i + 1)})
	}
	return b.Profile()
}

func TestLoopHasTheWidthOfTheVersionThatRan(t *testing.T) {
	const vectorBody, scalarCopy = 0x13e0, 0x1470
	for want, stacks := range map[string][][]profile.Address{
		"scalar":      {{vectorBody}, {scalarCopy}},
		"SSE 128-bit": {{scalarCopy}, {vectorBody}},
	} {
		r := build(t, addresses(profile.Module{Path: "/demo/heat"}, false, stacks...), attribute.Options{})
		i := slices.IndexFunc(r.Scopes, func(s attribute.Scope) bool { return s.Kind == attribute.KindLoop && s.Line == 13 })
		if loop := r.Scopes[i]; loop.Vector != want || len(loop.Versions) != 2 {
			t.Errorf("want %s and two versions: %+v", want, loop)
		}
	}
}

func TestGPUSamplesGetTheCallsThatTheCodeLeavesNoDoubtOf(t *testing.T) {
	const kernelLoop, twice, gcdLoop, fibonacci = 0xb9c0, 0xbb90, 0xbb20, 0xbc40
	cubin := profile.Module{Path: "gpubins/1.gpubin", Kind: profile.GPU, File: testenv.Fixture("cubins", "flow-sm_80.cubin")}
	r := build(t, addresses(cubin, true, []profile.Address{kernelLoop}, []profile.Address{twice},
		[]profile.Address{gcdLoop}, []profile.Address{fibonacci}), attribute.Options{})
	got := byPath(r, r.Inclusive(&r.Events[0]))
	const loop = "<gpu kernel>;recurse;loop at flow.cu:53"
	for path, want := range map[string]float64{
		loop: 10, loop + ";twice": 5, loop + ";twice;gcd;loop at flow.cu:18": 3, loop + ";fibonacci": 4,
	} {
		if got[path] != want {
			t.Errorf("%s costs %v, want %v, in %v", path, got[path], want, got)
		}
	}
}

func TestCompareMatchesAcrossAnEdit(t *testing.T) {
	o := attribute.Options{Events: []string{"cpu-clock"}, KeepNests: true}
	r, base := build(t, read(t, "report", "after", "app.data"), o), build(t, read(t, "report", "before", "app.data"), o)
	now, then := byPath(r, r.Inclusive(&r.Events[0])), byPath(base, base.Inclusive(&base.Events[0]))
	if err := r.Compare(t.Context(), base, attribute.Options{KeepNests: true, Own: new(nest.Own)}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(now, byPath(r, r.Inclusive(&r.Events[0]))); diff != "" {
		t.Errorf("comparing changed the run's own costs:\n%s", diff)
	}
	matched := byPath(r, r.Inclusive(&r.Base.Events[0]))
	// The edit moved every line, and put a new loop before main's.
	for after, before := range map[string]string{
		"main;loop at app.c:25": "main;loop at app.c:21",
		"main;loop at app.c:25;blend;loop at app.c:9;loop at app.c:10": "blend;loop at app.c:7;loop at app.c:8",
		"total;norm;loop at vec.h:6":                                   "total;norm;loop at vec.h:6",
	} {
		if got, want := ending(matched, after), ending(then, before); want == 0 || got != want {
			t.Errorf("%s has the base %v, want %v", after, got, want)
		}
	}
}

func TestRuntimesKeepWhatTheyAskOfTheSystemOnly(t *testing.T) {
	for stack, want := range map[string]string{
		"app:main libgomp.so.1:wait":                                                           attribute.OpenMP,
		"app:main libgomp-a34b3233.so.1:wait libc.so.6:sched_yield":                            attribute.OpenMP,
		"libomp.so:wait libc.so.6:syscall kernel:schedule":                                     attribute.OpenMP,
		"app:main app:__kmp_wait_4":                                                            attribute.OpenMP,
		"app:main libmpi.so.40:PMPI_Send libc.so.6:memcpy":                                     attribute.MPI,
		"mca_btl_vader.so:poll":                                                                attribute.MPI,
		"libgomp.so.1:GOMP_parallel app:region":                                                "",
		"libgomp.so.1:GOMP_parallel app:region kernel:page_fault":                              "",
		"libgomp.so.1:GOMP_parallel libc.so.6:memset":                                          "",
		"app:main libopenblas.so.0:dgemm":                                                      "",
		"app:main libmpi_halo.so:exchange":                                                     "",
		"app:main libmpi-utils.so:exchange":                                                    "",
		"app:main libomp_solver.so:solve":                                                      "",
		"app:main libopen_cfd.so.2:solve":                                                      "",
		"app:main mca_model.so:fit":                                                            "",
		"libmpi.so.40:PMPI_Reduce libc_kernels.so:add":                                         "",
		"libmpi.so.40:PMPI_Reduce libc-2.17.so:memcpy":                                         attribute.MPI,
		"app:main libmpi_gnu_123.so.12:progress":                                               attribute.MPI,
		"app:main libmpi_mpifh.so.40:mpi_send_":                                                attribute.MPI,
		"libopenblas.so.0:blas_thread_server libc.so.6:sched_yield":                            attribute.OpenBLAS,
		"libopenblas.so.0:blas_thread_server libopenblas.so.0:dgemm_kernel":                    "",
		"app:main libopenblas.so.0:dgemm_thread_nn libc.so.6:__sched_yield kernel:schedule":    attribute.OpenBLAS,
		"app:main libopenblas.so.0:dgemm_nn libc.so.6:memset":                                  "",
		"app:main libc.so.6:sched_yield":                                                       "",
		"app:main app:bli_thrcomm_barrier_atomic":                                              attribute.BLIS,
		"app:main libblis.so.4:bli_dgemm_haswell_asm_6x8":                                      "",
		"app:main libtbb.so.12:steal":                                                          attribute.TBB,
		"app:main libtbb.so.12:dispatch app:body":                                              "",
		"app:main libtbbmalloc.so.2:scalable_malloc":                                           "",
		"app:main app:cudaDeviceSynchronize libcuda.so.1:poll_channel libc.so.6:clock_gettime": attribute.CUDA,
		"app:main libcuda.so.1:cuModuleLoadData libcuda.so.1:compile":                          "",
		"app:main libamdhip64.so.6:hipDeviceSynchronize libhsa-runtime64.so.1:wait":            attribute.HIP,
		"app:main libamdhip64.so.6:hipMemcpy libc.so.6:memcpy":                                 "",
		"app:main libopen-pal.so.40:progress":                                                  attribute.MPI,
	} {
		b, node := profile.NewBuilder("test", profile.Perf), profile.Root
		for frame := range strings.FieldsSeq(stack) {
			path, name, _ := strings.Cut(frame, ":")
			module := profile.Module{Path: path}
			if path == "kernel" {
				module.Kind = profile.Kernel
			}
			node = b.Child(node, b.Named(b.Module(module), name))
		}
		b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: node, Event: b.Event(profile.Event{Name: "n"}), Value: 1})
		r := build(t, b.Profile(), attribute.Options{})
		if got := r.Runtimes()[r.Events[0].Costs[0].Node]; got != want {
			t.Errorf("%s is in the runtime %q, want %q", stack, got, want)
		}
	}
}

func TestFindEvent(t *testing.T) {
	names := []string{"CPUTIME (sec)", "cycles:u", "GINS", "GINS:STL_ANY", "cpu/instructions/", "a:u", "a:k"}
	for name, want := range map[string]int{"cputime": 0, "cycles": 1, "gins": 2, "GINS:STL_ANY": 3, "instructions": 4, "a": -1, "a:k": 6, "": -1} {
		if got := attribute.FindEvent(names, name); got != want {
			t.Errorf("FindEvent(%q) = %d, want %d", name, got, want)
		}
	}
}

func TestCopiesOfABinaryAreOneModule(t *testing.T) {
	heat := testenv.Fixture("heat", "heat")
	b := profile.NewBuilder("test", profile.Plain)
	for rank, module := range []profile.Module{{Path: heat}, {Path: "/demo/heat"}, {Path: "/node7/heat", File: heat}} {
		b.Add(profile.Sample{Context: b.Context(profile.Context{Rank: int32(rank)}), Node: b.Child(profile.Root, b.AtAddress(b.Module(module), 0x1510)),
			Event: b.Event(profile.Event{Name: "n"}), Value: 1})
	}
	r := build(t, b.Profile(), attribute.Options{})
	if costs := r.Events[0].Costs; len(costs) != 3 || costs[0].Node != costs[2].Node {
		t.Errorf("want one node with three ranks: %v", costs)
	}
}

func TestOriginLeadsFromEachSampleToItsNodeAndLine(t *testing.T) {
	o := attribute.Options{Events: []string{"cpu-clock"}, KeepNests: true, KeepOrigin: true}
	r := build(t, read(t, "report", "after", "app.data"), o)
	if err := r.Compare(t.Context(), build(t, read(t, "report", "before", "app.data"), o), attribute.Options{KeepNests: true, Own: new(nest.Own)}); err != nil {
		t.Fatal(err)
	}
	from, own := r.Origin, make([]attribute.Amount, len(r.Nodes))
	for _, s := range from.Profile.Samples {
		if from.Events[s.Event] != 0 {
			continue
		}
		node := from.Nodes[s.Node]
		own[node].Add(attribute.Amount{Value: s.Value, Samples: s.Count})
		if got, want := r.Nodes[node].Scope, from.Frames[from.Profile.Nodes[s.Node].Frame].Scope; got != want {
			t.Errorf("a sample's node is %s, and its frame is %s", r.Title(got), r.Title(want))
		}
	}
	if diff := cmp.Diff(r.Own(&r.Events[0]), own); diff != "" {
		t.Error(diff)
	}
}
