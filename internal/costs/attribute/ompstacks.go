package attribute

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// This file reads OpenMP's structure from single stacks. A thread that forks a region has
//
//	main > solve > GOMP_parallel > solve [OpenMP region]
//	       site    entry           body
//
// and a worker in the same region has
//
//	start_thread > gomp_thread_start > solve [OpenMP region]
//	               entry               body

// A stackShape says where a stack passes through the OpenMP runtime.
type stackShape struct {
	inProgram bool // some frame is the program's, and not the start of a thread
	inRuntime bool // the innermost frame is the runtime's, or serves it
	// fork is the innermost call on the stack that may start a region.
	fork runtimeCall
	// pool is the outermost run of the runtime's frames, if the thread started in it.
	pool runtimeCall
	// Of the run of the runtime's frames that pool begins.
	poolDepth     uint8
	llvm, invokes bool
}

// A runtimeCall is a run of the runtime's frames. Its zero value is none.
type runtimeCall struct {
	entry profile.NodeID // its first frame
	body  profile.NodeID // the frame that it calls back, or Root if the stack ends in it
}

// isTask tells a worker in a task from one in a region. libgomp's threads call a
// region at once, and a task from a barrier. LLVM's and Intel's have a function that calls regions.
func (s *stackShape) isTask() bool {
	if s.llvm {
		return !s.invokes
	}
	return s.poolDepth > 1
}

// A frameRole is what a frame means for a stack's shape.
type frameRole uint8

const (
	programFrame frameRole = iota + 1
	neutralFrame           // it starts threads, waits for the system, or is not known
	libraryFrame           // the C library at work, which a region may have jumped to
	runtimeFrame           // of the runtime's insides
	forkFrame              // an entry point that starts a region
	serviceFrame           // any other entry point, such as a barrier
)

// threadStarts are the C library's, for programs that have it linked in.
var threadStarts = []string{"start_thread", "clone", "clone3", "thread_start"}

// samplerLibraries wrap the start of each thread.
var samplerLibraries = []string{"libhpcrun", "libhpcrun_preload*", "libmonitor"}

func (r *Result) roleOf(frame *Scope) frameRole {
	module, name := &r.Modules[frame.Module], strings.TrimPrefix(strings.TrimLeft(frame.Name, "_"), "kmp_api_")
	switch {
	case frame.Kind == KindMarker || frame.Module == NoModule && frame.Kind == KindUnknown:
		return neutralFrame
	case frame.Runtime == OpenMP && hasPrefix(name, []string{"GOMP_parallel", "GOMP_teams", "kmpc_fork_"}):
		return forkFrame
	case frame.Runtime == OpenMP && hasPrefix(name, []string{"GOMP_", "kmpc_", "omp_"}):
		return serviceFrame
	case frame.Runtime == OpenMP:
		return runtimeFrame
	case slices.Contains(threadStarts, strings.TrimPrefix(name, "GI___")) || passes(samplerLibraries, libraryStem(module.Name)):
		return neutralFrame
	case !module.IsSystem():
		return programFrame
	case frame.Reason != "" || r.serves(frame, true, OpenMP):
		return neutralFrame
	}
	return libraryFrame
}

// stackShapes has the shape of each stack of a profile, which may grow.
type stackShapes struct {
	b       *builder
	byNode  []stackShape
	byScope []frameRole // 0 until it is asked for
}

func (s *stackShapes) frameOf(n profile.NodeID) ScopeID {
	return s.b.r.Frame(s.b.locations[s.b.p.Nodes[n].Frame].Scope)
}

func (s *stackShapes) role(id ScopeID) frameRole {
	if id == NoScope { // the frame was not located, since the filters leave out its whole process
		return programFrame
	}
	s.byScope = append(s.byScope, make([]frameRole, len(s.b.r.Scopes)-len(s.byScope))...)
	if s.byScope[id] == 0 {
		s.byScope[id] = s.b.r.roleOf(&s.b.r.Scopes[id])
	}
	return s.byScope[id]
}

func (s *stackShapes) of(n profile.NodeID) stackShape {
	if s.byNode == nil {
		s.byNode = make([]stackShape, 1, len(s.b.p.Nodes))
	}
	for next := profile.NodeID(len(s.byNode)); next <= n; next++ {
		s.byNode = append(s.byNode, s.extend(s.byNode[s.b.p.Nodes[next].Parent], next))
	}
	return s.byNode[n]
}

// extend gives the shape of stack n from that of its parent.
func (s *stackShapes) extend(shape stackShape, n profile.NodeID) stackShape {
	id := s.frameOf(n)
	role := s.role(id)
	switch {
	case role == neutralFrame || role == libraryFrame && !shape.inRuntime:
		return shape
	case role == programFrame || role == libraryFrame:
		if shape.inRuntime && shape.fork.entry != profile.Root && shape.fork.body == profile.Root {
			shape.fork.body = n
		} else if shape.inRuntime && shape.pool.entry != profile.Root && shape.pool.body == profile.Root {
			shape.pool.body = n
		}
		shape.inProgram, shape.inRuntime = true, false
		return shape
	case shape.inRuntime || role == serviceFrame:
	case shape.inProgram || role == forkFrame:
		shape.fork = runtimeCall{entry: n}
	default:
		shape.pool = runtimeCall{entry: n}
	}
	if shape.inRuntime = true; shape.pool.entry != profile.Root && shape.pool.body == profile.Root {
		frame := &s.b.r.Scopes[id]
		stem := libraryStem(s.b.r.Modules[frame.Module].Name)
		shape.poolDepth = min(shape.poolDepth+1, 2)
		shape.llvm = shape.llvm || strings.HasPrefix(frame.Name, "__kmp") || stem == "libomp" || stem == "libomp5" || stem == "libiomp5"
		// Without its binary the runtime has no names, and nothing shows a task.
		shape.invokes = shape.invokes || frame.Name == "__kmp_invoke_microtask" || frame.Kind == KindUnknown && frame.Reason != profile.NoSymbol
	}
	return shape
}

// site returns the stack that called the runtime.
func (s *stackShapes) site(call runtimeCall) profile.NodeID { return s.b.p.Nodes[call.entry].Parent }

// outerFork returns the fork that a fork lies within, if any.
func (s *stackShapes) outerFork(call runtimeCall) runtimeCall { return s.of(s.site(call)).fork }
