// Package addr2line speaks the protocol of GNU addr2line: one answer for each
// line, in order, whatever the line holds.
package addr2line

import (
	"context"
	"debug/elf"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/parallel"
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
	code     []banal.Section
	symbols  symbols
}

// New starts a session.
func New(binary *banal.Binary, o Options) (*Session, error) {
	s := &Session{Options: o, digits: 16, symbols: symbols{binary: binary}, resolver: symbolize.Resolver{Binary: binary, Loops: o.Loops || o.JSON, Jobs: o.Jobs}}
	header := binary.Header()
	if header.Class == elf.ELFCLASS32 {
		s.digits = 8
	}
	for _, section := range binary.Sections() {
		if section.Code {
			s.code = append(s.code, section)
		}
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
		var err error
		if asked[i], addrs[i], err = s.parse(line); err != nil {
			return err
		}
	}
	stacks, err := s.resolver.Resolve(ctx, addrs)
	if err != nil {
		return err
	}
	variables := map[int][]symbolize.Frame{} // by line
	for i, stack := range stacks {
		if stack.IsEmpty() && addrs[i] != nowhere && !s.isCode(addrs[i]) {
			if variables[i], err = s.symbols.variable(ctx, addrs[i]); err != nil {
				return err
			}
		}
	}
	var buffers parallel.FreeList[[]byte]
	format := func(_, piece int) (buffer *[]byte, err error) {
		buffer = buffers.Get()
		out := (*buffer)[:0]
		var frames []symbolize.Frame
		for i := piece * linesAtOnce; i < min(len(lines), (piece+1)*linesAtOnce) && err == nil; i++ {
			if frames = stacks[i].AppendFrames(frames[:0]); len(frames) == 0 {
				frames = append(frames, variables[i]...)
			}
			if s.JSON {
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
func (s *Session) parse(line string) (shown, addr uint64, err error) {
	line = strings.TrimSpace(line)
	// A qualified name can start with hexadecimal digits, as in "face::draw()".
	if asked, ok := symbolize.ParseAddress(line); ok && (line[0] <= '9' || !strings.Contains(line, "::")) {
		asked &= math.MaxUint64 >> (64 - 4*s.digits)
		return asked, s.locate(asked), nil
	}
	if strings.Trim(line, ",") == "" { // perf ends each question with a comma
		return 0, nowhere, nil
	}
	addr, found, err := s.symbols.address(line)
	if !found {
		return 0, nowhere, err
	}
	for _, section := range s.sections {
		if addr-section.Addr < section.Size {
			return addr - section.Addr, addr, nil
		}
	}
	return addr, addr, nil
}

func (s *Session) isCode(addr uint64) bool {
	return slices.ContainsFunc(s.code, func(section banal.Section) bool { return addr-section.Addr < section.Size })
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
