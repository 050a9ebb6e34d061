package record

import (
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func TestUnixStreamsAreToldFromMessageSockets(t *testing.T) {
	for _, kind := range []int{unix.SOCK_STREAM, unix.SOCK_DGRAM, unix.SOCK_SEQPACKET} {
		ends, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		tid, fd, want := int32(os.Getpid()), uint64(ends[0]), kind == unix.SOCK_STREAM
		if named, listed := isStream(tid, fd), isListedAsStream(tid, fd); named != want || listed != want {
			t.Errorf("a socket of type %d is a stream: %v, and as an old kernel tells it: %v", kind, named, listed)
		}
		_, _ = unix.Close(ends[0]), unix.Close(ends[1])
	}
}
