// Package inflate expands a zlib stream (RFC 1950 and 1951) whose size is known, on several threads.
//
// Nothing else can start until .debug_info is whole, and libraries give a stream one thread. Here
// the input is cut into parts. A worker guesses where the first block of its part starts, and
// decodes from there into codes, some of which stand for the output before it. When the part
// before is done, it knows whether the guess was right, and what bytes those codes are. The idea
// is that of pugz and rapidgzip.
package inflate

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"

	"github.com/loopscope/loopscope/internal/base/parallel"
)

// The causes of failure.
var (
	ErrDamaged = errors.New("damaged zlib data")
	ErrSize    = errors.New("inflates to another size than it claims")
)

const (
	partSize   = 3 << 20      // of output, on average
	leastShare = 4 * partSize // of a worker, whose codes take as much memory as three parts
	maxWorkers = 8
	maxSearch  = 8 * (128 << 10) // bits; zlib's blocks are a third as long at most
)

// A stream is one call's work.
type stream struct {
	dst, src []byte
	parts    []part
}

// A part has the blocks from where the part before it ended to the first dynamic one at or past its limit.
type part struct {
	limit int           // in bits
	ended chan struct{} // closed when end is set, and the window before it is in dst
	end   boundary
	sum   adler
}

// A boundary lies between two blocks.
type boundary struct {
	position, written int
	isLast            bool // no block follows, or a part has failed
}

// A Memory is where a stream lies, which may be a mapped file.
type Memory interface {
	// Guard runs work that reads the stream, and turns a fault into an error.
	Guard(work func() error) error
	// Release hears of bytes that are unlikely to be read again.
	Release(data []byte)
}

// Zlib fills dst, exactly, from the stream in src, and verifies its checksum.
func Zlib(dst, src []byte, jobs int, memory Memory) error {
	return inflate(dst, src, parallel.Workers(jobs, min(len(dst)/leastShare, maxWorkers)), partSize, memory)
}

func inflate(dst, src []byte, workers, partSize int, memory Memory) error {
	const deflate, needsDictionary = 8, 0x20
	if len(src) < 2 || src[0]&0xf != deflate || src[1]&needsDictionary != 0 || binary.BigEndian.Uint16(src)%31 != 0 {
		return ErrDamaged
	}
	count, room := 1, min(len(dst)+1, partSize/16+1) // alone, a worker's codes can stay in the cache
	if workers > 1 {
		count, room = len(dst)/partSize+1, partSize+partSize/2
	}
	s, share := stream{dst, src, make([]part, count)}, len(src)/count+1
	for i := range s.parts {
		s.parts[i] = part{limit: 8 * share * (i + 1), ended: make(chan struct{}), end: boundary{isLast: true}}
	}
	team := make([]*worker, workers)
	err := parallel.ForWorker(context.Background(), workers, count, func(w, i int) error {
		if team[w] == nil {
			team[w] = newWorker(&s, room)
		}
		defer memory.Release(src[min(i*share, len(src)):min((i+1)*share, len(src))])
		return memory.Guard(func() error { return team[w].do(i) })
	})
	if err != nil {
		return err
	}
	return s.check()
}

func (s *stream) check() error {
	sum := adler{low: 1}
	for i := range s.parts {
		sum = sum.then(s.parts[i].sum)
	}
	end := s.parts[len(s.parts)-1].end
	trailer := s.src[min((end.position+7)/8, len(s.src)):]
	switch {
	case end.written != len(s.dst):
		return ErrSize
	case len(trailer) < 4 || binary.BigEndian.Uint32(trailer) != sum.value():
		return ErrDamaged
	}
	return nil
}

// A worker does one part after another.
type worker struct {
	*stream
	decoder decoder
	bytes   [1 << 16]byte // by code
}

func newWorker(s *stream, room int) *worker {
	w := &worker{stream: s, decoder: decoder{src: s.src}}
	w.decoder.allocate(min(maxWindow, len(s.dst)), room)
	for i := range literals {
		w.bytes[i] = byte(i)
	}
	return w
}

// startOf waits for the part before.
func (s *stream) startOf(i int) boundary {
	if i == 0 {
		return boundary{position: 16}
	}
	<-s.parts[i-1].ended
	return s.parts[i-1].end
}

var errWrongGuess = errors.New("no block starts there")

func (w *worker) do(i int) error {
	p := &w.parts[i]
	release := sync.OnceFunc(func() { close(p.ended) })
	defer release()
	if i > 0 {
		from := w.parts[i-1].limit
		if guess := w.decoder.findBlock(from, min(from+maxSearch, p.limit)); guess >= 0 {
			if err := w.decode(i, guess, release); w.startOf(i).isAt(guess) {
				return err
			}
		}
	}
	start := w.startOf(i)
	if start.isLast {
		p.end = start
		return nil
	}
	return w.decode(i, start.position, release)
}

func (b boundary) isAt(position int) bool { return b.position == position && !b.isLast }

// decode does part i from a position. It writes nothing if the part before does not end there.
func (w *worker) decode(i, position int, release func()) error {
	p, d := &w.parts[i], &w.decoder
	written := 0
	// drain writes the last of the codes first, since the next part waits for those alone.
	drain := func(tailWritten func(end int)) error {
		start := w.startOf(i)
		if !start.isAt(position) {
			return errWrongGuess
		}
		codes, at := d.codes[first:d.out], start.written+written
		if at+len(codes) > len(w.dst) {
			return ErrSize
		}
		w.setWindow(at)
		tail := max(0, len(codes)-maxWindow)
		tailSum := w.write(at+tail, codes[tail:])
		tailWritten(at + len(codes))
		p.sum = p.sum.then(w.write(at, codes[:tail])).then(tailSum)
		written, d.out = written+len(codes), first
		return nil
	}
	d.seek(position)
	d.out = first
	last := false
	for !last && (d.position() < p.limit || !isDynamic(d.wordAt(d.position()))) {
		var err error
		if last, err = d.block(func() error { return drain(func(int) {}) }); err != nil {
			return err
		}
	}
	return drain(func(end int) {
		p.end = boundary{d.position(), end, last}
		release()
	})
}

// setWindow gives their bytes to the codes of the window before an offset. Before the
// stream's start those are zeros, and the checksum finds a match that reaches there.
func (w *worker) setWindow(at int) {
	known := w.dst[max(0, at-maxWindow):at]
	clear(w.bytes[first-min(maxWindow, len(w.dst)) : first])
	copy(w.bytes[first-len(known):], known)
}

func (w *worker) write(at int, codes []code) adler {
	var low, high uint64 // 64 bits hold the sums of far more than a part
	dst, bytes := w.dst[at:][:len(codes)], &w.bytes
	for i, c := range codes {
		b := bytes[c]
		dst[i] = b
		low += uint64(b)
		high += low
	}
	return adler{low, high, uint64(len(codes))}
}

// adler is the Adler-32 sum of some bytes, in a form that joins. hash/adler32's does not.
type adler struct{ low, high, length uint64 }

func (a adler) then(b adler) adler {
	const modulus = 65521
	return adler{(a.low + b.low) % modulus, (a.high + b.high + a.low*b.length) % modulus, a.length + b.length}
}

func (a adler) value() uint32 { return uint32(a.high<<16 | a.low) }
