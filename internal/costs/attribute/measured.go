package attribute

import (
	"cmp"
	"slices"
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/rates"
	"github.com/loopscope/loopscope/internal/profile"
)

// Flow returns the data flow of the procedure that holds a scope, which it analyses once. That
// is nil where the code cannot be analysed. Calls for different procedures may run concurrently.
func (r *Result) Flow(id ScopeID) (*dataflow.Procedure, error) {
	s := &r.Scopes[r.Frame(id)]
	binary := r.Modules[s.Module].Binary
	if s.flow != nil || s.Kind != KindProcedure || !dataflow.Supports(binary) {
		return s.flow, nil
	}
	n := s.Nest
	if n == nil { // it is only a caller
		proc, ok := binary.ProcAt(s.Address)
		if !ok {
			return nil, nil
		}
		structure, err := binary.Analyze(proc)
		if err != nil {
			return nil, err
		}
		n = nest.Build(banal.Analysis{Proc: structure, Binary: binary}, new(nest.Own))
	}
	var err error
	s.flow, err = dataflow.Analyze(n)
	return s.flow, err
}

// sampledCode shows package rates the frames of a profile. It keeps its first error.
type sampledCode struct {
	*builder
	err error
}

func (c *sampledCode) Locate(id profile.FrameID) (uint64, *nest.Loop) {
	at := c.locations[id]
	if n := c.r.Scopes[c.r.Frame(at.Scope)].Nest; n != nil && at.Header != 0 {
		return at.Address, n.LoopAt(at.Address)
	}
	return at.Address, nil
}

func (c *sampledCode) Flow(id profile.FrameID) *dataflow.Procedure {
	flow, err := c.r.Flow(c.locations[id].Scope)
	if c.err = cmp.Or(c.err, err); err != nil {
		return nil
	}
	return flow
}

// measureLoops gives the loops what the samples' registers show of them.
func (b *builder) measureLoops() error {
	snapshots := slices.DeleteFunc(slices.Clone(b.p.Snapshots.List), func(s profile.Snapshot) bool {
		return b.threadOf[s.Context] < 0 || !b.o.Window.has(time.Duration(s.Time))
	})
	code := &sampledCode{builder: b}
	run := rates.NewRun(b.p, snapshots, code)
	if run == nil {
		return nil
	}
	shown := b.r.shownLoops(b.o.LeastShown)
	for id := range b.r.Scopes {
		if s := &b.r.Scopes[id]; s.Kind == KindLoop && (b.o.LeastShown == 0 || shown[id]) && len(s.Versions) > 0 && dataflow.Supports(b.r.Modules[s.Module].Binary) {
			versions := make([]*nest.Loop, len(s.Versions))
			for i, version := range s.Versions {
				versions[i] = version.Loop
			}
			s.Measured = run.Measure(versions)
		}
	}
	return code.err
}
