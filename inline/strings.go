package inline

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
)

// A StringID stands for a string of one table. Zero is the empty string.
// Numbers depend on the order of interning: compare them, but never sort by them.
type StringID int32

const (
	shardBits = 6
	chunkBits = 7

	minSlots                   = 32
	minTextBlock, maxTextBlock = 512, 64 << 10
)

// Strings is a string table. The zero value is ready, and safe for concurrent use.
type Strings struct {
	shards [1 << shardBits]shard
}

// A shard keeps its records in chunks that never move, so Get takes no lock.
// It is no Go map, which would hash each long C++ name three times over.
type shard struct {
	mu     sync.Mutex
	slots  []slot // open-addressed
	count  int32
	text   strings.Builder // the block that is being filled
	chunks atomic.Pointer[[]*chunk]
	_      [48]byte // keeps neighbouring locks off one cache line
}

type slot struct {
	hash uint32
	id   StringID
}

type chunk [1 << chunkBits]record

type record struct {
	text     string
	readable atomic.Int32 // a StringID; 0 until it is asked for
}

var hashSeed = maphash.MakeSeed()

// Intern returns the ID of s. The table keeps a copy, never s itself.
func (t *Strings) Intern(s string) StringID {
	if s == "" {
		return 0
	}
	hash := maphash.String(hashSeed, s)
	number := int32(hash >> (64 - shardBits))
	sh := &t.shards[number]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if 2*int(sh.count) >= len(sh.slots) {
		sh.grow()
	}
	for i := uint32(hash); ; i++ {
		slot := &sh.slots[i&uint32(len(sh.slots)-1)]
		if slot.id == 0 {
			slot.hash, slot.id = uint32(hash), StringID(sh.add(s)<<shardBits|number)+1
			return slot.id
		}
		if slot.hash == uint32(hash) && t.Get(slot.id) == s {
			return slot.id
		}
	}
}

func (sh *shard) grow() {
	old := sh.slots
	sh.slots = make([]slot, max(minSlots, 2*len(old)))
	clear(sh.slots) // a fresh page that is read first takes a second fault when it is written
	mask := uint32(len(sh.slots) - 1)
	for _, used := range old {
		i := used.hash
		for used.id != 0 && sh.slots[i&mask].id != 0 {
			i++
		}
		if used.id != 0 {
			sh.slots[i&mask] = used
		}
	}
}

// add returns the index of a new record.
func (sh *shard) add(s string) int32 {
	if size := sh.text.Cap(); sh.text.Len()+len(s) > size {
		sh.text.Reset()
		sh.text.Grow(max(len(s), min(2*size, maxTextBlock), minTextBlock))
	}
	sh.text.WriteString(s)
	index := sh.count
	var chunks []*chunk
	if index > 0 {
		chunks = *sh.chunks.Load()
	}
	if int(index>>chunkBits) == len(chunks) {
		grown := append(chunks, new(chunk))
		sh.chunks.Store(&grown)
		chunks = grown
	}
	chunks[index>>chunkBits][index%(1<<chunkBits)].text = sh.text.String()[sh.text.Len()-len(s):]
	sh.count++
	return index
}

// Get returns the string for an ID that Intern gave.
func (t *Strings) Get(id StringID) string {
	if id == 0 {
		return ""
	}
	return t.record(id).text
}

func (t *Strings) record(id StringID) *record {
	index := (id - 1) >> shardBits
	chunks := *t.shards[(id-1)%(1<<shardBits)].chunks.Load()
	return &chunks[index>>chunkBits][index%(1<<chunkBits)]
}

// Readable returns the readable form of a link name. The table remembers it, so
// demangle, which must always give the same text, runs about once for each name.
func (t *Strings) Readable(link StringID, demangle func(string) string) StringID {
	if link == 0 {
		return 0
	}
	r := t.record(link)
	id := StringID(r.readable.Load())
	if id == 0 {
		id = t.Intern(demangle(r.text))
		r.readable.Store(int32(id))
	}
	return id
}
