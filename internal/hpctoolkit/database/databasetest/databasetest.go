// Package databasetest reads a database for tests, by the format's specification and with no code of its writer.
package databasetest

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// T is the part of a test that Read needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A Key names a value. Contexts with equal paths are summed.
type Key struct {
	Thread string // such as "RANK 0 THREAD 1"; for a summary, its combination and formula, such as "sum $$"
	Metric string
	Scope  string
	Path   string // such as "main thread;call main;loop heat.c:34"
}

// A Point is one record of a trace.
type Point struct {
	Time int64
	Path string
}

// A Database is all that one holds.
type Database struct {
	Title    string
	Contexts int
	Metrics  []string
	Threads  []string
	Files    map[string]bool // whether each was copied
	Values   map[Key]float64
	Traces   map[string][]Point // by thread; nil without trace.db
}

type file []byte

func (f file) u8(at uint64) uint64  { return uint64(f[at]) }
func (f file) u16(at uint64) uint64 { return uint64(binary.LittleEndian.Uint16(f[at:])) }
func (f file) u32(at uint64) uint64 { return uint64(binary.LittleEndian.Uint32(f[at:])) }
func (f file) u64(at uint64) uint64 { return binary.LittleEndian.Uint64(f[at:]) }

func (f file) text(pointer uint64) string {
	text, _, _ := bytes.Cut(f[f.u64(pointer):], []byte{0})
	return string(text)
}

func (f file) section(n uint64) uint64 { return f.u64(0x18 + 16*n) }

func places(first, count, size uint64) (list []uint64) {
	for i := range count {
		list = append(list, first+i*size)
	}
	return list
}

// table returns the records of a section that starts with their place, count and size.
func (f file) table(section uint64) []uint64 {
	at := f.section(section)
	return places(f.u64(at), f.u32(at+8), f.u8(at+12))
}

type reader struct {
	Database
	t                 T
	dir               string
	meta              file
	paths             map[uint64]string
	propagated, stats map[uint64]Key
}

type cell struct{ profile, context, metric uint64 }

// Read fails the test if the files are malformed, or disagree.
func Read(t T, dir string) *Database {
	t.Helper()
	r := &reader{t: t, dir: dir, paths: map[uint64]string{0: ""}, propagated: map[uint64]Key{}, stats: map[uint64]Key{}}
	r.meta = r.open("meta.db", "meta", "_meta.db")
	r.Title, r.Values, r.Files = r.meta.text(r.meta.section(0)), map[Key]float64{}, map[string]bool{}
	for _, at := range r.meta.table(6) {
		r.Files[r.meta.text(at+8)] = r.meta.u32(at)&1 != 0
	}
	r.readMetrics()
	tree := r.meta.section(3)
	for _, entry := range places(r.meta.u64(tree), r.meta.u16(tree+8), r.meta.u8(tree+10)) {
		r.readContext(entry, r.meta.text(entry+24))
	}
	r.Contexts = len(r.paths)
	if !maps.Equal(r.readProfiles(), r.readByContext()) {
		t.Fatalf("%s: cct.db and profile.db differ", dir)
	}
	if _, err := os.Stat(filepath.Join(dir, "trace.db")); err == nil {
		r.readTraces()
	}
	return &r.Database
}

func (r *reader) open(name, format, footer string) file {
	data, err := os.ReadFile(filepath.Join(r.dir, name))
	if err != nil || !bytes.HasPrefix(data, []byte("HPCTOOLKIT"+format+"\x04\x00")) || !bytes.HasSuffix(data, []byte(footer)) {
		r.t.Fatalf("%s lacks its header or footer: %v", name, err)
	}
	return data
}

func (r *reader) readMetrics() {
	m := r.meta
	for _, at := range m.table(2) {
		name := m.text(at)
		r.Metrics = append(r.Metrics, name)
		for _, p := range places(m.u64(at+8), m.u16(at+24), m.u8(m.section(2)+13)) {
			r.propagated[m.u16(p+8)] = Key{Metric: name, Scope: m.text(m.u64(p))}
		}
		for _, p := range places(m.u64(at+16), m.u16(at+26), m.u8(m.section(2)+14)) {
			r.stats[m.u16(p+18)] = Key{Thread: []string{"sum ", "min ", "max "}[m.u8(p+16)] + m.text(p+8), Metric: name, Scope: m.text(m.u64(p))}
		}
	}
}

func (r *reader) readContext(at uint64, name string) {
	m := r.meta
	if _, taken := r.paths[m.u32(at+16)]; taken || at%8 != 0 {
		r.t.Fatalf("the context %s is misplaced, or has another's number", name)
	}
	r.paths[m.u32(at+16)] = name
	for child, end := m.u64(at+8), m.u64(at+8)+m.u64(at); child < end; child += 32 + 8*m.u8(child+23) {
		r.readContext(child, name+";"+r.describe(child))
	}
}

