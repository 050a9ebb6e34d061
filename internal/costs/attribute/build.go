package attribute

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/profile"
)

// Options say how to attribute a profile.
type Options struct {
	Finder *modules.Finder // must stay open for as long as Module.Binary is used
	Own    *nest.Own
	// ChargeOwn charges a library's inlined code to the user's line that calls it.
	ChargeOwn  bool
	NoDemangle bool
	KeepOrigin bool          // the result keeps the profile, in Result.Origin
	KeepNests  bool          // every procedure keeps its Nest, for Compare or for a view of all its source
	Sources    source.Finder // helps Compare to follow edits
	// MachineScopes gives the scopes of a structure file, as hpcprof has them: each machine loop
	// is a loop, and each instruction a line, even if it has no position. No loop is analysed.
	MachineScopes bool

	// LeastShown, if set, promises that only a summary is made, of the rows with this percentage of
	// some event as their own. Cheaper code may then go without its structure; see Result.Abridged.
	LeastShown float64

	Events []string // all that have a cost, if empty
	// OnlyMeasured leaves out the metrics that a formula computes.
	OnlyMeasured bool
	Filter       Filter
	Window       Window
	Timeline     bool // the profile must have times
	// KeepWorkerStacks leaves OpenMP's workers under the start of their threads.
	KeepWorkerStacks bool

	Jobs     int
	Progress io.Writer
	Verbose  bool // warnings list the paths that were tried
}

// A builder holds what attributing one profile needs.
type builder struct {
	p *profile.Profile
	o Options
	r *Result

	eventOf    []profile.EventID // by EventID: its place in the result, or -1
	keepModule []bool            // by profile.ModuleID, from NoModule on
	threadOf   []ThreadID        // by ContextID; -1 if filtered out
	moduleOf   []ModuleID        // by profile.ModuleID
	ownCost    [][]float64       // by event and ModuleID
	counts     []int             // by event: the samples that count
	needed     []bool            // by profile.NodeID: on the stack of a sample that counts
	neededMore bool              // and for now, on that of another thread of its process
	locations  []Location        // by FrameID, for those that are needed
	shared     map[frameKey]ScopeID
	shares     []float64 // by FrameID; see frameShares
	noStrings  inline.Strings
	retimer    retimer
	damage     []string // the warnings that --strict makes errors
}

// Build attributes a profile. It analyses only the procedures that are on a stack.
func Build(ctx context.Context, p *profile.Profile, o Options) (*Result, error) {
	p, err := prepare(ctx, p, o.Finder)
	if err != nil {
		return nil, err
	}
	b := &builder{p: p, o: o, locations: make([]Location, len(p.Frames)), shared: map[frameKey]ScopeID{},
		r: &Result{Scopes: []Scope{{Name: "<root>", FullName: "<root>"}}, Warnings: slices.Clone(p.Warnings)}}
	b.listModules()
	b.listThreads()
	if err := b.listEvents(); err != nil {
		return nil, err
	}
	if err := b.sumSamples(); err != nil {
		return nil, err
	}
	if err := b.startTimes(); err != nil {
		return nil, err
	}
	b.r.Run.Title, b.r.Command, b.r.Processor = b.title(), p.Command, p.Processor
	b.needForkingThreads()
	if err := b.locateFrames(ctx); err != nil {
		return nil, err
	}
	if err := b.rearrangeStacks(); err != nil {
		return nil, err
	}
	if len(b.damage) > 0 && o.Finder.Strict {
		return nil, errors.New(strings.Join(b.damage, "\n") + "\nsome costs cannot be attributed, and --strict is set")
	}
	b.growTree()
	if o.MachineScopes {
		return b.r, nil
	}
	b.sumInstructions()
	b.r.weighVersions()
	b.r.markHelpers()
	return b.r, b.measureLoops()
}

func (b *builder) warnOfDamage(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	b.r.Warnings, b.damage = append(b.r.Warnings, warning), append(b.damage, warning)
}

// rearrangeStacks makes the changes to the samples that need the frames' names, and applies the window.
func (b *builder) rearrangeStacks() error {
	if !b.needed[profile.Root] {
		return nil
	}
	own := *b.p // the caller's profile stays as it is
	own.Nodes, own.Frames = slices.Clip(own.Nodes), slices.Clip(own.Frames)
	if b.p = &own; b.p.DropFrames != "" {
		b.dropFrames()
	}
	b.retimer.samples = b.p.Samples
	if b.retimer.workers = b.findWorkers(); b.retimer.workers != nil || b.r.Times.Windowed() {
		return b.retime()
	}
	if b.p.DropFrames != "" || b.neededMore {
		return b.sumSamples()
	}
	return nil
}

func (b *builder) listModules() {
	order := indices[profile.ModuleID](len(b.p.Modules))
	slices.SortStableFunc(order, func(i, j profile.ModuleID) int { return strings.Compare(b.p.Modules[i].Path, b.p.Modules[j].Path) })
	b.r.Modules, b.moduleOf = make([]Module, 1), make([]ModuleID, len(order))
	for _, id := range order {
		m := &b.p.Modules[id]
		b.moduleOf[id] = ModuleID(len(b.r.Modules))
		b.r.Modules = append(b.r.Modules, Module{Path: m.Path, Name: path.Base(m.Path), BuildID: m.BuildID, Kind: m.Kind, Evidence: m.Evidence})
	}
	for id := profile.NoModule; int(id) < len(order); id++ {
		b.keepModule = append(b.keepModule, b.o.Filter.keepsModule(&b.r.Modules[b.module(id)]))
	}
}

