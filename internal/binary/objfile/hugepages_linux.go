package objfile

import "golang.org/x/sys/unix"

// preferHugePages saves a fault for every 4 KiB that is filled.
func preferHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // only advice
}
