package perf

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile"
)

// evidence returns what the recording tells of the file of a mapping.
func (s *session) evidence(c *replayed) profile.Evidence {
	var ran, sinceMapped time.Duration
	last := s.tally.during.Until
	if s.timed && last != 0 {
		ran = time.Duration(last - s.tally.during.From)
		if sinceMapped = ran; c.Time != 0 { // perf gives time 0 to what was mapped before it began
			sinceMapped = time.Duration(last - min(c.Time, last))
		}
	}
	e := profile.EvidenceOf(s.written, ran)
	if date, known := s.dateOf(last); known && !e.Dated && (e.Mapped == 0 || date < e.Mapped) {
		e.Mapped = date
	}
	if e.Mapped != 0 {
		e.Mapped -= int64(sinceMapped) * 99 / 100 // the two clocks do not run at quite one rate
	}
	e.Device = unix.Mkdev(uint32(c.Device), uint32(c.Device>>32))
	e.Host, e.Inode, e.Generation = s.Hostname, c.Inode, c.Generation
	return e
}

// dateOf returns a date that is no earlier than a time of the recording, if that
// was made on this machine. Times count from the boot, and a later boot only makes the date later.
func (s *session) dateOf(at uint64) (date int64, known bool) {
	var uptime unix.Timespec
	if h := s.host(); !s.timed || s.Hostname != h.name || s.OSRelease != h.release || unix.ClockGettime(unix.CLOCK_MONOTONIC, &uptime) != nil {
		return 0, false
	}
	// NTP adjusts the monotonic clock by up to one part in 2,000, and not perf's.
	drift := int64(100*time.Millisecond) + uptime.Nano()/2000
	return time.Now().UnixNano() - uptime.Nano() + int64(at) + drift, at != 0 && at < uint64(uptime.Nano()+drift)
}