func (r *reader) describe(at uint64) string {
	m := r.meta
	if within := m.u8(at+21) == 0; within != (m.u16(at+24) == 1) {
		r.t.Fatalf("a context's propagation bits contradict its relation")
	}
	switch kind := m.u8(at + 22); {
	case kind == 0 && m.u8(at+20) == 0:
		return "call ?"
	case kind == 0:
		return []string{"", "call ", "inline "}[m.u8(at+21)] + m.text(m.u64(at+32))
	case kind == 3:
		return fmt.Sprintf("%s+%#x", path.Base(m.text(m.u64(at+32)+8)), m.u64(at+40))
	default:
		return fmt.Sprintf("%s %s:%d", []string{1: "loop", 2: "line"}[kind], path.Base(m.text(m.u64(at+32)+8)), m.u32(at+40))
	}
}

// sparse visits a block whose values are grouped by a key of some bytes, and carry one of the other size.
func (r *reader) sparse(f file, block, groupSize, memberSize uint64, visit func(group, member uint64, value float64)) {
	key := map[uint64]func(uint64) uint64{2: f.u16, 4: f.u32}
	values, index := f.u64(block+8), places(f.u64(block+24), key[groupSize](block+16), groupSize+8)
	if values%memberSize != 0 || f.u64(block+24)%groupSize != 0 {
		r.t.Fatalf("a block is misaligned")
	}
	last := int64(-1)
	for i, at := range index {
		end := f.u64(block)
		if i+1 < len(index) {
			end = f.u64(index[i+1] + groupSize)
		}
		for n := f.u64(at + groupSize); n < end; n++ {
			p := values + n*(memberSize+8)
			group, member := key[groupSize](at), key[memberSize](p)
			if order := int64(group<<(8*memberSize) | member); order > last {
				last = order
			} else {
				r.t.Fatalf("a block is not sorted")
			}
			visit(group, member, math.Float64frombits(f.u64(p+memberSize)))
		}
	}
}

func (r *reader) readProfiles() map[cell]float64 {
	f, cells := r.open("profile.db", "prof", "_prof.db"), map[cell]float64{}
	for i, at := range f.table(0) {
		if i > 0 {
			r.Threads = append(r.Threads, r.identity(f, f.u64(at+32)))
		}
		r.sparse(f, at, 4, 2, func(context, metric uint64, value float64) {
			key, listed := r.stats[metric], false
			if i > 0 {
				key, cells[cell{uint64(i), context, metric}] = r.propagated[metric], value
				key.Thread = r.Threads[i-1]
			}
			if key.Path, listed = r.paths[context]; listed { // hpcprof has values for others too
				r.Values[key] += value
			}
		})
	}
	return cells
}

func (r *reader) identity(f file, at uint64) string {
	var words []string
	for _, id := range places(at+8, f.u16(at), 16) {
		words = append(words, r.meta.text(r.meta.u64(r.meta.section(1))+8*f.u8(id)), fmt.Sprint(f.u32(id+4)))
	}
	return strings.Join(words, " ")
}

func (r *reader) readByContext() map[cell]float64 {
	f, cells := r.open("cct.db", "ctxt", "__ctx.db"), map[cell]float64{}
	for context, at := range f.table(0) {
		r.sparse(f, at, 2, 4, func(metric, profile uint64, value float64) { cells[cell{profile, uint64(context), metric}] = value })
	}
	return cells
}

func (r *reader) readTraces() {
	f := r.open("trace.db", "trce", "trace.db")
	r.Traces = map[string][]Point{}
	for _, at := range f.table(0) {
		thread := r.Threads[f.u32(at)-1]
		for p := f.u64(at + 8); p < f.u64(at+16); p += 12 {
			name, listed := r.paths[f.u32(p+8)]
			if time := f.u64(p); !listed || time < f.u64(f.section(0)+16) || time > f.u64(f.section(0)+24) {
				r.t.Fatalf("a trace record of %s has no context, or lies outside the run", thread)
			}
			r.Traces[thread] = append(r.Traces[thread], Point{int64(f.u64(p)), name})
		}
	}
}

// String lists the values in a fixed order, to nine digits.
func (db *Database) String() string {
	var lines []string
	for key, value := range db.Values {
		lines = append(lines, fmt.Sprintf("%s | %s | %s | %s | %.9g\n", key.Metric, key.Thread, key.Scope, key.Path, value))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}
