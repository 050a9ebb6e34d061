package perf

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/callers"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// A run is a recording of testdata/perf/tasks.c, as we read it.
type run struct {
	*profile.Profile
	t        *testing.T
	dir      string
	binaries profile.Binaries
	reader   *Reader
	tables   map[profile.ModuleID]*symtab.Table
}

// perfDirectory returns a directory to record in, if perf may record.
func perfDirectory(t *testing.T) (dir string) {
	testenv.Need(t, "perf", "cc")
	dir = t.TempDir()
	if out, err := exec.Command("perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-o", filepath.Join(dir, "probe"), "true").CombinedOutput(); err != nil {
		testenv.Missing(t, "the right to run perf record: "+string(out))
	}
	return dir
}

func buildTasks(t *testing.T, flags ...string) (dir string) {
	dir = perfDirectory(t)
	compile := func(output, source string, more ...string) {
		testenv.Run(t, "cc", slices.Concat([]string{"-O2", "-Wl,--build-id", "-o", filepath.Join(dir, output), testenv.Fixture("perf", source)}, flags, more)...)
	}
	compile("tasks", "tasks.c", "-pthread", "-ldl")
	flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-no-pie" })
	// perf keeps the mappings from before an exec, and cannot unwind a file that is in both.
	compile("static", "tasks.c", "-pthread", "-ldl", "-static", "-Wl,--eh-frame-hdr")
	compile("liba.so", "plugin.c", "-shared", "-fPIC", "-DNAME=in_a", "-DSTEP=3")
	compile("libb.so", "plugin.c", "-shared", "-fPIC", "-DNAME=in_b", "-DSTEP=5")
	return dir
}

// shell runs perf with a build-ID cache of its own.
func shell(t *testing.T, dir, command string) string {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "DEBUGINFOD_URLS=")
	return testenv.Output(t, cmd)
}

func recordTasks(t *testing.T, dir, options string) *run {
	shell(t, dir, "rm -rf perf.data; perf record -q --no-bpf-event -o perf.data "+options+" -- ./tasks 12 ./liba.so ./libb.so ./static")
	r := &run{t: t, dir: dir, binaries: fixtureOptions(t).Binaries, tables: map[profile.ModuleID]*symtab.Table{}}
	r.reader = NewReader(profile.Options{Binaries: r.binaries})
	var err error
	if r.Profile, err = r.reader.Read(t.Context(), "perf.data", filepath.Join(dir, "perf.data")); err != nil {
		t.Fatal(err)
	}
	profiletest.Check(t, r.Profile)
	return r
}

// unchecked reads the recording without its binaries, so that chains stay as the kernel made them.
func (r *run) unchecked() *run {
	again := *r
	var err error
	if again.Profile, err = NewReader(profile.Options{}).Read(r.t.Context(), "perf.data", filepath.Join(r.dir, "perf.data")); err != nil {
		r.t.Fatal(err)
	}
	return &again
}

// module names a frame's module as perf report does.
func (r *run) module(f profile.Frame) string {
	if f.Module == profile.NoModule {
		return "[unknown]"
	}
	name := filepath.Base(r.Modules[f.Module].Path)
	if r.Modules[f.Module].Kind == profile.Generated {
		return "[JIT] tid " + strings.Trim(name, "perf-.ma")
	}
	return name
}

func (r *run) symbol(f profile.Frame) string {
	if f.Kind != profile.AtOffset {
		return f.Name + string(f.Reason)
	}
	file, err := r.binaries.Object(r.Modules[f.Module])
	if err != nil {
		return "?"
	}
	if r.tables[f.Module] == nil {
		r.tables[f.Module] = symtab.FromELF(file)
	}
	addr, _ := file.AddrOfOffset(uint64(f.Offset))
	if id, found := r.tables[f.Module].Lookup(addr); found {
		return r.tables[f.Module].Name(id)
	}
	return "?"
}

// ownCode matches the modules whose symbols have no aliases and no separate debug files.
var ownCode = regexp.MustCompile(`^(tasks|lib[ab]\.so)$`)

type total struct{ Samples, Period int64 }

