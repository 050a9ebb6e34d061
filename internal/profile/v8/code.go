package v8

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// A function is a JavaScript function, which has code of several tiers.
type function struct{ name string } // "NAME SCRIPT:LINE:COLUMN", without NAME if it is anonymous

// A code is one piece of generated code or bytecode.
type code struct {
	kind     string // JS, RegExp, Builtin and so on
	name     string // if it is no function's
	function *function
	tier     string // ~ interpreted, ^ baseline, + Maglev, * optimized
	numbered bool
}

// A codeMap is the generated code that is alive.
type codeMap struct {
	space     addrspace.Space[*code]
	functions map[uint64]*function
	seen      map[string]int // how many pieces of each name had ticks
	version   uint64         // counts the changes
}

func newCodeMap() codeMap {
	return codeMap{functions: map[uint64]*function{}, seen: map[string]int{}, version: 1}
}

func (m *codeMap) create(row *row) {
	c := &code{kind: row.text()}
	row.field() // the kind as a number
	row.field() // the time
	start, size, name := row.number(), row.number(), row.text()
	if c.kind == "RegExp" || row.done {
		c.name = name
	} else {
		c.function, c.tier = m.function(row.number(), name), row.text()
	}
	if row.faulty {
		return
	}
	// The same code announced again has only changed its tier.
	if old, found := m.at(start); found && old.End-start == size && c.function != nil && old.Value.function == c.function {
		c.kind = old.Value.kind
	}
	m.put(start, size, c)
}

func (m *codeMap) function(addr uint64, name string) *function {
	f := m.functions[addr]
	if f == nil {
		f = &function{}
		m.functions[addr] = f
	}
	f.name = name
	return f
}

// at returns the code that starts at an address.
func (m *codeMap) at(start uint64) (addrspace.Region[*code], bool) {
	r, found := m.space.Region(start)
	return r, found && r.Start == start
}

// put places code. What it overlaps was collected, so all of that goes.
func (m *codeMap) put(start, size uint64, c *code) {
	for dead := range m.space.Overlapping(start, start+size) {
		m.space.Unmap(dead.Start, dead.End)
	}
	m.space.Map(start, start+size, c)
	m.version++
}

func (m *codeMap) take(start uint64) (addrspace.Region[*code], bool) {
	r, found := m.at(start)
	if found {
		m.space.Unmap(r.Start, r.End)
		m.version++
	}
	return r, found
}

func (m *codeMap) move(row *row) {
	if from, to := row.number(), row.number(); !row.faulty {
		if r, found := m.take(from); found {
			m.put(to, r.End-r.Start, r.Value)
		}
	}
}

func (m *codeMap) delete(row *row) {
	if start := row.number(); !row.faulty {
		m.take(start)
	}
}

func (m *codeMap) moveFunction(row *row) {
	from, to := row.number(), row.number()
	if f := m.functions[from]; f != nil && !row.faulty {
		delete(m.functions, from)
		m.functions[to] = f
	}
}

// title returns the tick processor's name for code: "JS: *fib /a.js:1:13", or
// "RegExp: a+b {1}" for the second piece of that name to have a tick.
func (m *codeMap) title(c *code) string {
	if c.function != nil {
		name := c.function.name
		if name == "" || name[0] == ' ' {
			name = "<anonymous>" + name
		}
		return c.kind + ": " + c.tier + name
	}
	if !c.numbered {
		earlier := m.seen[c.name]
		m.seen[c.name]++
		if c.numbered = true; earlier > 0 {
			c.name = fmt.Sprintf("%s {%d}", c.name, earlier)
		}
	}
	return c.kind + ": " + c.name
}

// source returns where a function is defined.
func (f *function) source() (script string, line int32) {
	parts := strings.Split(f.name, ":")
	if len(parts) < 3 {
		return "", 0
	}
	number, err := strconv.ParseInt(parts[len(parts)-2], 10, 32)
	if err != nil {
		return "", 0
	}
	// Both the name ("get size") and the script may hold spaces.
	rest := strings.Join(parts[:len(parts)-2], ":")
	space := strings.LastIndexByte(rest, ' ')
	for _, start := range []string{" /", " file://"} {
		if i := strings.Index(rest, start); i >= 0 {
			space = min(space, i)
		}
	}
	return strings.TrimPrefix(rest[space+1:], "file://"), int32(number)
}
