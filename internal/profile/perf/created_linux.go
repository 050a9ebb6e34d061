package perf

import (
	"time"

	"golang.org/x/sys/unix"
)

// creationTime returns when a file was made, if its file system says.
func creationTime(path string) (time.Time, bool) {
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_BTIME, &info)
	return time.Unix(info.Btime.Sec, int64(info.Btime.Nsec)), err == nil && info.Mask&unix.STATX_BTIME != 0
}
