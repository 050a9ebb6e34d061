package table

import "github.com/loopscope/loopscope/internal/costs/attribute"

// A Spread is how a cost is spread over ranks, or over the threads that take part. Those without any count as zero.
type Spread struct{ Min, Mean, Max float64 }

// A RankSpread is how a cost is spread over the threads of one rank.
type RankSpread struct {
	Rank int
	Spread
}

// A team is the members that one spread is taken over: those of one group of the
// aggregator, and for a spread over threads those of one rank.
type team struct {
	group int32
	rank  int
}

// A spreader turns costs by thread into a Spread for each team.
type spreader struct {
	member []int32 // by ThreadID, or attribute.NoMember
	team   []int32 // by member
	teams  ordered[team, teamSums]
	sums   sparseSums // by member
	busy   []int32    // the teams that have a cost
}

type teamSums struct {
	size, seen int // all its members, and those that have a cost
	Spread
}

// newSpreader returns nil if no team has two members. A member that is in two teams, as a rank
// with two threads is in the flat view by tid, counts in each with the cost that it has there.
func newSpreader(members attribute.Members, teamOf func(attribute.ThreadID) team) *spreader {
	s, several := &spreader{}, false
	var numbers ordered[[2]int32, struct{}]
	for thread, member := range members.Of {
		if member != attribute.NoMember {
			t := int32(s.teams.number(teamOf(attribute.ThreadID(thread))))
			if member = int32(numbers.number([2]int32{t, member})); int(member) == len(s.team) {
				s.team = append(s.team, t)
				s.teams.values[t].size++
				several = several || s.teams.values[t].size > 1
			}
		}
		s.member = append(s.member, member)
	}
	if !several {
		return nil
	}
	s.sums = newSparseSums(len(s.team))
	return s
}

func (s *spreader) add(c attribute.Cost) {
	if s != nil && s.member[c.Thread] != attribute.NoMember {
		s.sums.add(s.member[c.Thread], c.Amount)
	}
}

// flush visits each team that has a cost, and forgets the costs.
func (s *spreader) flush(visit func(team, Spread)) {
	if s == nil {
		return
	}
	for _, member := range s.sums.used {
		t, sum := &s.teams.values[s.team[member]], s.sums.amounts[member].Value
		if t.seen++; t.seen == 1 {
			t.Spread, s.busy = Spread{Min: sum, Max: sum}, append(s.busy, s.team[member])
		}
		t.Spread = Spread{min(t.Min, sum), t.Mean + sum, max(t.Max, sum)}
	}
	for _, i := range s.busy {
		t := &s.teams.values[i]
		if t.Mean /= float64(t.size); t.seen < t.size {
			t.Min, t.Max = min(t.Min, 0), max(t.Max, 0)
		}
		t.seen = 0
		visit(s.teams.keys[i], t.Spread)
	}
	s.sums.clear()
	s.busy = s.busy[:0]
}

// sparseSums are sums by index that are emptied in the time that filling them took.
type sparseSums struct {
	amounts []attribute.Amount
	isUsed  []bool
	used    []int32
}

func newSparseSums(n int) sparseSums {
	return sparseSums{amounts: make([]attribute.Amount, n), isUsed: make([]bool, n)}
}

func (s *sparseSums) add(i int32, amount attribute.Amount) {
	if !s.isUsed[i] {
		s.isUsed[i], s.used = true, append(s.used, i)
	}
	s.amounts[i].Add(amount)
}

// greatest returns the index with the greatest value, the lowest of equals. There must be one.
func (s *sparseSums) greatest() int32 {
	best := s.used[0]
	for _, i := range s.used {
		if value, most := s.amounts[i].Value, s.amounts[best].Value; value > most || value == most && i < best {
			best = i
		}
	}
	return best
}

func (s *sparseSums) total() (sum attribute.Amount) {
	for _, i := range s.used {
		sum.Add(s.amounts[i])
	}
	return sum
}

func (s *sparseSums) clear() {
	for _, i := range s.used {
		s.amounts[i], s.isUsed[i] = attribute.Amount{}, false
	}
	s.used = s.used[:0]
}
