package hpcrun

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/base/fileerr"
)

// The least that a record takes, by which a count is checked before anything is allocated.
const (
	pairSize       = 8
	moduleSize     = 14
	nodeSize       = 19
	metricSize     = 60
	kindSize       = 6
	identifierSize = 18
	valueSize      = 10
)

const (
	unwoundFlag    = 1
	numberingShift = 14
	sentinelNode   = 0x656e6421
)

// A Reader reads one file after another, and reuses its scratch space. The
// zero value is ready. It is not safe for concurrent use.
type Reader struct {
	buffer []byte
	nodeAt map[uint32]int32 // index into Profile.Nodes, by node ID
}

// Read reads a whole profile. Errors name the file.
func (r *Reader) Read(path string) (*Profile, error) {
	return readFile(path, func(file *os.File, size uint64) (*Profile, error) {
		// A large file of another kind is refused before it is read.
		if _, err := readFooter(file, size); err != nil {
			return nil, err
		}
		data, err := r.readSpan(file, span{0, size})
		if err != nil {
			return nil, err
		}
		return r.Parse(data)
	})
}

// ReadLoadMap reads nothing of a profile but its footer and load map.
func (r *Reader) ReadLoadMap(path string) ([]Module, error) {
	return readFile(path, func(file *os.File, size uint64) ([]Module, error) {
		f, err := readFooter(file, size)
		if err != nil {
			return nil, err
		}
		data, err := r.readSpan(file, f[loadMapSection])
		if err != nil {
			return nil, err
		}
		c := cursor.New(loadMapSection.String(), data, binary.BigEndian)
		modules := readModules(&c)
		return modules, damaged(c.Err())
	})
}

// readFile gives read an open regular file, and puts the path before any error.
func readFile[T any](path string, read func(file *os.File, size uint64) (T, error)) (result T, err error) {
	defer func() { err = fileerr.Named(path, err) }()
	info, err := os.Stat(path)
	if err != nil {
		return result, err
	}
	if !info.Mode().IsRegular() {
		return result, errors.New("not a regular file")
	}
	file, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return read(file, uint64(info.Size()))
}

func readFooter(file *os.File, size uint64) (footer, error) {
	head := make([]byte, min(size, uint64(len(prefix))))
	tail := make([]byte, min(size, footerSize))
	if _, err := file.ReadAt(head, 0); err != nil {
		return footer{}, err
	}
	if _, err := file.ReadAt(tail, int64(size)-int64(len(tail))); err != nil {
		return footer{}, err
	}
	return parseFooter(head, tail, size)
}

func (r *Reader) readSpan(file *os.File, s span) ([]byte, error) {
	size := int(s.end - s.start)
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	_, err := file.ReadAt(r.buffer, int64(s.start))
	return r.buffer, err
}

// Parse reads a profile from memory.
func (r *Reader) Parse(data []byte) (*Profile, error) {
	f, err := parseFooter(data, data, uint64(len(data)))
	if err != nil {
		return nil, err
	}
	p := new(Profile)
	for s := range sectionCount {
		c := cursor.New(s.String(), data[f[s].start:f[s].end], binary.BigEndian)
		r.readSection(p, s, &c)
		if c.Err() != nil {
			return nil, damaged(c.Err())
		}
	}
	return p, nil
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("damaged profile: %w", err)
}

func (r *Reader) readSection(p *Profile, s section, c *cursor.Cursor) {
	switch s {
	case headerSection:
		c.Skip(uint64(len(prefix)))
		p.Header = readList(c, uint64(c.U32()), pairSize, func() Pair { return Pair{readString(c), readString(c)} })
	case loadMapSection:
		p.Modules = readModules(c)
	case treeSection:
		p.Nodes = r.readTree(c)
	case metricSection:
		p.Metrics = readList(c, uint64(c.U32()), metricSize, func() Metric { return readMetric(c) })
	case dictionarySection:
		p.Kinds = readList(c, uint64(c.U16()), kindSize, func() KindName { return KindName{Kind(c.U16()), readString(c)} })
	case valueSection:
		p.Identifiers = readList(c, uint64(c.U16()), identifierSize, func() Identifier { return readIdentifier(c) })
		p.Values = r.readValues(c, len(p.Metrics))
	}
}

