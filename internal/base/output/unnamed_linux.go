package output

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// openUnnamed returns nil if dir cannot hold a file without a name, as on NFS,
// or if there is no /proc through which to give it one.
func openUnnamed(dir string, mode os.FileMode) *os.File {
	file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, mode)
	if err != nil {
		return nil
	}
	if _, err := os.Stat(procPath(file)); err != nil {
		_ = file.Close() // nothing was written
		return nil
	}
	return file
}

func link(file *os.File, name string) error {
	return unix.Linkat(unix.AT_FDCWD, procPath(file), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW)
}

func procPath(file *os.File) string { return "/proc/self/fd/" + strconv.Itoa(int(file.Fd())) }
