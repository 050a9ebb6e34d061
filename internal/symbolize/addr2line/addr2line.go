// Package addr2line speaks the protocol of GNU addr2line: one answer for each
// line, in order, whatever the line holds.
package addr2line

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/symbolize"
)

// Options are GNU's, and two of ours.
type Options struct {
	Addresses, Functions, Inlines, Demangle, Basenames, Pretty bool

	Section string // that addresses are offsets into
	Loops   bool
	JSON    bool
	Jobs    int
}

// A Session answers for one binary.
type Session struct {
	Options
	resolver symbolize.Resolver
	digits   int             // of an address
	sections []banal.Section // an address is an offset into the first of these that is large enough
	symbols  map[string]uint64
}

// New starts a session.
func New(binary *banal.Binary, o Options) (*Session, error) {
	s := &Session{Options: o, digits: 16, resolver: symbolize.Resolver{Binary: binary, Loops: o.Loops || o.JSON, Jobs: o.Jobs}}
	header := binary.Header()
	if header.Class == elf.ELFCLASS32 {
		s.digits = 8
	}
	for _, section := range binary.Sections() {
		if o.Section != "" && section.Name == o.Section || o.Section == "" && header.Type == elf.ET_REL && section.Code {
			s.sections = append(s.sections, section)
		}
	}
	if o.Section != "" && len(s.sections) == 0 {
		return nil, fmt.Errorf("%s: cannot find section %s", binary.Path(), o.Section)
	}
	return s, nil
}

// nowhere is an address that no code has.
const nowhere = math.MaxUint64

// linesAtOnce is how many answers a goroutine formats in one piece.
const linesAtOnce = 1024

// Answer writes the answers to a batch of lines.
func (s *Session) Answer(ctx context.Context, w io.Writer, lines []string) error {
	asked, addrs := make([]uint64, len(lines)), make([]uint64, len(lines))
	for i, line := range lines {
		asked[i], addrs[i] = s.parse(line)
	}
	stacks, err := s.resolver.Resolve(ctx, addrs)
	if err != nil {
		return err
	}
	var buffers parallel.FreeList[[]byte]
	format := func(_, piece int) (buffer *[]byte, err error) {
		buffer = buffers.Get()
		out := (*buffer)[:0]
		var frames []symbolize.Frame
		for i := piece * linesAtOnce; i < min(len(lines), (piece+1)*linesAtOnce) && err == nil; i++ {
			if frames = stacks[i].AppendFrames(frames[:0]); s.JSON {
				out, err = appendJSON(out, asked[i], frames)
			} else {
				out = s.appendAnswer(out, asked[i], frames)
			}
		}
		*buffer = out
		return buffer, err
	}
	return parallel.Ordered(ctx, s.Jobs, (len(lines)+linesAtOnce-1)/linesAtOnce, format, func(_ int, buffer *[]byte) error {
		defer buffers.Put(buffer)
		_, err := w.Write(*buffer)
		return err
	})
}

// parse reads an address, or SYMBOL+OFFSET. Anything else is shown as address 0.
func (s *Session) parse(line string) (shown, addr uint64) {
	if asked, ok := symbolize.ParseAddress(line); ok {
		asked &= math.MaxUint64 >> (64 - 4*s.digits)
		return asked, s.locate(asked)
	}
	name, after, hasOffset := strings.Cut(strings.TrimSpace(line), "+")
	after, _, _ = strings.Cut(after, "/") // the kernel writes the function's size there
	offset, err := strconv.ParseUint(strings.TrimSpace(after), 0, 64)
	if hasOffset && err != nil || strings.Trim(name, ",") == "" { // perf ends each question with a comma
		return 0, nowhere
	}
	addr, ok := s.symbol(strings.TrimSpace(name))
	if !ok {
		return 0, nowhere
	}
	addr += offset
	for _, section := range s.sections {
		if addr-section.Addr < section.Size {
			return addr - section.Addr, addr
		}
	}
	return addr, addr
}

// symbol finds a function by link name; of several, the lowest.
func (s *Session) symbol(name string) (uint64, bool) {
	if s.symbols == nil {
		s.symbols = map[string]uint64{}
		// If the file has shrunk, the lookup that follows says so.
		_ = s.resolver.Binary.VisitSymbols(func(table *symtab.Table) error {
			for id := symtab.EntryID(table.Len()) - 1; id >= 0; id-- {
				for _, symbol := range table.Symbols(id) {
					s.symbols[strings.Clone(symbol.Name)] = symbol.Addr
				}
			}
			return nil
		})
	}
	addr, ok := s.symbols[name]
	return addr, ok
}

func (s *Session) locate(asked uint64) uint64 {
	if len(s.sections) == 0 {
		return asked
	}
	for _, section := range s.sections {
		if asked < section.Size {
			return section.Addr + asked
		}
	}
	return nowhere
}
