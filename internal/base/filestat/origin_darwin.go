package filestat

import (
	"time"

	"golang.org/x/sys/unix"
)

func origin(fd int) (born time.Time, generation uint64) {
	var s unix.Stat_t
	if unix.Fstat(fd, &s) != nil {
		return time.Time{}, 0
	}
	return time.Unix(s.Btim.Unix()), 0
}
