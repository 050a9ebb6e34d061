// Package cubintest gives tests what nvdisasm says of a cubin, at HPCToolkit's
// addresses. It shares no code with the readers that it judges.
package cubintest

import (
	"bytes"
	"compress/gzip"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// Each runs test on every fixture, whose listings are recorded. If
// LOOPSCOPE_TEST_CUBINS names a directory, it takes the cubins there instead, and runs nvdisasm.
func Each(t *testing.T, test func(t *testing.T, c *Cubin)) {
	dir := os.Getenv("LOOPSCOPE_TEST_CUBINS")
	live := dir != ""
	if !live {
		dir = testenv.Fixture("cubins")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.cubin"))
	if len(paths) == 0 {
		t.Fatalf("no cubin in %s", dir)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, open(t, path, live)) })
	}
}

// A Cubin is one file and its listings.
type Cubin struct {
	Path      string
	Functions map[string]Function // by link name

	t        *testing.T
	live     bool
	sections map[string]uint64 // file offsets
}

// A Function is a defined function symbol.
type Function struct {
	Entry uint64
	Index int
	base  uint64
}

// Parse reads a cubin with debug/elf, which refuses the toolkit's version that older ones keep in e_version.
func Parse(data []byte) (*elf.File, error) {
	data = bytes.Clone(data)
	copy(data[20:], []byte{byte(elf.EV_CURRENT), 0, 0, 0})
	return elf.NewFile(bytes.NewReader(data))
}

func open(t *testing.T, path string, live bool) *Cubin {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file, err := Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	c := &Cubin{Path: path, Functions: map[string]Function{}, t: t, live: live, sections: map[string]uint64{}}
	for _, s := range file.Sections {
		c.sections[s.Name] = s.Offset
	}
	symbols, _ := file.Symbols() // a cubin without any has no functions
	for i, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF {
			base := file.Sections[s.Section].Offset
			c.Functions[s.Name] = Function{base + s.Value, i + 1, base}
		}
	}
	return c
}

func (c *Cubin) listing(kind string, flags ...string) []string {
	if c.live {
		return strings.Split(testenv.Run(c.t, "nvdisasm", append(flags, c.Path)...), "\n")
	}
	name := strings.TrimSuffix(filepath.Base(c.Path), ".cubin") + "." + kind + ".gz"
	file, err := os.Open(testenv.Fixture("cubins", "listings", name))
	if err != nil {
		c.t.Fatal(err)
	}
	defer file.Close()
	stream, err := gzip.NewReader(file)
	if err != nil {
		c.t.Fatal(err)
	}
	text, err := io.ReadAll(stream)
	if err != nil {
		c.t.Fatal(err)
	}
	return strings.Split(string(text), "\n")
}

func hex(digits string) uint64 {
	n, _ := strconv.ParseUint(digits, 16, 64) // the patterns admit only digits
	return n
}

// A Place is a source line.
type Place struct {
	File string
	Line int
}

// An Instruction is one line of a listing.
type Instruction struct {
	Addr  uint64
	Text  string
	Chain []Place // innermost first; empty if no line precedes it in its section
}

// Lines returns every instruction of "nvdisasm -gi".
func (c *Cubin) Lines() []Instruction {
	var (
		sectionLine = regexp.MustCompile(`^\s*\.section\s+([^,]+),`)
		placeLine   = regexp.MustCompile(`^\s*//## File "([^"]*)", line (\d+)`)
		codeLine    = regexp.MustCompile(`^\s*/\*([0-9a-f]+)\*/\s+(.*)`)

		list           []Instruction
		base           uint64
		chain, pending []Place
	)
	for _, line := range c.listing("lines", "-c", "-gi") {
		if m := codeLine.FindStringSubmatch(line); m != nil {
			if pending != nil {
				chain, pending = pending, nil
			}
			list = append(list, Instruction{base + hex(m[1]), m[2], chain})
		} else if m := placeLine.FindStringSubmatch(line); m != nil {
			n, _ := strconv.Atoi(m[2]) // as in hex
			pending = append(pending, Place{filepath.Clean(m[1]), n})
		} else if m := sectionLine.FindStringSubmatch(line); m != nil {
			base, chain, pending = c.sections[m[1]], nil, nil
		}
	}
	return list
}
