package hpcrun

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// A trace record has no cost, and names a procedure in its calling context but
// not the instruction: its node is a sibling of those that have the costs, at
// the procedure's entry. So the costs of each procedure are dealt out to its records.

// A traceSummary is what a first pass over a thread's trace finds.
type traceSummary struct {
	path    string
	records map[uint32]int // by node ID
	start   int64
	err     error
}

func summarizeTrace(profilePath string) traceSummary {
	s := traceSummary{path: hpcrun.TracePath(profilePath), records: map[uint32]int{}, start: math.MaxInt64}
	_, s.err = hpcrun.ReadTrace(s.path, func(r hpcrun.TraceRecord) {
		if r.Time > 0 {
			s.records[r.NodeID]++
			s.start = min(s.start, r.Time)
		}
	})
	if errors.Is(s.err, fs.ErrNotExist) {
		s.err = nil
	}
	return s
}

// isTraced reports whether hpcrun writes a trace record for each sample of a metric.
func isTraced(metric string) bool {
	name := strings.ToUpper(metric[strings.LastIndex(metric, "::")+1:])
	name, _, _ = strings.Cut(strings.TrimPrefix(name, ":"), ":")
	name, _, _ = strings.Cut(name, " ")
	return slices.Contains([]string{"CPUTIME", "REALTIME", "CYCLES", "CPU-CYCLES", "PERF_COUNT_HW_CPU_CYCLES", "PAPI_TOT_CYC"}, name)
}

// addTrace gives times to the costs of the file at hand, which are those of traced metrics, by node.
func (m *merger) addTrace(file *hpcrun.Profile, trace traceSummary, costs []nodeCost) {
	if trace.err != nil {
		m.traceFaults.Add(trace.err)
	}
	// The costs of a trace that lacks its end would all be dealt out to its start.
	if trace.err != nil || len(trace.records) == 0 {
		return
	}
	dealers := map[uint32][]*dealer{} // by the ID of a traced node, one for each event
	entries := tracedEntries(file, trace.records)
	for _, cost := range costs {
		entry, found := entries.around(file.Nodes[cost.node])
		if !found {
			continue
		}
		i := slices.IndexFunc(dealers[entry], func(d *dealer) bool { return d.costs[0].Event == cost.Event })
		if i < 0 {
			i, dealers[entry] = len(dealers[entry]), append(dealers[entry], &dealer{records: trace.records[entry]})
		}
		dealers[entry][i].costs = append(dealers[entry][i].costs, cost.Sample)
	}
	m.builder.SetClock(profile.Clock{Start: profile.Time(trace.start), Epoch: time.Unix(0, 0)}, 0)
	_, err := hpcrun.ReadTrace(trace.path, func(r hpcrun.TraceRecord) {
		for _, d := range dealers[r.NodeID] {
			if r.Time > 0 {
				d.deal(m.builder, profile.Time(r.Time))
			}
		}
	})
	if err != nil {
		m.traceFaults.Add(err)
	}
	m.builder.EndTrace()
}

// A nodeCost is a sample with the index of its node in the file.
type nodeCost struct {
	profile.Sample
	node int32
}

// procedureEntries are traced nodes, by parent, module and address.
type procedureEntries []hpcrun.Node

func bySiblingAddress(a, b hpcrun.Node) int {
	return cmp.Or(cmp.Compare(a.Parent, b.Parent), cmp.Compare(a.Module, b.Module), cmp.Compare(a.Addr, b.Addr))
}

func tracedEntries(file *hpcrun.Profile, records map[uint32]int) procedureEntries {
	entries := slices.DeleteFunc(slices.Clone(file.Nodes), func(n hpcrun.Node) bool { return records[n.ID] == 0 })
	slices.SortFunc(entries, bySiblingAddress)
	return entries
}

// around returns the ID of the traced node that stands for the procedure of n.
func (e procedureEntries) around(n hpcrun.Node) (id uint32, found bool) {
	i, exact := slices.BinarySearchFunc(e, n, bySiblingAddress)
	if !exact {
		i--
	}
	if i < 0 || e[i].Parent != n.Parent || e[i].Module != n.Module || !exact && n.Module == hpcrun.NoModule {
		return 0, false
	}
	return e[i].ID, true
}

// A dealer gives a procedure's costs to its records, so that each cost is spread evenly over the run.
// Each cost is cut into as many cards as its share of the records, and at least one.
type dealer struct {
	costs   []profile.Sample
	records int
	dealt   int   // records so far
	ends    []int // by cost: the number of cards up to and including its own
	drawn   uint
}

func (d *dealer) cut() {
	cards := max(d.records, len(d.costs))
	var total, surplus, running float64
	for _, cost := range d.costs {
		total += math.Abs(cost.Value)
	}
	beyondOneCard := func(cost profile.Sample) float64 { return max(0, math.Abs(cost.Value)-total/float64(cards)) }
	for _, cost := range d.costs {
		surplus += beyondOneCard(cost)
	}
	for i, cost := range d.costs {
		d.ends = append(d.ends, i+1)
		if running += beyondOneCard(cost); surplus > 0 {
			d.ends[i] += int(math.Round(running / surplus * float64(cards-len(d.costs))))
		}
	}
	d.ends[len(d.ends)-1] = cards
}

// draw returns each card once. Counting with the bits reversed leaves small gaps, wherever a window starts and ends.
func (d *dealer) draw(cards int) int {
	for {
		card := int(bits.Reverse(d.drawn) >> (bits.UintSize - bits.Len(uint(cards))))
		if d.drawn++; card < cards {
			return card
		}
	}
}

func (d *dealer) deal(b *profile.Builder, at profile.Time) {
	if d.ends == nil {
		d.cut()
	}
	cards := d.ends[len(d.ends)-1]
	for turn := d.dealt; turn < cards && d.dealt < d.records; turn += d.records {
		i, _ := slices.BinarySearch(d.ends, d.draw(cards)+1)
		part, count := d.costs[i], d.ends[i]
		if i > 0 {
			count -= d.ends[i-1]
		}
		part.Value /= float64(count)
		b.AddTick(at, part)
	}
	d.dealt++
}