// wantTotals compares the totals by event, thread, module and symbol with perf report's.
func (r *run) wantTotals() {
	got, want := map[string]total{}, map[string]total{}
	add := func(totals map[string]total, event, comm, module, symbol string, samples, period int64) {
		// The symbol table has no PLT stubs, and perf gives the first of them to _init.
		if !ownCode.MatchString(module) || symbol == "?" || symbol == "_init" || strings.HasPrefix(symbol, "0x") || strings.HasSuffix(symbol, "@plt") {
			symbol = ""
		}
		key := strings.Join([]string{event, comm, module, symbol}, " ")
		totals[key] = total{totals[key].Samples + samples, totals[key].Period + period}
	}
	for _, s := range r.Samples {
		leaf := r.Stack(s.Node)[0]
		add(got, r.Events[s.Event].Name, r.Contexts[s.Context].Comm, r.module(leaf), r.symbol(leaf), s.Count, int64(s.Value))
	}
	event := ""
	for line := range strings.Lines(shell(r.t, r.dir, "perf report -i perf.data --stdio --no-group --no-children -g none -w 20,20,40,40,80 -t '|' -F sample,period,comm,dso,sym")) {
		if strings.HasPrefix(line, "# Samples:") {
			event = strings.Split(line, "'")[1]
		}
		f := strings.Split(line, "|")
		if len(f) < 5 || line[0] == '#' {
			continue
		}
		for i := range f {
			f[i] = strings.TrimSpace(f[i])
		}
		samples, _ := strconv.ParseInt(f[0], 10, 64)
		period, _ := strconv.ParseInt(f[1], 10, 64)
		add(want, event, f[2], f[3], f[4][len("[.] "):], samples, period)
	}
	if diff := cmp.Diff(want, got); diff != "" || len(want) < 8 {
		r.t.Errorf("%d totals (-perf +ours):\n%s", len(want), diff)
	}
}

var scriptFrame = regexp.MustCompile(`^\s+([0-9a-f]+) .*\((.*)\)$`)

// scriptStacks counts perf script's stacks. Native frames are file offsets; others show only their kind.
func (r *run) scriptStacks(unwound bool) map[string]int64 {
	stacks := map[string]int64{}
	for block := range strings.SplitSeq(strings.TrimSpace(shell(r.t, r.dir, "perf script -i perf.data --no-inline -F tid,ip,dso")), "\n\n") {
		lines := strings.Split(block, "\n")
		frames, inUser := []string{strings.TrimSpace(lines[0])}, false
		for _, line := range lines[1:] {
			m := scriptFrame.FindStringSubmatch(line)
			if m == nil {
				r.t.Fatalf("perf script wrote %q", block)
			}
			offset, _ := strconv.ParseUint(m[1], 16, 64)
			module := filepath.Base(m[2])
			if inUser && !unwound {
				offset--
			}
			switch {
			case module == "[unknown]" && inUser && unwound: // perf's way to say that it stopped
			case module == "[unknown]":
				frames, inUser = append(frames, "unknown"), true
			case strings.HasPrefix(module, "perf-"):
				frames, inUser = append(frames, "generated"), true
			case offset > 1<<63 || strings.Contains(module, ".ko"):
				frames = append(frames, "kernel")
			default:
				frames, inUser = append(frames, fmt.Sprintf("%s+%#x", module, offset)), true
			}
		}
		for len(frames) > 2 && frames[len(frames)-1] == "unknown" && frames[len(frames)-2] != "kernel" { // stray words
			frames = frames[:len(frames)-1]
		}
		stacks[strings.Join(frames, " ")]++
	}
	return stacks
}

func (r *run) wantStacks(unwound bool) {
	theirs := r.scriptStacks(unwound)
	var all, agreed int64
	var differing []string
	for _, s := range r.Samples {
		frames := []string{strconv.Itoa(int(r.Contexts[s.Context].TID))}
		for _, f := range r.Stack(s.Node) {
			switch {
			case f.Reason == profile.UnwindStopped:
			case f.Module == profile.NoModule:
				frames = append(frames, "unknown")
			case r.Modules[f.Module].Kind == profile.Kernel:
				frames = append(frames, "kernel")
			case r.Modules[f.Module].Kind == profile.Generated:
				frames = append(frames, "generated")
			default:
				if unwound && r.endsSignal(f) { // perf script's stacks have it as a return address like any other
					f.Offset--
				}
				frames = append(frames, profiletest.Frame(r.Profile, f))
			}
		}
		stack := strings.Join(frames, " ")
		n := min(s.Count, theirs[stack])
		all, agreed, theirs[stack] = all+s.Count, agreed+n, theirs[stack]-n
		if n < s.Count {
			differing = append(differing, fmt.Sprintf("%s ours %d", stack, s.Count-n))
		}
	}
	for stack, n := range theirs {
		if n > 0 {
			differing = append(differing, fmt.Sprintf("%s perf %d", stack, n))
		}
	}
	r.t.Logf("%d of %d stacks agree with perf script", agreed, all)
	if slices.Sort(differing); all < 200 || agreed*100 < all*99 {
		r.t.Errorf("the others:\n%s", strings.Join(differing, "\n"))
	}
}

