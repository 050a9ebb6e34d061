// Package spool keeps data that is written once and read back later, in a
// temporary file once there is more than a little of it.
package spool

import (
	"fmt"
	"os"
	"slices"
	"sync"
)

// inMemory is how much a Spool holds before it starts its file.
const inMemory = 2 << 20

// A Spool is safe for concurrent use, and its zero value is ready. Its file has
// no name, so it goes with the last Piece, however the process ends.
type Spool struct {
	mu   sync.Mutex
	held int
	file *os.File
	size int64
}

// A Piece is what one call of Add stored.
type Piece struct {
	data   []byte // unless it is in the file
	file   *os.File
	offset int64
	size   int
}

// Add stores a copy of data. Where no file can be written, it stays in memory.
func (s *Spool) Add(data []byte) Piece {
	if len(data) == 0 {
		return Piece{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held+len(data) > inMemory && s.file == nil {
		if file, err := os.CreateTemp("", "loopscope-"); err == nil {
			s.file, _ = file, os.Remove(file.Name())
		}
	}
	if s.file != nil {
		if _, err := s.file.WriteAt(data, s.size); err == nil {
			s.size += int64(len(data))
			return Piece{file: s.file, offset: s.size - int64(len(data)), size: len(data)}
		}
	}
	s.held += len(data)
	return Piece{data: slices.Clone(data)}
}

// Len returns the size of the piece's data.
func (p Piece) Len() int { return p.size + len(p.data) }

// Read returns the piece's data, in buffer if that is large enough.
func (p Piece) Read(buffer []byte) ([]byte, error) {
	if p.file == nil {
		return append(buffer[:0], p.data...), nil
	}
	buffer = slices.Grow(buffer[:0], p.size)[:p.size]
	if _, err := p.file.ReadAt(buffer, p.offset); err != nil {
		return nil, fmt.Errorf("reading back a temporary file: %w", err)
	}
	return buffer, nil
}
