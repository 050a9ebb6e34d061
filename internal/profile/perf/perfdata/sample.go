package perfdata

import (
	"encoding/binary"
	"math/bits"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/profile"
)

// Words is an array of 64-bit numbers, still in the file's bytes.
type Words []byte

// Len counts the numbers.
func (w Words) Len() int { return len(w) / 8 }

// At returns one number.
func (w Words) At(i int) uint64 { return binary.LittleEndian.Uint64(w[8*i:]) }

// From returns the numbers from an index on.
func (w Words) From(i int) Words { return w[8*i:] }

// Before returns the numbers before an index.
func (w Words) Before(i int) Words { return w[:8*i] }

// ReadWords reads count entries of width words each.
func ReadWords(c *cursor.Cursor, count uint64, width int) Words {
	return c.Bytes(min(count, 1<<32) * 8 * uint64(width))
}

// What the fields of a sample hold.
const (
	BranchWidth = 3 // from, to, flags
	ABI64       = 2 // the registers are those of a 64-bit process
)

// A Sample points into its record.
type Sample struct {
	Attr     *Attr
	Mode     Mode
	IP       uint64
	PID, TID int32
	Time     uint64
	CPU      int32
	Period   uint64
	Counters []Counter // the events that were read with it
	Chain    Words
	Raw      []byte
	Branches Words
	ABI      uint64
	Regs     Words
	Stack    []byte // from the stack pointer up
}

// A Counter is the running count of an event on one processor or thread.
type Counter struct{ ID, Value uint64 }

// Parse reads the fields up to the stack dump, and reports whether they were all there.
func (s *Sample) Parse(r Record, a *Attr) bool {
	*s = Sample{Attr: a, Mode: r.Mode(), PID: profile.Unknown, TID: profile.Unknown, CPU: profile.Unknown, Period: max(a.Period, 1), Counters: s.Counters[:0]}
	c := r.Fields()
	c.Skip(8 * uint64(a.count(HasIdentifier)))
	if a.Has(HasIP) {
		s.IP = c.U64()
	}
	if a.Has(HasTID) {
		s.PID, s.TID = int32(c.U32()), int32(c.U32())
	}
	if a.Has(HasTime) {
		s.Time = c.U64()
	}
	c.Skip(8 * uint64(a.count(HasAddr|HasID|HasStreamID)))
	if a.Has(HasCPU) {
		s.CPU = int32(c.U64())
	}
	if a.Has(HasPeriod) {
		s.Period = c.U64()
	}
	if a.Has(HasRead) {
		s.parseCounters(&c)
	}
	if a.Has(HasCallchain) {
		s.Chain = ReadWords(&c, c.U64(), 1)
	}
	if a.Has(HasRaw) {
		s.Raw = c.Bytes(uint64(c.U32()))
	}
	if a.Has(HasBranches) {
		s.parseBranches(&c)
	}
	s.parseUserState(&c)
	return c.Err() == nil && (!a.IsOffCPU() || !a.Has(HasRaw) || s.parseOffCPU())
}

// parseOffCPU reads the raw data in which, since perf 6.16, the thread that waited is described.
func (s *Sample) parseOffCPU() bool {
	c := Fields(s.Raw)
	s.PID, s.TID, s.Period, s.Mode = int32(c.U32()), int32(c.U32()), c.U64(), ModeUser
	if s.Chain = ReadWords(&c, c.U64(), 1); s.Chain.Len() > 1 {
		s.IP = s.Chain.At(1)
	}
	return c.Err() == nil
}

func (s *Sample) parseCounters(c *cursor.Cursor) {
	format := s.Attr.ReadFormat
	times := 8 * uint64(bits.OnesCount64(format&(ReadTimeEnabled|ReadTimeRunning)))
	count := uint64(1)
	if format&ReadGroup != 0 {
		count = c.U64()
		c.Skip(times)
		times = 0
	}
	for ; count > 0 && c.Err() == nil; count-- {
		value := c.U64()
		c.Skip(times)
		if format&ReadID != 0 {
			s.Counters = append(s.Counters, Counter{c.U64(), value})
		}
		if format&ReadLost != 0 {
			c.Skip(8)
		}
	}
}

func (s *Sample) parseBranches(c *cursor.Cursor) {
	count := c.U64()
	if s.Attr.BranchType&BranchHWIndex != 0 {
		c.Skip(8)
	}
	s.Branches = ReadWords(c, count, BranchWidth)
	if s.Attr.BranchType&BranchCounters != 0 {
		ReadWords(c, count, 1)
	}
}

func (s *Sample) parseUserState(c *cursor.Cursor) {
	if s.Attr.Has(HasUserRegs) {
		if s.ABI = c.U64(); s.ABI != 0 {
			s.Regs = ReadWords(c, uint64(bits.OnesCount64(s.Attr.UserRegs)), 1)
		}
	}
	if s.Attr.Has(HasUserStack) {
		if s.Stack = c.Bytes(c.U64()); len(s.Stack) > 0 {
			s.Stack = s.Stack[:min(c.U64(), uint64(len(s.Stack)))]
		}
	}
}

// Register returns a user register by perf's number.
func (s *Sample) Register(number int) (uint64, bool) {
	if len(s.Regs) == 0 || s.Attr.UserRegs>>number&1 == 0 {
		return 0, false
	}
	return s.Regs.At(bits.OnesCount64(s.Attr.UserRegs & (1<<number - 1))), true
}
