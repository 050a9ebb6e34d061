package inflate

import "encoding/binary"

// adler is the Adler-32 checksum. It sums eight bytes at a time, in 16-bit
// lanes, where hash/adler32 takes them one by one.
type adler struct{ low, high uint64 }

const (
	adlerModulus = 65521
	adlerStride  = 128 // as many bytes as the lanes can sum twice over
)

func (a *adler) add(data []byte) {
	const lanes, lowLanes = 0x00ff00ff00ff00ff, 0x0000ffff0000ffff
	across := func(x uint64) uint64 { return (x&lowLanes + x>>16&lowLanes) * (1<<32 + 1) >> 32 }
	for ; len(data) >= adlerStride; data = data[adlerStride:] {
		var even, odd, evenBefore, oddBefore uint64
		for stride, i := (*[adlerStride]byte)(data), 0; i <= adlerStride-8; i += 8 {
			w := binary.LittleEndian.Uint64(stride[i : i+8])
			evenBefore, oddBefore = evenBefore+even, oddBefore+odd
			even, odd = even+w&lanes, odd+w>>8&lanes
		}
		// A byte counts once for itself and for each byte after it: 8 for each later word, and 8 to 1 within its own.
		both := even + odd
		within := 7*(both&0xffff) + 5*(both>>16&0xffff) + 3*(both>>32&0xffff) + both>>48 + across(even)
		a.high = (a.high + adlerStride*a.low + 8*across(evenBefore+oddBefore) + within) % adlerModulus
		a.low = (a.low + across(both)) % adlerModulus
	}
	for _, b := range data {
		a.low += uint64(b)
		a.high += a.low
	}
	a.low, a.high = a.low%adlerModulus, a.high%adlerModulus
}

func (a *adler) value() uint32 { return uint32(a.high<<16 | a.low) }
