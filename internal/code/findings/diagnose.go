package findings

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/code/rates"
	"github.com/loopscope/loopscope/internal/code/remarks"
)

// A Diagnoser holds what all diagnoses of one command share. Set its fields
// before the first call; it is then safe for concurrent use.
type Diagnoser struct {
	Processor *processor.Model // nil if unknown
	Remarks   *remarks.Set     // may be nil
	NoNames   bool             // saves reading the variables, for a view that shows only Brief

	dataSymbols parallel.Memo[*banal.Binary, *banal.SymbolTable]
}

// A Procedure diagnoses the loops of one nest, for one goroutine at a time.
type Procedure struct {
	Flow *dataflow.Procedure

	*Diagnoser
	build   build
	model   *processor.Model
	assumed bool // the model is not known to be that of the processor
	names   *namer
	copies  map[string][]*nest.Loop // by number: the versions of a source loop, under every version of the loops around it
	heights map[*nest.Loop]int
}

// Procedure starts on a nest that has been measured, given its data flow.
func (d *Diagnoser) Procedure(n *nest.Nest, flow *dataflow.Procedure) *Procedure {
	p := &Procedure{Flow: flow, Diagnoser: d, build: buildOf(n), model: d.Processor, names: newNamer(d, n, flow), copies: map[string][]*nest.Loop{}, heights: heightsOf(n)}
	for _, loop := range n.Loops {
		p.copies[loop.Number] = append(p.copies[loop.Number], loop)
	}
	if p.model == nil || p.model.IsArm() != p.build.arm {
		p.model, p.assumed = p.build.likelyProcessor(), true
	}
	return p
}

// A Run is what a profile says of one source loop.
type Run struct {
	Shares  map[*nest.Loop]float64 // of its own cost, by version; they add up to 1
	Samples int64                  // of its own cost and that beside it; 0 if the profile does not count them
	Beside  float64                // the share of those two costs that is on its lines, but outside all its versions
	Inner   float64                // the own cost of the loops inside it, over its own

	Measured *rates.Measured // nil if the samples have no registers
}

// A subject is one machine loop under the rules.
type subject struct {
	*Procedure
	*dataflow.Loop
	run     *Run // may be nil
	feeds   *dataflow.Feeds
	bound   processor.Bound // for a pass
	bounded bool
}

func (p *Procedure) subject(version *nest.Loop, run *Run) *subject {
	if p.heights[version] > maxHeight {
		return nil
	}
	loop := p.Flow.Loop(version)
	if loop == nil {
		return nil
	}
	s := &subject{Procedure: p, Loop: loop, run: run, feeds: loop.Feeds()}
	s.bound, s.bounded = loop.Bound(p.model)
	return s
}

// Diagnose diagnoses the source loop of which loop is any version. It takes the one with the cost, or with no run the
// one that is meant to have it. The diagnosis is nil if nothing leads to the loop, or it holds
// over maxHeight levels of loops. It fails on a stale remark.
func (p *Procedure) Diagnose(loop *nest.Loop, run *Run) (d *Diagnosis, err error) {
	s := p.subject(p.mainVersion(p.copies[loop.Number], run), run)
	if s == nil {
		return nil, nil
	}
	err = objfile.Guard(func() (err error) {
		d = s.describe()
		d.Findings = s.findings()
		d.Remarks, err = p.Remarks.About(s.Loop.Loop)
		return err
	})
	return d, err
}

// Describe gives the accesses and the bound of any version, with no findings. It is nil if nothing leads to the loop.
func (p *Procedure) Describe(version *nest.Loop) (d *Diagnosis, err error) {
	if s := p.subject(version, nil); s != nil {
		err = objfile.Guard(func() error { d = s.describe(); return nil })
	}
	return d, err
}

func (p *Procedure) mainVersion(versions []*nest.Loop, run *Run) *nest.Loop {
	if run != nil && len(run.Shares) > 0 {
		return slices.MaxFunc(versions, func(a, b *nest.Loop) int { return cmp.Compare(run.Shares[a], run.Shares[b]) })
	} else if len(versions) == 1 {
		return versions[0]
	}
	var best *nest.Loop
	var bestRank []int
	for _, version := range versions {
		var rank []int
		if s := p.subject(version, nil); s != nil {
			// A version for rows of one element is of no use to a walk down a column.
			rank = []int{count(s.walksColumns()), count(version.Role != nest.Remainder),
				count(version.Role == nest.VectorBody), -len(version.Facts.Calls), s.Factor, len(s.Body)}
		}
		if best == nil || slices.Compare(rank, bestRank) > 0 {
			best, bestRank = version, rank
		}
	}
	return best
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (s *subject) describe() *Diagnosis {
	d := &Diagnosis{Loop: s.Loop.Loop, Accesses: []Access{}, Findings: []Finding{}}
	for _, stream := range s.Streams {
		access := Access{Kind: "load", Bytes: stream.Bytes, Pattern: stream.Pattern, Name: s.name(stream), Line: s.line(stream.Steps[0]).Line}
		if stream.Store {
			access.Kind = "store"
		}
		if stride, ok := s.stride(stream); ok {
			access.Stride = &stride
			if access.Pattern == dataflow.Strided && abs(stride) <= int64(stream.Bytes) {
				access.Pattern = dataflow.Unit
			}
		}
		d.Accesses = append(d.Accesses, access)
	}
	if s.bounded {
		d.Bound = &Bound{Cycles: significant(s.perIteration(s.bound.Cycles)), Limit: s.bound.Limit, Processor: s.model.Name, Assumed: s.assumed}
	}
	return d
}

// A rule looks for one kind of finding.
type rule struct {
	find  func(*subject) *Finding
	outer bool // it holds for a loop with loops inside too
}

var rules = []rule{
	{(*subject).vectorUnused, false}, {(*subject).atomic, true}, {(*subject).strided, false}, {(*subject).call, true},
	{(*subject).indirect, true}, {(*subject).chain, false}, {(*subject).divide, false}, {(*subject).branch, false},
	{(*subject).spills, false}, {(*subject).narrow, false},
	{(*subject).shortTrip, false}, {(*subject).memoryBound, false}, {(*subject).cacheConflict, false}, {(*subject).nearBound, false},
}

func (s *subject) findings() []Finding {
	found := []Finding{}
	innermost := s.Innermost
	if !innermost && !s.onlyRetriesInside() && (s.run == nil || s.run.Inner > 2) {
		return found // its own instructions run too seldom to matter
	} else if f := s.unoptimized(); f != nil {
		return append(found, *f) // which makes the rest moot
	} else if f := s.vectorBypassed(); f != nil {
		return append(found, *f) // likewise
	} else if s.run == nil && s.isScalar() && len(s.Streams) > 0 && s.FollowsVectorLoop(s.line(s.Streams[0].Steps[0])) {
		return found
	}
	for _, r := range rules {
		if innermost || r.outer {
			if f := r.find(s); f != nil {
				found = append(found, *f)
			}
		}
	}
	if slices.ContainsFunc(found, func(f Finding) bool { return f.ID == MemoryBound }) { // the core's limits are then not what it waits for
		found = slices.DeleteFunc(found, func(f Finding) bool {
			return f.ID == Narrow || f.ID == Divide || f.ID == Spills
		})
	}
	slices.SortStableFunc(found, func(a, b Finding) int { return cmp.Compare(b.Gain, a.Gain) })
	return found
}
