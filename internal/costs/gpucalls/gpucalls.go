// Package gpucalls gives GPU samples the stacks that the device could not unwind.
//
// Such a sample is known only by its instruction and the launch that it was taken
// in. As in hpcprof, the samples of a device function are shared among the calls
// that lead to it from a kernel of that launch, by the samples at those call
// instructions, or evenly if there are none. Recursion is shown one level deep.
package gpucalls

import (
	"context"
	"errors"
	"slices"

	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
)

// The metrics of hpcrun that steer the sharing.
const (
	instructionsMetric    = "GINS"
	launchesMetric        = "GKER:COUNT"
	sampledLaunchesMetric = "GKER:SAMPLED_COUNT"
)

// smallestShare bounds the paths to one function, which can be exponentially many.
// A smaller share is not divided further, and follows the busiest call.
const smallestShare = 1e-4

// A Sharer adds stacks and frames to a profile, and leaves those that were there as they are.
type Sharer struct {
	p        *profile.Profile
	graphs   map[profile.ModuleID]*graph // nil for a binary whose calls are unknown
	frames   map[profile.Frame]profile.FrameID
	children map[profile.Node]profile.NodeID

	instructions, launches, sampledLaunches profile.EventID
}

// NewSharer returns nil if the profile has no such samples.
func NewSharer(ctx context.Context, p *profile.Profile, finder *modules.Finder) (*Sharer, error) {
	graphs := map[profile.ModuleID]*graph{}
	for _, frame := range p.Frames {
		if !frame.Flat {
			continue
		}
		if _, known := graphs[frame.Module]; known {
			continue
		}
		graphs[frame.Module] = nil
		structure, err := finder.Open(p.Modules[frame.Module], p.Format, nil)
		if err == nil && structure.Header().HasCalls {
			graphs[frame.Module], err = loadGraph(ctx, structure)
		}
		if _, isMiss := errors.AsType[*modules.Miss](err); err != nil && !isMiss { // whoever locates its frames reports a miss
			return nil, err
		}
	}
	if len(graphs) == 0 {
		return nil, nil
	}
	event := func(name string) profile.EventID { return profile.EventID(slices.Index(p.EventNames(), name)) }
	return &Sharer{p: p, graphs: graphs, frames: map[profile.Frame]profile.FrameID{}, children: map[profile.Node]profile.NodeID{},
		instructions: event(instructionsMetric), launches: event(launchesMetric), sampledLaunches: event(sampledLaunchesMetric)}, nil
}

// A launchKey is the launches of kernels of one binary, from one stack of one thread.
type launchKey struct {
	context profile.ContextID
	stack   profile.NodeID
	module  profile.ModuleID
}

type launch struct {
	*graph
	kernels map[function]*kernel
	counted bool               // hpcrun says which kernels were launched
	samples map[uint64]float64 // by address
	reached map[function]bool
	paths   map[function][]path
}

type kernel struct{ launches, sampledLaunches float64 }

// A path is calls that lead from a kernel to a function, innermost first.
type path struct {
	sites []uint64
	share float64
	*kernel
}

// Share moves the samples that have no callers under their calls. A sample keeps
// its place in the list, and its other shares are appended.
//
// For a verbatim profile it follows hpcprof further: samples are scaled up to all launches
// of a kernel where only some were sampled, and code that has no known calls gets an unknown caller.
func (s *Sharer) Share(samples []profile.Sample) []profile.Sample {
	launches := s.findLaunches(samples)
	for i, sample := range samples {
		node := s.p.Nodes[sample.Node]
		if sample.Node == profile.Root || !s.p.Frames[node.Frame].Flat {
			continue
		}
		frame := s.p.Frames[node.Frame]
		f, known := s.graphs[frame.Module].functionAt(uint64(frame.Address))
		if !known {
			if s.p.Verbatim != nil {
				unknown := s.child(node.Parent, profile.Frame{Kind: profile.Missed, Module: profile.NoModule, Reason: profile.NoMapping})
				samples[i].Node = s.stack(unknown, nil, frame)
			}
			continue
		}
		for n, p := range launches[launchKey{sample.Context, node.Parent, frame.Module}].pathsTo(f) {
			share := sample
			if share.Node, share.Value = s.stack(node.Parent, p.sites, frame), sample.Value*p.share; s.p.Verbatim != nil && p.launches > 0 && p.sampledLaunches > 0 {
				share.Value *= p.launches / p.sampledLaunches
			}
			if n == 0 {
				samples[i] = share
			} else {
				share.Count = 0
				samples = append(samples, share)
			}
		}
	}
	return samples
}

