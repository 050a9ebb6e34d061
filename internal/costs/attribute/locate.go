package attribute

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
)

// A moduleWork is the frames that lie at addresses of one module, and what is found for them.
type moduleWork struct {
	id     profile.ModuleID
	frames []profile.FrameID // those that are needed
	// sites has every address, needed or not: no filter may change whether a binary is trusted.
	sites     []modules.Site
	structure *modules.Structure
	addresses map[profile.FrameID]uint64 // of those frames that have one
	miss      error
}

// locateFrames finds the scope of every frame that is needed.
func (b *builder) locateFrames(ctx context.Context) error {
	work, named := b.groupFrames()
	err := parallel.For(ctx, b.o.Jobs, len(work), func(i int) error {
		w := work[i]
		w.structure, w.miss = b.o.Finder.Open(b.p.Modules[w.id], b.p.Format, w.sites)
		if w.miss == nil {
			w.findAddresses(b.p)
		} else if _, isMiss := errors.AsType[*modules.Miss](w.miss); !isMiss {
			return w.miss
		}
		return nil
	})
	if err != nil {
		return err
	}
	work = b.joinEqualModules(work)
	total := 0
	for _, w := range work {
		total += len(w.frames)
	}
	bar := progress.New(b.o.Progress, "analysing sampled code", int64(total))
	defer bar.Close()
	for _, w := range work {
		if err := b.locateInModule(ctx, w, bar); err != nil {
			return err
		}
	}
	for _, id := range named {
		b.locations[id] = Location{Scope: b.namedScope(&b.p.Frames[id])}
	}
	return nil
}

func (w *moduleWork) findAddresses(p *profile.Profile) {
	w.addresses = make(map[profile.FrameID]uint64, len(w.frames))
	for _, id := range w.frames {
		if address, ok := w.structure.Address(modules.SiteOf(p.Frames[id])); ok {
			w.addresses[id] = address
		}
	}
}

// joinEqualModules makes one module of those that have one name and turn out
// to be one binary. Ranks can run their own copies, each measurement directory has its own
// modules, and perf records a build ID only in the ranks that had a sample in the module.
func (b *builder) joinEqualModules(work []*moduleWork) []*moduleWork {
	first, named := map[[2]string]*moduleWork{}, map[string]int{}
	for _, w := range work {
		named[b.r.Modules[b.module(w.id)].Name]++
	}
	return slices.DeleteFunc(work, func(w *moduleWork) bool {
		m := &b.r.Modules[b.module(w.id)]
		key := [2]string{m.Name, m.Path}
		switch {
		case named[m.Name] == 1:
			return false
		case b.p.Format == profile.HPCRun && m.Kind != profile.Native: // hpcrun names its copies by their content
		case b.p.Format == profile.HPCRun && w.miss != nil:
			key[0] = string(modules.Reason(w.miss))
		case w.miss != nil:
			return false
		default:
			key[1] = w.structure.Origin()
		}
		into := first[key]
		if into == nil || (into.miss == nil) != (w.miss == nil) {
			first[key] = w
			return false
		}
		into.frames = append(into.frames, w.frames...)
		maps.Copy(into.addresses, w.addresses)
		for _, costs := range b.ownCost {
			costs[b.module(into.id)] += costs[b.module(w.id)]
		}
		b.moduleOf[w.id] = b.module(into.id)
		return true
	})
}

// groupFrames divides the frames that are needed into those at addresses, by module, and the others.
func (b *builder) groupFrames() (work []*moduleWork, named []profile.FrameID) {
	p := b.p
	needed, calls, runs := make([]bool, len(p.Frames)), make([]bool, len(p.Frames)), make([]bool, len(p.Frames))
	for n := 1; n < len(p.Nodes); n++ {
		node := p.Nodes[n]
		needed[node.Frame] = needed[node.Frame] || b.needed[n]
		if caller := p.Nodes[node.Parent].Frame; node.Parent != profile.Root && b.isCall(caller, node.Frame) {
			calls[caller] = true
		}
	}
	for _, s := range p.Samples {
		runs[p.Nodes[s.Node].Frame] = true
	}
	byModule := make([]moduleWork, len(b.r.Modules))
	for id, frame := range p.Frames {
		if frame.Kind != profile.AtAddress && frame.Kind != profile.AtOffset {
			if needed[id] {
				named = append(named, profile.FrameID(id))
			}
			continue
		}
		w := &byModule[b.module(frame.Module)]
		site := modules.SiteOf(frame)
		site.Calls, site.Runs = calls[id], runs[id]
		w.id, w.sites = frame.Module, append(w.sites, site)
		if needed[id] {
			w.frames = append(w.frames, profile.FrameID(id))
		}
	}
	for i := range byModule {
		if len(byModule[i].frames) > 0 {
			work = append(work, &byModule[i])
		}
	}
	return work, named
}

