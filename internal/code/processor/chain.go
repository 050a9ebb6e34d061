package processor

import (
	"slices"

	"github.com/loopscope/loopscope/internal/code/isa"
)

// passes is how many iterations are run. The first half lets what is no cycle die
// away, and the second is a multiple of the iterations that a short cycle spans.
const passes = 24

// A value says when a result is ready on a core with no other limit, and which run of which step made it.
type value struct {
	ready float64
	maker int // pass × steps + step + 1, or 0 for what came from before the loop
}

func (v value) after(latency float64) value { return value{v.ready + latency, v.maker} }

func later(a, b value) value {
	if b.ready > a.ready {
		return b
	}
	return a
}

type chainRun struct {
	*Model
	registers [isa.NumRegs]value
	stored    []value // by maker: when a load could have the data of a store
	waitedFor []int   // by maker: the maker of its last input
}

// longestChain runs the body with no limit but its dependences, and measures how fast time then advances.
func (m *Model) longestChain(body []Step, demands []demand, carried []MemoryDependence) (cycles float64, steps []int) {
	runs := passes*len(body) + 1
	r := chainRun{Model: m, stored: make([]value, runs), waitedFor: make([]int, runs)}
	byLoad := map[int][]MemoryDependence{}
	for _, dependence := range carried {
		if !body[dependence.Store].Conditional {
			byLoad[dependence.Load] = append(byLoad[dependence.Load], dependence)
		}
	}
	halfway, slowest := make([]float64, len(body)), 0
	for run := range runs - 1 {
		pass, i := run/len(body), run%len(body)
		var forwarded value
		for _, dependence := range byLoad[i] {
			if store := (pass-dependence.Distance)*len(body) + dependence.Store; dependence.Distance <= pass && store < run {
				forwarded = later(forwarded, r.stored[store+1])
			}
		}
		switch done := r.step(body[i], &demands[i], forwarded, run+1); {
		case body[i].Conditional:
		case pass == passes/2-1:
			halfway[i] = done
		case pass == passes-1 && (done-halfway[i])/(passes/2) > cycles:
			cycles, slowest = (done-halfway[i])/(passes/2), run+1
		}
	}
	return cycles, r.cycleBehind(slowest, len(body))
}

// step runs one instruction, and returns when it is done.
func (r *chainRun) step(in Step, d *demand, forwarded value, maker int) float64 {
	memory := &in.Memory
	start := later(forwarded, r.registers[in.Merges])
	for reg := range in.Reads.All() {
		input := r.registers[reg]
		switch isAddress := reg == memory.Base || reg == memory.Index.Reg; {
		case memory.Load && isAddress:
			input = input.after(d.load.latency)
		case d.class == fma && r.Accumulate > 0 && reg == in.Sources[2].Reg && reg != in.Sources[0].Reg && reg != in.Sources[1].Reg:
			input = input.after(r.Accumulate - d.work.latency)
		}
		start = later(start, input)
	}
	done := value{start.ready + d.work.latency, maker}
	r.waitedFor[maker], r.stored[maker] = start.maker, done.after(d.store.latency)
	for reg := range in.Writes.All() {
		result := done
		if reg == memory.Base && reg != in.Result.Reg && (memory.Step != 0 || memory.By != isa.Zero) {
			result = r.registers[reg].after(1) // the update does not wait for the data
		}
		if !in.Conditional || result.ready < r.registers[reg].ready {
			r.registers[reg] = result
		}
	}
	return done.ready
}

// cycleBehind follows the last inputs back from a run until a step comes round again.
func (r *chainRun) cycleBehind(maker, steps int) []int {
	var path []int
	seen := map[int]int{}
	for ; maker != 0; maker = r.waitedFor[maker] {
		step := (maker - 1) % steps
		if at, again := seen[step]; again {
			return slices.Sorted(slices.Values(path[at:]))
		}
		seen[step], path = len(path), append(path, step)
	}
	return nil
}
