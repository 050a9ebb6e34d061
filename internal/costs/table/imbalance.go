package table

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// An Imbalance is what a loop loses to uneven work, in the first event.
type Imbalance struct {
	// Saving is what the slowest would be spared if all had the mean, summed
	// over the calling contexts. In a hybrid run AmongThreads is the part of it
	// that balance within each rank would save.
	Saving, AmongThreads float64
	Contexts             int     // that are uneven
	Slowest              string  // the rank or thread that the others waited for longest
	SlowestShare         float64 // of Saving, from 0 to 1
	Serial               bool    // one thread runs it, outside any parallel region
}

// Culprit words who is slowest, and how.
func (i *Imbalance) Culprit() string {
	const nearlyAll = 0.9
	switch {
	case i.Serial:
		return i.Slowest + " (serial)"
	case i.Slowest != "" && i.SlowestShare < nearlyAll:
		return fmt.Sprintf("%s for %.0f%%, in turns", i.Slowest, 100*i.SlowestShare)
	}
	return i.Slowest
}

const (
	// chance is how seldom sampling alone may make an even context look uneven.
	chance = 0.01
	// strayShare is how much of a loop's cost may lie under other roots, as where unwinding
	// stopped, before its contexts are taken to be those of different threads.
	strayShare = 0.05
)

// A callingContext is a path from the root, less the frames of runtimes, which
// differ between a worker and the thread that forked it.
type callingContext struct {
	parent      int
	scope, site attribute.ScopeID
}

// contextWork is the work in one calling context of a loop.
type contextWork struct {
	root     int // the context that the path starts with
	nodes    spans
	value    float64
	parallel bool
}

type loopWork struct {
	selection
	contexts []int
}

// Imbalances lists the loops by the time that perfect balance would save. A
// loop has the work that it calls, up to the next loop; work under no loop is
// its procedure's. Rows within sampling error of even are left out.
func Imbalances(r *attribute.Result, o Options) *Table {
	t := &Table{}
	if len(r.Members().Names) < 2 {
		return t
	}
	loops, contexts := workByContext(r)
	judge, sums := newBalanceJudge(r), newAggregator(r)
	for i, loop := range loops.values {
		if imbalance := judge.loop(loop.contexts, contexts); imbalance.Saving > 0 {
			t.Rows = append(t.Rows, Row{Scope: loops.keys[i], Cells: sums.measure(loop.selection), Imbalance: &imbalance})
		}
	}
	slices.SortStableFunc(t.Rows, func(a, b Row) int { return cmp.Compare(b.Imbalance.Saving, a.Imbalance.Saving) })
	least := o.Threshold / 100 * r.Events[0].Whole() / float64(len(judge.threads.Names))
	if small := slices.IndexFunc(t.Rows, func(row Row) bool { return row.Imbalance.Saving < least }); small >= 0 {
		rest := Rest(r, t.Rows[small:])
		rest.Imbalance = &Imbalance{}
		for _, row := range t.Rows[small:] {
			rest.Imbalance.Saving += row.Imbalance.Saving
			rest.Imbalance.AmongThreads += row.Imbalance.AmongThreads
		}
		t.Rows = append(t.Rows[:small], rest)
	}
	return t
}

func workByContext(r *attribute.Result) (loops ordered[attribute.ScopeID, loopWork], work []contextWork) {
	var contexts ordered[callingContext, contextWork]
	contexts.number(callingContext{parent: -1})
	runtimes, asleep, parallel, own := r.Runtimes(), r.Asleep(), r.InThreadPool(), r.Own(&r.Events[0])
	contextOf, holder := make([]int, len(r.Nodes)), make([]attribute.NodeID, len(r.Nodes))
	for n := attribute.Root + 1; int(n) < len(r.Nodes); n++ {
		node := r.Nodes[n]
		parent, scope := contextOf[node.Parent], &r.Scopes[node.Scope]
		if contextOf[n] = parent; runtimes[n] != "" || asleep[n] {
			continue
		}
		if runtimes[node.Parent] != "" {
			node.Site = attribute.NoScope
		}
		contextOf[n] = contexts.number(callingContext{parent, node.Scope, node.Site})
		contexts.values[contextOf[n]].root = cmp.Or(contexts.values[parent].root, contextOf[n])
		holder[n] = holder[node.Parent]
		inLoop := r.Scopes[r.Nodes[holder[n]].Scope].Kind == attribute.KindLoop
		if scope.Kind == attribute.KindLoop || !inLoop && scope.Parent == attribute.NoScope {
			holder[n] = n
			loops.at(node.Scope).inclusive.add(n, node.End)
		}
		if own[n].Value <= 0 || holder[n] == attribute.Root {
			continue
		}
		loop, context := loops.at(r.Nodes[holder[n]].Scope), &contexts.values[contextOf[holder[n]]]
		if context.nodes == nil {
			loop.contexts = append(loop.contexts, contextOf[holder[n]])
		}
		loop.own.add(n, n+1)
		context.nodes.add(n, n+1)
		context.value += own[n].Value
		context.parallel = context.parallel || parallel[n]
	}
	return loops, contexts.values
}