func readList[T any](c *cursor.Cursor, count uint64, leastSize int, read func() T) []T {
	if count > min(uint64(c.Len()/leastSize), math.MaxInt32) {
		c.Fail(fmt.Sprintf("%d records do not fit", count))
	}
	if c.Err() != nil || count == 0 {
		return nil
	}
	list := make([]T, count)
	for i := 0; i < len(list) && c.Err() == nil; i++ {
		list[i] = read()
	}
	return list
}

func readString(c *cursor.Cursor) string { return string(c.Bytes(uint64(c.U32()))) }

func readModules(c *cursor.Cursor) []Module {
	return readList(c, uint64(c.U32()), moduleSize, func() Module {
		return Module{ID: ModuleID(c.U16()), Name: readString(c), Flags: c.U64()}
	})
}

func (r *Reader) readTree(c *cursor.Cursor) []Node {
	count := c.U64()
	// Clearing a map costs as much as the largest tree that it ever held.
	if r.nodeAt == nil || uint64(len(r.nodeAt)) > 4*count+64 {
		r.nodeAt = map[uint32]int32{}
	}
	clear(r.nodeAt)
	return readList(c, count, nodeSize, func() Node {
		n := Node{ID: c.U32(), Parent: NoParent}
		if parentID := c.U32(); parentID != 0 {
			parent, ok := r.nodeAt[parentID]
			if !ok {
				c.Fail(fmt.Sprintf("node %d comes before its parent %d", n.ID, parentID))
			}
			n.Parent = parent
		}
		n.Module, n.Addr, n.Unwound = ModuleID(c.U16()), c.U64(), c.U8()&unwoundFlag != 0
		index := len(r.nodeAt)
		if r.nodeAt[n.ID] = int32(index); len(r.nodeAt) == index {
			c.Fail(fmt.Sprintf("two nodes have the ID %d", n.ID))
		}
		return n
	})
}

func readMetric(c *cursor.Cursor) Metric {
	m := Metric{Name: readString(c), Description: readString(c)}
	copy(m.Flags[:], c.Bytes(uint64(len(m.Flags))))
	m.Period, m.Formula, m.Format = c.U64(), readString(c), readString(c)
	m.ByFrequency, m.Multiplexed = c.U16() != 0, c.U16() != 0
	m.MeanThreshold, m.Samples = math.Float64frombits(c.U64()), c.U64()
	return m
}

func readIdentifier(c *cursor.Cursor) Identifier {
	word := c.U16()
	return Identifier{
		Kind: Kind(word & (1<<numberingShift - 1)), Numbering: uint8(word >> numberingShift),
		Physical: c.U64(), Logical: c.U64(),
	}
}

func (r *Reader) readValues(c *cursor.Cursor, metrics int) []Value {
	count, nodes := c.U64(), c.U32()
	values := readList(c, count, valueSize, func() Value {
		v := Value{Bits: c.U64(), Metric: c.U16()}
		if int(v.Metric) >= metrics {
			c.Fail(fmt.Sprintf("metric %d is not in the table", v.Metric))
		}
		return v
	})
	if count == 0 {
		return nil
	}
	id, first := c.U32(), c.U64()
	if first != 0 {
		c.Fail("the first values belong to no node")
	}
	for ; nodes > 0 && c.Err() == nil; nodes-- {
		nextID, next := c.U32(), c.U64()
		node, known := r.nodeAt[id]
		if !known || next < first || next > count {
			c.Fail(fmt.Sprintf("the values of node %d cannot be placed", id))
			break
		}
		for i := first; i < next; i++ {
			values[i].Node = node
		}
		id, first = nextID, next
	}
	if first != count {
		c.Fail("the last values belong to no node")
	}
	return values
}
