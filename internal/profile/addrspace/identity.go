package addrspace

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Replaced reports whether the file now at the mapping's path is known to be
// another: the mapped one was deleted, or the same device has another inode there.
func (m Mapping) Replaced() bool {
	var now unix.Stat_t
	if m.Deleted || m.Inode == 0 || unix.Stat(m.Path, &now) != nil {
		return m.Deleted
	}
	var major, minor uint32
	_, err := fmt.Sscanf(m.Dev, "%x:%x", &major, &minor)
	return err == nil && unix.Mkdev(major, minor) == uint64(now.Dev) && now.Ino != m.Inode //nolint:unconvert // Dev's type varies by system
}