// wantSignalEnd checks that the caller of a signal handler is at the start of the code that ends it, not before.
func (r *run) wantSignalEnd() {
	for _, n := range r.Nodes[1:] {
		f := r.Frames[n.Frame]
		if f.Kind != profile.AtOffset || !r.endsSignal(f) {
			continue
		}
		if file, _ := r.binaries.Object(r.Modules[f.Module]); !callers.ProcessorNamed("x86_64").EndsSignal(file, uint64(f.Offset)) {
			r.t.Errorf("a handler is called from %s", profiletest.Frame(r.Profile, f))
		}
	}
}

func (r *run) endsSignal(f profile.Frame) bool {
	file, err := r.binaries.Object(r.Modules[f.Module])
	return err == nil && r.reader.tables.Value(file, func() *callers.Table { return callers.NewTable(file) }).StepAt(uint64(f.Offset)).IsSignal()
}

// procedures writes a line for each stack, callers first.
func (r *run) procedures() string {
	var all strings.Builder
	for _, s := range r.Samples {
		for _, f := range slices.Backward(r.Stack(s.Node)) {
			all.WriteString(r.symbol(f) + ";")
		}
		all.WriteString("\n")
	}
	return all.String()
}

// wantCalls checks that some stack has each sequence of procedures.
func (r *run) wantCalls(sequences ...string) {
	all := r.procedures()
	for _, sequence := range sequences {
		if !regexp.MustCompile(sequence).MatchString(all) {
			r.t.Errorf("no stack has %s", sequence)
		}
	}
}

func TestFramePointersAgreeWithPerf(t *testing.T) {
	dir := buildTasks(t, "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls")
	for _, options := range []string{"", "-z --buildid-mmap", "--threads -d --sample-cpu", "-z -o - >perf.data"} {
		t.Run(options, func(t *testing.T) {
			r := recordTasks(t, dir, "-e cpu-clock -F 5000 -g "+options)
			r.wantTotals()
			r.unchecked().wantStacks(false)
			r.wantCalls("worker;(descend;){6}spin;", "main;last_call;leave;spin;", "in_a;", "in_b;", "generated count;")
			r.wantSignalEnd()
		})
	}
}

func TestUnwindingAgreesWithPerf(t *testing.T) {
	for _, c := range []struct{ flags, options string }{
		{"-fomit-frame-pointer", ""},
		{"-no-pie -Wl,-z,max-page-size=65536", "-z -o - >perf.data"},
	} {
		t.Run(c.flags, func(t *testing.T) {
			r := recordTasks(t, buildTasks(t, strings.Fields(c.flags+" -fno-optimize-sibling-calls")...), "-m 16M -e cpu-clock -F 12000 --call-graph dwarf,12288 "+c.options)
			r.wantTotals()
			r.wantStacks(true)
			r.wantCalls("_start;.*main;realigned;spin;", "main;through_libc;.*compare;", "main;.*handler;spin;",
				"main;in_library;work;in_a;", "main;in_library;work;in_b;", "main;(descend;){3}spin;", "main;last_call;leave;spin;")
			r.wantSignalEnd()
		})
	}
}

func TestEventsAgreeWithPerf(t *testing.T) {
	dir := buildTasks(t)
	for _, options := range []string{
		"-e cpu-clock/period=200000/,page-faults/period=1/",
		"-e cpu-clock/call-graph=fp/,task-clock/call-graph=no/,page-faults/call-graph=dwarf/",
		"-e '{cpu-clock,page-faults,task-clock}:S' -g",
		"-e cpu-clock:u --per-thread --no-timestamp",
	} {
		t.Run(options, func(t *testing.T) { recordTasks(t, dir, options).wantTotals() })
	}
}

func TestKernelSymbolsAgreeWithPerf(t *testing.T) {
	r := recordTasks(t, buildTasks(t), "-e cpu-clock -F 5000")
	got, want := map[string]int64{}, map[string]int64{}
	for line := range strings.Lines(shell(t, r.dir, "perf script -i perf.data -F ip,sym,dso")) {
		if f := strings.Fields(line); f[len(f)-1] == "("+profile.KernelPath+")" && f[1] != "[unknown]" {
			want[f[1]]++
		}
	}
	if len(want) == 0 {
		t.Skip("this user may not profile the kernel")
	}
	for _, s := range r.Samples {
		if leaf := r.Stack(s.Node)[0]; r.module(leaf) == profile.KernelPath {
			got[leaf.Name] += s.Count
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("samples by symbol (-perf +ours):\n%s", diff)
	}
	// Half a file does not say which kernel it is of, but shows where its code lay.
	data, _ := os.ReadFile(filepath.Join(r.dir, "perf.data"))
	half, err := readBytes(t, data[:len(data)/2], profile.Options{})
	if err != nil {
		t.Fatal(err)
	}
	profiletest.WantWarning(t, half, "cut short")
}
