package banal_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// An annotatedSource is what the comments of a fixture say; loops.c describes them.
type annotatedSource struct {
	name   string
	labels map[int32]string
	paths  map[string][]string // by kind of comment
}

var (
	labelComment = regexp.MustCompile(`(?://|!) @(\w+)$`)
	pathComment  = regexp.MustCompile(`^(?://|!) (nest|inlined|copy): (.*)`)
)

func readAnnotated(t *testing.T, name string) annotatedSource {
	t.Helper()
	text, err := os.ReadFile(testenv.Fixture("placement", name))
	if err != nil {
		t.Fatal(err)
	}
	source := annotatedSource{name, map[int32]string{}, map[string][]string{}}
	for i, line := range strings.Split(string(text), "\n") {
		if match := labelComment.FindStringSubmatch(line); match != nil {
			source.labels[int32(i+1)] = match[1]
		} else if match := pathComment.FindStringSubmatch(line); match != nil {
			source.paths[match[1]] = append(source.paths[match[1]], match[2])
		}
	}
	return source
}

func bareName(readable string) string {
	name := names.Short(readable)
	name = name[strings.LastIndex(name, ":")+1:]
	return regexp.MustCompile(`^\w*`).FindString(name)
}

// pathOf writes the path to a loop as the comments do.
func (s annotatedSource) pathOf(proc *inline.Proc, loop inline.NodeID) string {
	inSource := func(file inline.StringID) bool { return filepath.Base(proc.Strings.Get(file)) == s.name }
	function := bareName(proc.Name)
	steps := []string{function}
	if _, region := names.Region(proc.LinkName); region {
		steps[0] = "*"
	}
	for _, node := range proc.Tree.Path(loop) {
		if call, ok := proc.Tree.Call(node); ok {
			name := proc.Strings.Get(call.Name)
			function = bareName(name)
			if inSource(call.File) && !strings.Contains(name, "OpenMP") && !strings.Contains(name, "omp_outlined") {
				steps = append(steps, function+"()")
			}
			continue
		}
		found, _ := proc.Tree.Loop(node)
		switch label := s.labels[found.Line]; {
		case !inSource(found.File):
			steps = append(steps, function)
		case label == "":
			steps = append(steps, fmt.Sprintf("line %d by %s", found.Line, found.Rule))
		default:
			steps = append(steps, label)
		}
	}
	return strings.Join(steps, " > ")
}

// loopPaths returns the paths of the loops in the source's own procedures.
func (s annotatedSource) loopPaths(t *testing.T, binary string) (paths []string) {
	t.Helper()
	eachAnalyzed(t, binary, func(proc *inline.Proc) {
		for node := range inline.NodeID(proc.Tree.Len()) {
			if _, ok := proc.Tree.Loop(node); ok && filepath.Base(proc.Strings.Get(proc.File)) == s.name {
				paths = append(paths, s.pathOf(proc, node))
			}
		}
	})
	return paths
}

func eachAnalyzed(t *testing.T, path string, visit func(*inline.Proc)) {
	t.Helper()
	binary, err := banal.Open(path, banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = binary.Close() }()
	for _, p := range binary.Procs() {
		proc, err := binary.Analyze(p)
		if err != nil {
			t.Fatal(err)
		}
		visit(proc)
	}
}

func TestLoopsStandWhereTheSourceSays(t *testing.T) {
	for prefix, name := range map[string]string{"c": "loops.c", "cpp": "loops.cpp", "openmp": "openmp.c", "fortran": "loops.f90"} {
		source := readAnnotated(t, name)
		builds, _ := filepath.Glob(testenv.Fixture("placement", prefix+"-*.so"))
		if len(builds) < 4 {
			t.Fatalf("%s has only these builds: %q", name, builds)
		}
		for _, build := range builds {
			t.Run(filepath.Base(build), func(t *testing.T) {
				source.check(t, source.loopPaths(t, build), !strings.HasSuffix(build, "-O0.so"))
			})
		}
	}
}

func (s annotatedSource) check(t *testing.T, found []string, optimized bool) {
	required := s.paths["nest"]
	if optimized {
		required = slices.Concat(required, s.paths["inlined"])
	}
	for _, path := range required {
		if !slices.Contains(found, path) {
			t.Errorf("missing: %s", path)
		}
	}
	allowed := slices.Concat(required, s.paths["copy"])
	for _, path := range found {
		if !slices.ContainsFunc(allowed, func(full string) bool { return strings.HasPrefix(full+" > ", path+" > ") }) {
			t.Errorf("unexpected: %s", path)
		}
	}
}

func TestOpenMPLoopHoldsTheInlinedStencil(t *testing.T) {
	var got []string
	eachAnalyzed(t, testenv.Fixture("heat", "heat"), func(proc *inline.Proc) {
		if proc.LinkName != "relax._omp_fn.0" {
			return
		}
		for node := range inline.NodeID(proc.Tree.Len()) {
			var steps []string
			for _, step := range proc.Tree.Path(node) {
				if loop, ok := proc.Tree.Loop(step); ok {
					steps = append(steps, fmt.Sprint("loop ", loop.Line))
				} else if call, ok := proc.Tree.Call(step); ok {
					steps = append(steps, fmt.Sprint("call ", call.Line))
				}
			}
			if strings.Count(fmt.Sprint(steps), "loop") == 2 {
				got = append(got, strings.Join(steps, ", "))
			}
		}
	})
	const inner = "loop 19, call 20, loop 13"
	slices.Sort(got)
	if want := []string{inner, inner, inner + ", call 14", inner + ", call 14"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOneSourceLoopIsNeverATower(t *testing.T) {
	w := newWorkshop(t)
	w.write("search.cpp", []byte("#include <algorithm>\nconst int *find(const int *a, int n, int x) { return std::lower_bound(a, a + n, x); }\n"))
	w.run("g++ -O2 -g -c search.cpp")
	binary := openStrictly(t, w.path("search.o"))
	graph, err := binary.Graph(binary.Procs()[0])
	if err != nil {
		t.Fatal(err)
	}
	tree, found := &analyzeAll(t, binary)[0].Tree, 0
	for node := range inline.NodeID(tree.Len()) {
		if _, ok := tree.Loop(node); ok {
			if found++; len(tree.Path(node)) != len(tree.InlinePath(node))+1 {
				t.Errorf("loop %d lies in another", found)
			}
		}
	}
	if found != 1 || len(graph.Loops.Loops) < 2 {
		t.Errorf("%d loops are shown for the machine's %d cycles, want one for several", found, len(graph.Loops.Loops))
	}
}

// The fixtures are by Debian's compilers. Newer ones write other line tables for the same sources.
func TestLoopsStandWhereTheSourceSaysWithEveryCompiler(t *testing.T) {
	for _, tools := range []testenv.Toolchain{testenv.GCC12, testenv.GCC14, testenv.GCC16, testenv.NewestLLVM} {
		for name, compiler := range map[string]string{"loops.c": tools.C, "openmp.c": tools.C, "loops.f90": tools.Fortran, "simd.f90": tools.Fortran} {
			t.Run(tools.Name+"/"+name, func(t *testing.T) {
				t.Parallel()
				source, object := readAnnotated(t, name), filepath.Join(t.TempDir(), "loops.o")
				testenv.Run(t, compiler, "-g", "-O3", "-march=x86-64-v3", "-fopenmp", "-c", testenv.Fixture("placement", name), "-o", object)
				source.check(t, source.loopPaths(t, object), true)
			})
		}
	}
}
