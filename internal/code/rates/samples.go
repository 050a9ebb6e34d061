package rates

import (
	"cmp"
	"slices"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Run is the samples of a profile that have registers. It is for one goroutine at a time.
type Run struct {
	program Program
	hertz   float64
	samples []sample // by thread, then time
	// visits has, for each machine loop, the samples that were in it at any depth, in their order.
	visits      map[*nest.Loop][]visit
	stretchesOf map[*nest.Loop][]stretch
}

type sample struct {
	profile.Snapshot
	frames []frame // innermost first, outside the kernel
}

type frame struct {
	id        profile.FrameID
	address   uint64
	loop      *nest.Loop
	registers *profile.Registers // nil if they were not kept
}

// A visit is a sample in a loop.
type visit struct {
	loop          *nest.Loop
	sample, frame int
}

// NewRun takes the snapshots of a profile that count. It returns nil if there are none.
func NewRun(p *profile.Profile, snapshots []profile.Snapshot, program Program) *Run {
	if len(snapshots) == 0 {
		return nil
	}
	r := &Run{program: program, hertz: p.Processor.Hertz, visits: map[*nest.Loop][]visit{}, stretchesOf: map[*nest.Loop][]stretch{}}
	slices.SortStableFunc(snapshots, func(a, b profile.Snapshot) int { return cmp.Compare(a.Context, b.Context) })
	for i, snapshot := range snapshots {
		s := sample{snapshot, r.framesOf(p, snapshot)}
		s.Follows = s.Follows && i > 0 && snapshots[i-1].Context == s.Context
		r.samples = append(r.samples, s)
		for depth, f := range s.frames {
			for loop := f.loop; loop != nil; loop = loop.Parent {
				if seen := r.visits[loop]; len(seen) == 0 || seen[len(seen)-1].sample != i { // of a recursion, the innermost
					r.visits[loop] = append(seen, visit{loop, i, depth})
				}
			}
		}
	}
	return r
}

// deepestFrame is far enough out for any loop that could serve as a clock.
const deepestFrame = 24

// framesOf pairs the frames of a stack with their registers. A page is mapped whole, so the low bits of
// an address are the same at run time; they show that the two belong together, and where the registers were taken.
func (r *Run) framesOf(p *profile.Profile, s profile.Snapshot) (frames []frame) {
	const pageSize, longestInstruction = 4096, 15
	registers := s.Registers
	for node := s.Node; node != profile.Root && len(frames) < deepestFrame; node = p.Nodes[node].Parent {
		f := frame{id: p.Nodes[node].Frame}
		if module := p.Frames[f.id].Module; module != profile.NoModule && p.Modules[module].Kind == profile.Kernel {
			continue
		}
		f.address, f.loop = r.program.Locate(f.id)
		if registers != nil && (registers.PC-f.address)%pageSize <= longestInstruction {
			if f.registers = registers; len(frames) == 0 {
				f.address += (registers.PC - f.address) % pageSize
			}
			registers = registers.Caller
		} else {
			registers = nil
		}
		frames = append(frames, f)
	}
	return frames
}

func (r *Run) frameOf(v visit) *frame { return &r.samples[v.sample].frames[v.frame] }

// loopOf returns the data flow of a loop in the visit's procedure, or nil.
func (r *Run) loopOf(v visit, loop *nest.Loop) *dataflow.Loop {
	if flow := r.program.Flow(r.frameOf(v).id); flow != nil {
		return flow.Loop(loop)
	}
	return nil
}

func (r *Run) point(v visit) (dataflow.Point, bool) {
	f := r.frameOf(v)
	if f.registers == nil || r.loopOf(v, v.loop) == nil {
		return dataflow.Point{}, false
	}
	flow := r.program.Flow(f.id)
	if v.frame > 0 {
		flow.Inherit(f.address, f.registers, r.samples[v.sample].frames[v.frame-1].registers)
	}
	return flow.At(f.address, f.registers)
}

// closeGap is the time within which two samples say little more about where time goes than one.
const closeGap = 700_000 // ns

// independent counts the samples of some visits that stand on their own.
func (r *Run) independent(visits []visit) float64 {
	count := 1
	for i := 1; i < len(visits); i++ {
		at := visits[i].sample
		if visits[i-1].sample != at-1 || !r.samples[at].Follows || r.samples[at].Time-r.samples[at-1].Time > closeGap {
			count++
		}
	}
	return float64(count)
}

// divide groups visits by a key, in the order in which the keys first come.
func divide[Key comparable](visits []visit, key func(visit) Key) (parts [][]visit) {
	index := map[Key]int{}
	for _, v := range visits {
		k := key(v)
		if _, known := index[k]; !known {
			index[k], parts = len(parts), append(parts, nil)
		}
		parts[index[k]] = append(parts[index[k]], v)
	}
	return parts
}
