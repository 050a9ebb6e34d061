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
	chunkBits = 8
)

// Strings is a string table. The zero value is ready, and safe for concurrent use.
type Strings struct {
	shards [1 << shardBits]shard
}

// A shard keeps its strings in chunks that never move, so Get takes no lock.
type shard struct {
	mu     sync.Mutex
	ids    map[string]StringID
	chunks atomic.Pointer[[]*chunk]
	_      [40]byte // keeps neighbouring locks off one cache line
}

type chunk [1 << chunkBits]record

type record struct {
	text     string
	readable atomic.Int32 // a StringID; 0 until it is asked for
}

var shardSeed = maphash.MakeSeed()

// Intern returns the ID of s. The table keeps a copy, never s itself.
func (t *Strings) Intern(s string) StringID {
	if s == "" {
		return 0
	}
	number := maphash.String(shardSeed, s) % (1 << shardBits)
	sh := &t.shards[number]
	sh.mu.Lock()
	defer sh.mu.Unlock()
	if id, ok := sh.ids[s]; ok {
		return id
	}
	s = strings.Clone(s)
	id := StringID(sh.add(s)<<shardBits|int(number)) + 1
	sh.ids[s] = id
	return id
}

func (sh *shard) add(s string) int {
	if sh.ids == nil {
		sh.ids = map[string]StringID{}
		sh.chunks.Store(new([]*chunk))
	}
	index, chunks := len(sh.ids), *sh.chunks.Load()
	if index>>chunkBits == len(chunks) {
		grown := append(chunks, new(chunk))
		sh.chunks.Store(&grown)
		chunks = grown
	}
	chunks[index>>chunkBits][index%(1<<chunkBits)].text = s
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