// A balanceJudge finds what perfect balance would save.
type balanceJudge struct {
	costs          costIndex
	sampled        bool
	hybrid         bool
	ranks, threads attribute.Members // the same, if there is one rank
	rankOf         []int32           // by thread member
	size           []int             // by rank: its threads

	byThread, byRank, longest sparseSums // of one context; longest is by rank, its slowest thread
	rankBlame, threadBlame    sparseSums // of one loop
}

func newBalanceJudge(r *attribute.Result) *balanceJudge {
	j := &balanceJudge{costs: indexCosts(r, &r.Run)[0], sampled: r.Events[0].Sampled, hybrid: r.Hybrid(), ranks: r.Members(), threads: r.ThreadMembers()}
	ranks, threads := len(j.ranks.Names), len(j.threads.Names)
	j.rankOf, j.size = make([]int32, threads), make([]int, ranks)
	for id, thread := range j.threads.Of {
		if thread != attribute.NoMember {
			j.rankOf[thread] = j.ranks.Of[id]
		}
	}
	for _, rank := range j.rankOf {
		j.size[rank]++
	}
	j.byThread, j.threadBlame = newSparseSums(threads), newSparseSums(threads)
	j.byRank, j.longest, j.rankBlame = newSparseSums(ranks), newSparseSums(ranks), newSparseSums(ranks)
	return j
}

// loop judges each context alone, and then together those that have too few samples to tell.
func (j *balanceJudge) loop(ids []int, contexts []contextWork) Imbalance {
	var whole float64
	byRoot := map[int]float64{}
	for _, id := range ids {
		whole += contexts[id].value
		byRoot[contexts[id].root] += contexts[id].value
	}
	imbalance := Imbalance{Serial: j.ranks.Kind == "thread"}
	var unclear contextWork
	for _, id := range ids {
		// Threads that start at different roots never share a context, however even their work.
		if c := contexts[id]; byRoot[c.root] < (1-strayShare)*whole || !j.context(c, &imbalance) {
			unclear.nodes, unclear.parallel = append(unclear.nodes, c.nodes...), unclear.parallel || c.parallel
		}
	}
	j.context(unclear, &imbalance)
	if imbalance.Saving > 0 {
		blame, names := &j.rankBlame, j.ranks.Names
		if imbalance.AmongThreads > imbalance.Saving/2 {
			blame, names = &j.threadBlame, j.threads.Names
		}
		slowest := blame.greatest()
		imbalance.Slowest, imbalance.SlowestShare = names[slowest], blame.amounts[slowest].Value/imbalance.Saving
	}
	j.rankBlame.clear()
	j.threadBlame.clear()
	return imbalance
}

// context adds what one context would save, and reports whether it is clearly uneven.
func (j *balanceJudge) context(c contextWork, to *Imbalance) bool {
	j.sum(c.nodes)
	if len(j.byThread.used) == 0 {
		return false
	}
	ranks := float64(len(j.size))
	threaded := j.hybrid && (c.parallel || len(j.byThread.used) > len(j.byRank.used))
	slowest := j.byThread.greatest()
	saving, amongThreads := 0.0, 0.0
	if j.uneven(&j.byRank) || threaded && j.uneven(&j.byThread) {
		saving = j.byThread.amounts[slowest].Value - j.longest.total().Value/ranks
		for _, rank := range j.byRank.used {
			if threaded {
				amongThreads += (j.longest.amounts[rank].Value - j.byRank.amounts[rank].Value/float64(j.size[rank])) / ranks
			}
		}
	}
	if saving += amongThreads; saving <= 0 {
		return false
	}
	to.Saving, to.AmongThreads, to.Contexts = to.Saving+saving, to.AmongThreads+amongThreads, to.Contexts+1
	to.Serial = to.Serial && !c.parallel && len(j.byThread.used) == 1 && slowest == 0
	j.rankBlame.add(j.rankOf[slowest], attribute.Amount{Value: saving})
	j.threadBlame.add(slowest, attribute.Amount{Value: saving})
	return true
}

func (j *balanceJudge) sum(nodes spans) {
	j.byThread.clear()
	j.byRank.clear()
	j.longest.clear()
	for _, s := range nodes {
		for _, c := range j.costs.within(s) {
			if thread := j.threads.Of[c.Thread]; thread != attribute.NoMember {
				j.byThread.add(thread, c.Amount)
			}
		}
	}
	for _, thread := range j.byThread.used {
		rank, amount := j.rankOf[thread], j.byThread.amounts[thread]
		j.byRank.add(rank, amount)
		j.longest.add(rank, attribute.Amount{Value: max(0, amount.Value-j.longest.amounts[rank].Value)})
	}
}

// uneven reports whether the busiest has more samples than an even split gives any member by chance.
func (j *balanceJudge) uneven(sums *sparseSums) bool {
	most, all, members := float64(sums.amounts[sums.greatest()].Samples), float64(sums.total().Samples), float64(len(sums.amounts))
	// RegIncBeta gives the upper tail of the binomial distribution.
	return !j.sampled || most > 0 && members*mathext.RegIncBeta(most, all-most+1, 1/members) < chance
}
