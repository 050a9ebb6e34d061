//go:build linux && (amd64 || arm64)

package record

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile"
)

// measureBandwidths times copies of several sizes. It maps its own memory, so that all of it is given back at once.
func measureBandwidths() (rates profile.Bandwidths, err error) {
	const each = 100 * time.Millisecond
	largest := profile.BandwidthLevels[len(rates)-1].Bytes
	memory, err := unix.Mmap(-1, 0, largest, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_POPULATE)
	if err != nil {
		return rates, err
	}
	for i, level := range profile.BandwidthLevels {
		for start := time.Now(); time.Since(start) < each; {
			rates[i] = max(rates[i], timeCopy(memory[:level.Bytes]))
		}
	}
	return rates, unix.Munmap(memory)
}

// timeCopy copies one half to the other, in pieces too small for the stores that bypass the caches.
func timeCopy(memory []byte) (bytesPerSecond float64) {
	const piece, least = 64 << 10, 8 << 20
	from, to, moved := memory[:len(memory)/2], memory[len(memory)/2:], 0
	start := time.Now()
	for ; moved < least; moved += len(memory) {
		for at := 0; at < len(from); at += piece {
			copy(to[at:at+piece], from[at:])
		}
	}
	return float64(moved) / time.Since(start).Seconds()
}