// isCall tells a frame that called the next from one that was interrupted, or that hpcrun hung something under.
func (b *builder) isCall(caller, callee profile.FrameID) bool {
	inner := &b.p.Frames[callee]
	if inner.Module == profile.NoModule {
		return false
	}
	kind := b.p.Modules[inner.Module].Kind
	return kind != profile.Kernel && b.p.Frames[caller].Module != profile.NoModule
}

func (b *builder) locateInModule(ctx context.Context, w *moduleWork, bar *progress.Bar) error {
	module := b.module(w.id)
	if w.miss != nil {
		b.warnOfMiss(w.miss, module)
		for _, id := range w.frames {
			b.locations[id] = Location{Scope: b.unknownAt(module, modules.Reason(w.miss), &b.p.Frames[id])}
		}
		bar.Add(int64(len(w.frames)))
		return nil
	}
	b.r.Modules[module].Binary = w.structure.Binary
	addresses := slices.Compact(slices.Sorted(maps.Values(w.addresses)))
	brief, rest := b.abridge(w, addresses)
	bar.Add(int64(len(addresses) - len(rest)))
	found, err := b.describeAll(ctx, w.structure, rest, bar)
	if err != nil {
		return err
	}
	locations := b.addProcedures(module, append(found, brief...))
	for _, id := range w.frames {
		address, ok := w.addresses[id]
		if b.locations[id] = locations[address]; !ok || !b.locations[id].HasAddress {
			b.locations[id] = Location{Scope: b.unknownAt(module, profile.NoSymbol, &b.p.Frames[id]), HasAddress: ok, Address: address}
		}
	}
	b.r.Warnings = append(b.r.Warnings, w.structure.Notes(b.o.Verbose || b.isCostly(w.id))...)
	return nil
}

// isCostly reports whether a module's own code has enough of some event for
// the user to want its debug info. Most of the system's libraries lack theirs.
func (b *builder) isCostly(id profile.ModuleID) bool {
	const share = 0.1
	module := b.module(id)
	for e, event := range b.r.Events {
		if cost := b.ownCost[e][module]; cost != 0 && cost >= share*event.Whole() {
			return runtimeOf(b.r.Modules[module].Name, &Scope{}) == "" && b.r.Modules[module].Kind != profile.VDSO
		}
	}
	return false
}

// warnOfMiss tells of a miss, unless it is a missing module that only calls others, as a profiler's own library does.
func (b *builder) warnOfMiss(err error, module ModuleID) {
	miss, _ := errors.AsType[*modules.Miss](err)
	ran := slices.ContainsFunc(b.ownCost, func(costs []float64) bool { return costs[module] != 0 })
	if miss.Reason != profile.BinaryMissing || ran || b.r.IsProgram(&b.r.Modules[module]) {
		b.warnOfDamage("%s; its costs stand under %q%s", miss.Detail, miss.Reason, advice(miss, b.r.Modules[module].Kind))
	} else if b.o.Verbose {
		b.r.Warnings = append(b.r.Warnings, miss.Detail)
	}
	if b.o.Verbose && len(miss.Tried) > 0 {
		b.r.Warnings = append(b.r.Warnings, "tried "+strings.Join(miss.Tried, ", "))
	}
}

func advice(miss *modules.Miss, kind profile.ModuleKind) string {
	if miss.Reason == modules.Unreadable || kind != profile.Native {
		return ""
	}
	if miss.IsByTimes() {
		return " (name the build that ran with --replace-path PATH=FILE, even if it is this one)"
	}
	return " (find it with --replace-path or --symfs)"
}

// describeAll analyses the procedures that hold some sorted addresses, and returns them in order.
func (b *builder) describeAll(ctx context.Context, s *modules.Structure, addresses []uint64, bar *progress.Bar) ([]description, error) {
	var mu sync.Mutex
	var found []description
	header := s.Header()
	err := s.Analyze(ctx, b.o.Jobs, addresses, func(a banal.Analysis, held []uint64) (err error) {
		var d description
		if b.o.MachineScopes {
			d = describeMachine(a.Proc, held, &header, &b.o)
		} else {
			d, err = describe(a, held, &b.o)
		}
		bar.Add(int64(len(held)))
		mu.Lock()
		defer mu.Unlock()
		found = append(found, d)
		return err
	})
	slices.SortStableFunc(found, func(x, y description) int { return cmp.Compare(x.entry, y.entry) })
	return found, err
}
