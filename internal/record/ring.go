//go:build linux && (amd64 || arm64)

package record

import (
	"encoding/binary"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A ring is the buffer into which the kernel writes the records of one CPU.
type ring struct {
	fd, cpu int
	memory  []byte
	control *unix.PerfEventMmapPage
	data    []byte
	tail    uint64 // of what has been taken
	// fillsIn is the least time in which a busy CPU fills the ring, or 0 if the kernel must tell us.
	// To empty all such rings by the clock takes few wakeups, however many CPUs there are.
	fillsIn time.Duration
}

func mapRing(fd, size int) (*ring, error) {
	memory, err := unix.Mmap(fd, 0, os.Getpagesize()+size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	return &ring{fd: fd, memory: memory, control: (*unix.PerfEventMmapPage)(unsafe.Pointer(&memory[0])), data: memory[os.Getpagesize():]}, nil
}

func (r *ring) head() uint64 { return atomic.LoadUint64(&r.control.Data_head) }

// word reads the 8 bytes at a position. Records are aligned, so no word wraps around.
func (r *ring) word(at uint64) uint64 {
	return binary.LittleEndian.Uint64(r.data[at%uint64(len(r.data)):])
}

// peek returns the size and the time of the record at a position.
func (r *ring) peek(at uint64) (size, time uint64) {
	header := r.word(at)
	if size = header >> 48; uint32(header) == perfdata.RecordSample {
		return size, r.word(at + 4*8) // after the header, the identifier, the address and the thread
	}
	return size, r.word(at + size - 3*8) // before the CPU and the identifier
}

// take returns the oldest record, which is valid until release. One that wraps around is put together in spare.
func (r *ring) take(spare []byte) perfdata.Record {
	header := r.word(r.tail)
	size, start := header>>48, r.tail%uint64(len(r.data))
	r.tail += size
	whole := r.data[start:min(start+size, uint64(len(r.data)))]
	if rest := size - uint64(len(whole)); rest > 0 {
		whole = append(append(spare[:0], whole...), r.data[:rest]...)
	}
	return perfdata.Record{Kind: uint32(header), Misc: uint16(header >> 32), Body: whole[perfdata.RecordHeaderSize:]}
}

// release gives the kernel the room of the records that were taken.
func (r *ring) release() { atomic.StoreUint64(&r.control.Data_tail, r.tail) }