func (b *builder) module(id profile.ModuleID) ModuleID {
	if id == profile.NoModule {
		return NoModule
	}
	return b.moduleOf[id]
}

func (b *builder) listThreads() {
	contexts := b.p.Contexts
	order := indices[profile.ContextID](len(contexts))
	slices.SortFunc(order, func(i, j profile.ContextID) int {
		x, y := &contexts[i], &contexts[j]
		return cmp.Or(cmp.Compare(x.Rank, y.Rank), cmp.Compare(x.PID, y.PID), cmp.Compare(x.TID, y.TID),
			strings.Compare(x.Comm, y.Comm), strings.Compare(x.State, y.State))
	})
	b.threadOf = slices.Repeat([]ThreadID{-1}, len(contexts))
	for _, id := range order {
		c := contexts[id]
		if thread := (Thread{Comm: c.Comm, Rank: int(c.Rank), PID: int(c.PID), TID: int(c.TID), State: c.State}); b.o.Filter.keepsThread(thread) {
			b.threadOf[id] = ThreadID(len(b.r.Threads))
			b.r.Threads = append(b.r.Threads, thread)
		}
	}
}

func indices[ID ~int32](n int) []ID {
	list := make([]ID, n)
	for i := range list {
		list[i] = ID(i)
	}
	return list
}

func (b *builder) listEvents() error {
	formulas := b.applyFormulas()
	chosen, shown, err := chooseEvents(b.p, formulas, b.o.Events)
	if b.r.Formulas = shown; b.p.Verbatim != nil {
		chosen = indices[profile.EventID](len(b.p.Events))
	}
	b.eventOf = slices.Repeat([]profile.EventID{-1}, len(b.p.Events))
	for i, id := range chosen {
		e := b.p.Events[id]
		b.eventOf[id] = profile.EventID(i)
		b.r.Events = append(b.r.Events, Event{Name: e.Name, Unit: e.Unit, Sampled: e.Counted})
	}
	return err
}

// sampledModule returns the module of a sample's innermost frame.
func (b *builder) sampledModule(s profile.Sample) ModuleID {
	return b.module(b.p.Frames[b.p.Nodes[s.Node].Frame].Module)
}

func (b *builder) passes(s profile.Sample) bool {
	return b.threadOf[s.Context] >= 0 && (len(b.o.Filter.Modules) == 0 || b.keepModule[b.p.Frames[b.p.Nodes[s.Node].Frame].Module-profile.NoModule])
}

// samples yields those that count, with the result's numbers for their events.
func (b *builder) samples() iter.Seq[profile.Sample] {
	return func(yield func(profile.Sample) bool) {
		for _, s := range b.p.Samples {
			if s.Event = b.eventOf[s.Event]; s.Event >= 0 && b.passes(s) && !yield(s) {
				return
			}
		}
	}
}

// sumSamples totals the events, and marks the stacks that pass the filters.
func (b *builder) sumSamples() error {
	p, r := b.p, b.r
	b.counts = make([]int, len(r.Events))
	b.needed, b.ownCost = make([]bool, len(p.Nodes)), nil
	for e := range r.Events {
		r.Events[e].Total, r.Events[e].Filtered = Amount{}, Amount{}
		b.ownCost = append(b.ownCost, make([]float64, len(r.Modules)))
	}
	for _, s := range p.Samples {
		switch e := b.eventOf[s.Event]; {
		case e < 0:
		case b.passes(s):
			r.Events[e].Total.Add(amountOf(s))
			b.ownCost[e][b.sampledModule(s)] += s.Value
			b.needed[s.Node] = true
			b.counts[e]++
		default:
			r.Events[e].Filtered.Add(amountOf(s))
		}
	}
	for n := len(p.Nodes) - 1; n > 0; n-- {
		b.needed[p.Nodes[n].Parent] = b.needed[p.Nodes[n].Parent] || b.needed[n]
	}
	switch {
	case b.needed[profile.Root]:
	case b.o.Filter.active():
		return errors.New(p.Path + ": no sample passes the filters; --sort rank,pid,tid,comm,dso lists what there is")
	default:
		r.Warnings = append(r.Warnings, p.Path+": there are no samples")
	}
	return nil
}

func amountOf(s profile.Sample) Amount { return Amount{s.Value, s.Count} }

// title names the run by its costliest process, since the recorded command is often a launcher.
func (b *builder) title() string {
	type process struct{ rank, pid int32 }
	cost := make([]float64, len(b.p.Contexts))
	for s := range b.samples() {
		if s.Event == 0 {
			cost[s.Context] += s.Value
		}
	}
	total, name := map[process]float64{}, map[process]string{}
	var best process
	for id, c := range b.p.Contexts {
		key := process{c.Rank, c.PID}
		// Threads other than the first are often named for their task, and a later name follows an exec.
		if name[key] == "" || c.TID == c.PID {
			name[key] = c.Comm
		}
		if total[key] += cost[id]; id == 0 || total[key] > total[best] {
			best = key
		}
	}
	if words := strings.Fields(b.p.Command); name[best] == "" && len(words) > 0 {
		return path.Base(words[0])
	}
	return cmp.Or(name[best], path.Base(b.p.Path))
}
