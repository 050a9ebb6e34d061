package cfg

import (
	"math/bits"

	"github.com/loopscope/loopscope/internal/base/scratch"
)

// A pos is an offset into a procedure's ranges, laid end to end.
type pos int32

const nowhere pos = -1

// A bitset is a set of positions, from 0 to the procedure's size inclusive.
type bitset []uint64

func (s *bitset) reset(size pos) { *s = scratch.Zeroed(*s, int(size>>6)+1) }

func (s bitset) add(p pos)      { s[p>>6] |= 1 << (p & 63) }
func (s bitset) remove(p pos)   { s[p>>6] &^= 1 << (p & 63) }
func (s bitset) has(p pos) bool { return s[p>>6]>>(p&63)&1 != 0 }

// after returns the least member above p. There must be one.
func (s bitset) after(p pos) pos {
	p++
	i := p >> 6
	word := s[i] >> (p & 63) << (p & 63)
	for word == 0 {
		i++
		word = s[i]
	}
	return i<<6 + pos(bits.TrailingZeros64(word))
}

// before returns the greatest member below p. There must be one.
func (s bitset) before(p pos) pos {
	i := p >> 6
	word := s[i] & (1<<(p&63) - 1)
	for word == 0 {
		i--
		word = s[i]
	}
	return i<<6 + pos(bits.Len64(word)-1)
}

// A rankedSet is a bitset that can number its members in constant time.
type rankedSet struct {
	bitset
	below []int32 // by word: the members in the words before it
}

func (s *rankedSet) index() {
	s.below = s.below[:0]
	n := 0
	for _, word := range s.bitset {
		s.below = append(s.below, int32(n))
		n += bits.OnesCount64(word)
	}
}

// rank returns the number of members below p, as of the last index.
func (s *rankedSet) rank(p pos) int32 {
	return s.below[p>>6] + int32(bits.OnesCount64(s.bitset[p>>6]&(1<<(p&63)-1)))
}
