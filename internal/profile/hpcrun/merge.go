package hpcrun

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// A merger adds one file after another to a profile.
type merger struct {
	builder  *profile.Builder
	dir      string
	verbatim bool
	modules  map[string]*module
	kernels  []*kernel // those whose symbols are in memory, oldest first

	// steps saves building a frame for a node that an earlier file had too, as most are.
	steps map[step]profile.NodeID

	processes   Processes
	traceFaults hpcrun.Skipped

	// Of the file at hand.
	buffer  profile.ThreadBuffer
	process Process
	program string // the path of its executable
	names   map[hpcrun.ModuleID]string
	loaded  map[hpcrun.ModuleID]*module
	stacks  []profile.NodeID // by node
}

type step struct {
	addr   uint64
	module *module
	parent profile.NodeID
	flat   bool
}

const noEvent profile.EventID = -1

func newMerger(path string, o profile.Options) *merger {
	dir := Directory(path)
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &merger{
		builder:  profile.NewStream(path, profile.HPCRun, o),
		dir:      dir,
		verbatim: o.Verbatim,
		modules:  map[string]*module{},
		steps:    map[step]profile.NodeID{},
		names:    map[hpcrun.ModuleID]string{},
		loaded:   map[hpcrun.ModuleID]*module{},
	}
}

// start returns the event of each of the file's metrics.
func (m *merger) start(file *hpcrun.Profile) []profile.EventID {
	if p := m.builder.Profile(); p.Command == "" {
		p.Command = file.Text(hpcrun.ProgramName)
	}
	m.program = file.Text(hpcrun.ProgramPath)
	return m.events(file.Metrics)
}

func (m *merger) cost(file *hpcrun.Profile, v hpcrun.Value, events []profile.EventID) (cost float64, counts bool) {
	if events[v.Metric] == noEvent {
		return 0, false
	}
	metric := &file.Metrics[v.Metric]
	if cost = metric.Cost(v.Bits); math.IsNaN(cost) || math.IsInf(cost, 0) {
		m.builder.Warn("left out values of %s that are not numbers", metric.Name)
		return 0, false
	}
	return cost, true
}

func (m *merger) add(file *hpcrun.Profile, trace traceSummary) {
	events := m.start(file)
	// A stream's costs are in the thread that launched them: it is no idle thread.
	if _, isStream := file.Identifier(hpcrun.GPUStream); isStream && len(file.Values) == 0 {
		return
	}
	who := m.builder.Context(contextOf(file))
	m.addTree(file)
	sample := profile.RawSample{CPU: profile.Unknown}
	var timed []nodeCost
	traced := make([]bool, len(file.Metrics))
	for i := 0; i < len(traced) && len(trace.records) > 0; i++ {
		traced[i] = isTraced(file.Metrics[i].Name)
	}
	for _, v := range file.Values {
		cost, counts := m.cost(file, v, events)
		if !counts {
			continue
		}
		sample.Sample = profile.Sample{Context: who, Node: m.stacks[v.Node], Event: events[v.Metric], Value: cost}
		sample.InputNode = file.Nodes[v.Node].ID
		m.builder.Emit(&sample)
		if traced[v.Metric] {
			timed = append(timed, nodeCost{sample.Sample, v.Node})
		}
	}
	m.addTrace(file, trace, timed)
}

func contextOf(file *hpcrun.Profile) profile.Context {
	who := profile.Context{
		Comm: file.Text(hpcrun.ProgramName),
		PID:  int32(file.Number(hpcrun.ProcessID)),
		TID:  int32(file.Number(hpcrun.ThreadID)),
		Rank: int32(file.Number(hpcrun.MPIRank)),
	}
	// hpcprof goes by the identifiers, which also know a launcher's rank in a program without MPI.
	if rank, ok := file.Identifier(hpcrun.Rank); ok {
		who.Rank = int32(rank.Index())
	}
	return who
}