func (s *Sharer) findLaunches(samples []profile.Sample) map[launchKey]*launch {
	launches := map[launchKey]*launch{}
	for _, sample := range samples {
		if sample.Node == profile.Root {
			continue
		}
		node := s.p.Nodes[sample.Node]
		frame := &s.p.Frames[node.Frame]
		g, key := s.graphs[frame.Module], launchKey{sample.Context, node.Parent, frame.Module}
		f, known := g.functionAt(uint64(frame.Address))
		if !known {
			continue
		}
		if launches[key] == nil {
			launches[key] = &launch{graph: g, kernels: map[function]*kernel{}, samples: map[uint64]float64{}, reached: map[function]bool{}, paths: map[function][]path{}}
		}
		l := launches[key]
		switch {
		case frame.Flat:
			if sample.Event == s.instructions {
				l.samples[uint64(frame.Address)] += sample.Value
			}
			if !l.counted && len(g.callers[f]) == 0 && l.kernels[f] == nil { // without counts, whatever nothing calls is a kernel
				l.kernels[f] = new(kernel)
			}
			continue
		case !l.counted:
			l.counted = true
			clear(l.kernels)
		}
		if l.kernels[f] == nil {
			l.kernels[f] = new(kernel)
		}
		switch sample.Event {
		case s.launches:
			l.kernels[f].launches += sample.Value
		case s.sampledLaunches:
			l.kernels[f].sampledLaunches += sample.Value
		}
	}
	return launches
}

// isReached reports whether a kernel of the launch is the function, or calls it.
func (l *launch) isReached(f function) bool {
	reached, known := l.reached[f]
	if !known {
		reached = l.kernels[f] != nil || slices.ContainsFunc(l.callers[f], func(c call) bool { return l.isReached(c.caller) })
		l.reached[f] = reached
	}
	return reached
}

// pathsTo gives shares that sum to 1. A function that is only called through pointers stands directly under the launch.
func (l *launch) pathsTo(f function) []path {
	switch {
	case l.paths[f] != nil:
	case l.isReached(f):
		l.paths[f] = l.climb(nil, f, nil, 1)
	default:
		l.paths[f] = []path{{share: 1, kernel: new(kernel)}}
	}
	return l.paths[f]
}

func (l *launch) climb(paths []path, f function, sites []uint64, share float64) []path {
	if k := l.kernels[f]; k != nil {
		return append(paths, path{slices.Clone(sites), share, k})
	}
	calls := slices.DeleteFunc(slices.Clone(l.callers[f]), func(c call) bool { return !l.isReached(c.caller) })
	total, busiest := 0.0, 0
	for i, c := range calls {
		if total += l.samples[c.site]; l.samples[c.site] > l.samples[calls[busiest].site] {
			busiest = i
		}
	}
	if share < smallestShare {
		calls, total = calls[busiest:busiest+1], 0
	}
	for _, c := range calls {
		part := 1 / float64(len(calls))
		if total > 0 {
			part = l.samples[c.site] / total
		}
		if part > 0 {
			paths = l.climb(paths, c.caller, append(sites, c.site), share*part)
		}
	}
	return paths
}

func (s *Sharer) stack(launch profile.NodeID, sites []uint64, sampled profile.Frame) profile.NodeID {
	at := func(address profile.Address) profile.Frame {
		return profile.Frame{Kind: profile.AtAddress, Module: sampled.Module, Address: address}
	}
	for _, site := range slices.Backward(sites) {
		launch = s.child(launch, at(profile.Address(site)))
	}
	return s.child(launch, at(sampled.Address))
}

func (s *Sharer) child(parent profile.NodeID, frame profile.Frame) profile.NodeID {
	id, known := s.frames[frame]
	if !known {
		id, s.p.Frames = profile.FrameID(len(s.p.Frames)), append(s.p.Frames, frame)
		s.frames[frame] = id
	}
	node := profile.Node{Parent: parent, Frame: id}
	if s.children[node] == profile.Root {
		s.children[node], s.p.Nodes = profile.NodeID(len(s.p.Nodes)), append(s.p.Nodes, node)
	}
	return s.children[node]
}
