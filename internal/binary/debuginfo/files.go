package debuginfo

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/cursor"
)

// A fileTable turns a line table's file numbers into paths. Most of a table's
// files hold no code, so names are looked at only on first use.
type fileTable struct {
	info    *Info
	unit    *unit // whose bases the names need
	version uint16
	compDir string
	dirs    []fileEntry
	files   []fileEntry
	ids     []atomic.Int32 // by file number: its StringID, or 0 until first use
}

type fileEntry struct {
	name value
	dir  uint32
	md5  uint64 // offset in .debug_line; 0 if it has none
}

// noFile stands where DWARF 4 counts from 1.
var noFile = fileEntry{name: value{class: classOther}}

// read reads the header of the unit's line table, if it has one, and returns its program.
func (t *fileTable) read(d *Info, u *unit) (program, error) {
	*t = fileTable{info: d, unit: u, dirs: t.dirs[:0], files: t.files[:0], ids: t.ids[:0]}
	if !u.top.has(slotLines) {
		return program{}, nil
	}
	var err error
	if t.compDir, err = u.text(&u.top, slotCompDir); err != nil {
		return program{}, err
	}
	c := u.source.cursor(".debug_line", u.source.line, u.top.number(slotLines))
	p := program{start: c.Offset()}
	l := layout{offsetSize: readLength(&c), version: c.U16(), addrSize: u.addrSize}
	if t.version = l.version; l.version < 2 || l.version > 5 {
		c.Fail(fmt.Sprintf("line table version %d", l.version))
	}
	if l.version >= 5 {
		c.Skip(2) // the sizes of an address and a segment: each operand has its own
	}
	headerLength := c.Uint(int(l.offsetSize))
	p.code = c
	p.code.Skip(headerLength)
	c.Limit(headerLength)
	p.readParameters(&c, l.version)
	if l.version >= 5 {
		t.dirs = readEntries(&c, l, t.dirs)
		t.files = readEntries(&c, l, t.files)
	} else {
		t.readOldEntries(&c)
		p.files = t
	}
	if d.isCubin() && c.Len() == 4 {
		p.nameBase = uint64(c.U32())
	}
	if c.Err() != nil {
		t.files = t.files[:0]
		return program{}, c.Err()
	}
	t.ids = slices.Grow(t.ids, len(t.files))[:len(t.files)]
	clear(t.ids)
	return p, nil
}

func (t *fileTable) readOldEntries(c *cursor.Cursor) {
	t.dirs, t.files = append(t.dirs, noFile), append(t.files, noFile)
	for dir, more := readOldName(c); more; dir, more = readOldName(c) {
		t.dirs = append(t.dirs, dir)
	}
	for t.readOldFile(c) {
	}
}

func readOldName(c *cursor.Cursor) (fileEntry, bool) {
	start := uint64(c.Offset())
	return fileEntry{name: value{start, classString}}, c.CString() != ""
}

func (t *fileTable) readOldFile(c *cursor.Cursor) bool {
	file, found := readOldName(c)
	if found {
		file.dir = uint32(c.ULEB())
		c.ULEB() // time
		c.ULEB() // size
		t.files = append(t.files, file)
	}
	return found
}

// define adds a file that the line program names, as those of perf inject --jit do.
func (t *fileTable) define(c *cursor.Cursor) {
	if t.readOldFile(c) {
		t.ids = append(t.ids, atomic.Int32{})
	}
}

func readEntries(c *cursor.Cursor, l layout, entries []fileEntry) []fileEntry {
	const contentPath, contentDir, contentMD5 = 1, 2, 5
	type column struct {
		content uint64
		form    form
	}
	columns := make([]column, 0, 8)
	for range c.U8() {
		columns = append(columns, column{c.ULEB(), l.form(c.ULEB())})
	}
	count := c.ULEB()
	if count > uint64(c.Len()) {
		c.Fail("more files than bytes")
	}
	for ; count > 0 && c.Err() == nil; count-- {
		entry := noFile
		for _, column := range columns {
			switch v := l.read(c, column.form); {
			case column.content == contentPath:
				entry.name = v
			case column.content == contentDir:
				entry.dir = uint32(v.number)
			case column.content == contentMD5 && column.form.encoding == 16:
				entry.md5 = v.number
			}
		}
		entries = append(entries, entry)
	}
	return entries
}

// id returns the path of a file number, or 0 if it names none.
func (t *fileTable) id(number uint64) inline.StringID {
	if number >= uint64(len(t.ids)) {
		return 0
	}
	id := inline.StringID(t.ids[number].Load())
	if id == 0 {
		id = t.intern(t.files[number])
		t.ids[number].Store(int32(id))
	}
	return id
}

// A pathKey is the offsets in .debug_line_str of a file's name, its directory and the build directory.
type pathKey [3]uint64

// A pathCache knows the headers that unit after unit names again, without putting their paths together.
type pathCache struct {
	mu  sync.Mutex
	ids map[pathKey]inline.StringID
}

func (t *fileTable) intern(file fileEntry) inline.StringID {
	if t.version < 5 || int(file.dir) >= len(t.dirs) {
		return t.info.Strings.Intern(t.path(file))
	}
	var key pathKey
	for i, name := range [...]value{file.name, t.dirs[file.dir].name, t.dirs[0].name} {
		if key[i] = name.number; name.class != classLineStrp {
			return t.info.Strings.Intern(t.path(file))
		}
	}
	if file.dir == 0 {
		key[1] = math.MaxUint64 // a relative directory 0 is not under itself
	}
	cache := &t.unit.source.paths
	cache.mu.Lock()
	id, known := cache.ids[key]
	cache.mu.Unlock()
	if !known {
		if id = t.info.Strings.Intern(t.path(file)); t.name(t.dirs[0]) != "" { // or else the unit's own directory counts
			cache.mu.Lock()
			cache.ids[key] = id
			cache.mu.Unlock()
		}
	}
	return id
}

// name gives "" for a name that cannot be read, which makes the file unknown.
func (t *fileTable) name(e fileEntry) string {
	if e.name.class == classOther {
		return ""
	}
	name, _ := t.unit.resolveString(e.name, t.unit.source.line)
	return name
}

func (t *fileTable) path(file fileEntry) string {
	name := t.name(file)
	if name == "" {
		return ""
	}
	if file.dir != 0 && int(file.dir) < len(t.dirs) {
		name = under(t.name(t.dirs[file.dir]), name)
	}
	// Directory 0 is the build directory itself, even where it is relative.
	buildDir := t.compDir
	if t.version >= 5 && len(t.dirs) > 0 {
		buildDir = cmp.Or(t.name(t.dirs[0]), buildDir)
	}
	name = under(buildDir, name)
	clean := path.Clean(name)
	if t.info.MapPath != nil {
		if mapped := t.info.MapPath(clean); mapped != clean {
			return mapped
		}
	}
	if t.info.RawPaths {
		return name
	}
	return clean
}

func under(dir, name string) string {
	if dir == "" || isAbsolute(name) {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// isAbsolute knows Windows' paths too, which a cross compiler that runs there records.
func isAbsolute(name string) bool {
	hasDrive := len(name) > 2 && name[1] == ':' && (name[2] == '\\' || name[2] == '/')
	return strings.HasPrefix(name, "/") || strings.HasPrefix(name, `\\`) || hasDrive
}