// events returns the event of each metric that was measured, and adds the formulas of
// the others. Those that hpcviewer hides by default come later, and those that it never shows last.
func (m *merger) events(metrics []hpcrun.Metric) []profile.EventID {
	events := slices.Repeat([]profile.EventID{noEvent}, len(metrics))
	for visibility := range 3 {
		for i, metric := range metrics {
			if metric.Formula == "" && visibilityOf(metric.Flags) == visibility {
				events[i] = m.builder.Event(profile.Event{Name: metric.Name, Unit: unitOf(metric.Name), Internal: metric.Flags.Internal()})
			}
		}
	}
	var names []string
	for _, metric := range metrics {
		if metric.Formula == "" || metric.Flags.Internal() {
			continue
		}
		for _, operand := range metrics[len(names):] {
			names = append(names, operand.Name)
		}
		m.builder.Formula(profile.Formula{Name: metric.Name, Text: metric.Formula, Operands: names})
	}
	return events
}

func visibilityOf(flags hpcrun.MetricFlags) int {
	switch {
	case flags.Internal():
		return 2
	case flags.Hidden():
		return 1
	}
	return 0
}

func unitOf(metric string) profile.Unit {
	switch {
	case strings.HasSuffix(metric, "(sec)"), strings.HasSuffix(metric, "(s)"):
		return profile.Seconds
	case strings.HasSuffix(metric, "(B)"), strings.HasPrefix(metric, "Bytes "), strings.HasSuffix(strings.ToLower(metric), "(bytes)"):
		return profile.Bytes
	default:
		return profile.Count
	}
}

// addTree fills m.stacks.
func (m *merger) addTree(file *hpcrun.Profile) {
	clear(m.names)
	clear(m.loaded)
	for _, entry := range file.Modules {
		m.names[entry.ID] = entry.Name
	}
	m.stacks = m.stacks[:0]
	for _, n := range file.Nodes {
		parent := profile.Root
		if n.Parent != hpcrun.NoParent {
			parent = m.stacks[n.Parent]
		}
		m.stacks = append(m.stacks, m.stack(parent, n))
	}
}

func (m *merger) stack(parent profile.NodeID, n hpcrun.Node) profile.NodeID {
	b := m.builder
	switch n.Module {
	case hpcrun.NoModule:
		return m.placeholder(parent, hpcrun.PlaceholderAt(n.Addr))
	case hpcrun.GPURangeRoot:
		return parent
	case hpcrun.GPUContextLevel:
		return b.Child(parent, b.Placeholder("<gpu context "+strconv.FormatUint(n.Addr, 10)+">"))
	case hpcrun.GPURangeLevel:
		return b.Child(parent, b.Placeholder("<gpu range "+strconv.FormatUint(n.Addr, 10)+">"))
	}
	mod := m.module(n.Module)
	if mod == nil {
		return b.Child(m.called(parent), b.Missed(profile.NoModule, profile.NoMapping))
	}
	key := step{n.Addr, mod, parent, !n.Unwound}
	stack, known := m.steps[key]
	if !known {
		stack = b.Child(m.called(parent), b.Frame(mod.frame(n)))
		m.steps[key] = stack
	}
	return stack
}

func (m *merger) placeholder(parent profile.NodeID, code hpcrun.Placeholder) profile.NodeID {
	b := m.builder
	label, known := code.Label()
	switch {
	case code == hpcrun.Partial:
		return m.called(parent)
	case code == hpcrun.Unnormalized:
		return b.Child(parent, b.Missed(profile.NoModule, profile.NoMapping))
	case code == hpcrun.MainBase, code == hpcrun.ThreadBase:
		return b.Child(parent, b.Placeholder(label))
	case m.verbatim && code == hpcrun.NoActivity:
		return parent
	case m.verbatim && label == "" && code != hpcrun.Primary:
		label = string(code)
	case !known:
		label = "<" + strings.TrimSpace(string(code)) + ">"
	case label == "":
		return parent
	}
	return b.Child(m.called(parent), b.Placeholder(label))
}

// called returns the stack for a frame that must have had a caller: directly
// under the root, its callers were lost.
func (m *merger) called(parent profile.NodeID) profile.NodeID {
	if parent != profile.Root {
		return parent
	}
	return m.builder.Child(parent, m.builder.Missed(profile.NoModule, profile.UnwindStopped))
}
