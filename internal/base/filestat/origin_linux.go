package filestat

import (
	"time"

	"golang.org/x/sys/unix"
)

// getGeneration is FS_IOC_GETVERSION, which x/sys lacks. Its direction and size,
// whose bits vary by processor, are those of FS_IOC_GETFLAGS.
const getGeneration = unix.FS_IOC_GETFLAGS&^0xff00 | 'v'<<8

func origin(fd int) (born time.Time, generation uint64) {
	var s unix.Statx_t
	if unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &s) == nil && s.Mask&unix.STATX_BTIME != 0 && s.Btime.Sec != 0 {
		born = time.Unix(s.Btime.Sec, int64(s.Btime.Nsec))
	}
	number, _ := unix.IoctlGetInt(fd, getGeneration) // 0 where there is none
	return born, uint64(uint32(number))
}
