package perf

import (
	"encoding/binary"
	"math/bits"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/profile"
)

// words is an array of 64-bit numbers, still in the file's bytes.
type words []byte

func (w words) len() int           { return len(w) / 8 }
func (w words) at(i int) uint64    { return binary.LittleEndian.Uint64(w[8*i:]) }
func (w words) from(i int) words   { return w[8*i:] }
func (w words) before(i int) words { return w[:8*i] }

// readWords reads count entries of width words each.
func readWords(c *cursor.Cursor, count uint64, width int) words {
	return c.Bytes(min(count, 1<<32) * 8 * uint64(width))
}

const (
	branchWidth = 3 // from, to, flags
	abi64       = 2 // the registers are those of a 64-bit process
)

// A sample points into its record.
type sample struct {
	attr     *attr
	mode     mode
	ip       uint64
	pid, tid int32
	time     uint64
	cpu      int32
	period   uint64
	counters []counter // the events that were read with it
	chain    words
	branches words
	abi      uint64
	regs     words
	stack    []byte // from the stack pointer up
}

// A counter is the running count of an event on one processor or thread.
type counter struct{ id, value uint64 }

// parse reads the fields up to the stack dump, and reports whether they were all there.
func (s *sample) parse(r record, a *attr) bool {
	*s = sample{attr: a, mode: r.mode(), pid: profile.Unknown, tid: profile.Unknown, cpu: profile.Unknown, period: a.period, counters: s.counters[:0]}
	c := r.fields()
	c.Skip(8 * uint64(a.count(hasIdentifier)))
	if a.has(hasIP) {
		s.ip = c.U64()
	}
	if a.has(hasTID) {
		s.pid, s.tid = int32(c.U32()), int32(c.U32())
	}
	if a.has(hasTime) {
		s.time = c.U64()
	}
	c.Skip(8 * uint64(a.count(hasAddr|hasID|hasStreamID)))
	if a.has(hasCPU) {
		s.cpu = int32(c.U64())
	}
	if a.has(hasPeriod) {
		s.period = c.U64()
	}
	if a.has(hasRead) {
		s.parseCounters(&c)
	}
	if a.has(hasCallchain) {
		s.chain = readWords(&c, c.U64(), 1)
	}
	if a.has(hasRaw) {
		c.Skip(uint64(c.U32()))
	}
	if a.has(hasBranches) {
		s.parseBranches(&c)
	}
	s.parseUserState(&c)
	return c.Err() == nil
}

func (s *sample) parseCounters(c *cursor.Cursor) {
	format := s.attr.readFormat
	times := 8 * uint64(bits.OnesCount64(format&(readTimeEnabled|readTimeRunning)))
	count := uint64(1)
	if format&readGroup != 0 {
		count = c.U64()
		c.Skip(times)
		times = 0
	}
	for ; count > 0 && c.Err() == nil; count-- {
		value := c.U64()
		c.Skip(times)
		if format&readID != 0 {
			s.counters = append(s.counters, counter{c.U64(), value})
		}
		if format&readLost != 0 {
			c.Skip(8)
		}
	}
}

func (s *sample) parseBranches(c *cursor.Cursor) {
	count := c.U64()
	if s.attr.branchType&branchHWIndex != 0 {
		c.Skip(8)
	}
	s.branches = readWords(c, count, branchWidth)
	if s.attr.branchType&branchCounters != 0 {
		readWords(c, count, 1)
	}
}

func (s *sample) parseUserState(c *cursor.Cursor) {
	if s.attr.has(hasUserRegs) {
		if s.abi = c.U64(); s.abi != 0 {
			s.regs = readWords(c, uint64(bits.OnesCount64(s.attr.userRegs)), 1)
		}
	}
	if s.attr.has(hasUserStack) {
		if s.stack = c.Bytes(c.U64()); len(s.stack) > 0 {
			s.stack = s.stack[:min(c.U64(), uint64(len(s.stack)))]
		}
	}
}

// register returns a user register by perf's number.
func (s *sample) register(number int) (uint64, bool) {
	if len(s.regs) == 0 || s.attr.userRegs>>number&1 == 0 {
		return 0, false
	}
	return s.regs.at(bits.OnesCount64(s.attr.userRegs & (1<<number - 1))), true
}
