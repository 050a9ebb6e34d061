package nestview

import (
	"fmt"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/nest"
	"github.com/loopscope/loopscope/internal/source"
	"github.com/loopscope/loopscope/internal/survey"
)

// A listed instruction has its place in the source.
type listed struct {
	addr  uint64
	text  string
	place nest.Place
}

func (o Options) list(m *survey.Module, n *nest.Nest, ranges []inline.Range) []listed {
	if !m.HasFacts {
		return nil
	}
	var lines []listed
	for _, inst := range nest.Listing(m.Binary, ranges) {
		line := listed{addr: inst.Addr, text: inst.Text}
		if inst.Callee != "" {
			line.text += " <" + o.name(inst.Callee, inst.CalleeLinkName) + ">"
		}
		if s, ok := n.Proc.Tree.Find(inst.Addr); ok {
			line.place = nest.Place{File: n.Proc.Strings.Get(s.File), Line: int(s.Line)}
		}
		lines = append(lines, line)
	}
	return lines
}

// listing prints a loop's own instructions, under a heading for each run of one source line.
func (t *textTree) listing(indent string, loop *nest.Loop) {
	var place nest.Place
	for _, r := range loop.Ranges {
		if r != loop.Ranges[0] && t.module.HasFacts {
			t.line(indent, "  ...")
		}
		for _, inst := range t.Options.list(t.module, t.nest, []inline.Range{r}) {
			if inst.place != place {
				place = inst.place
				t.line(indent, t.place(place), t.sources.line(t.Sources, t.module, place))
			}
			mark := ' '
			if inst.addr == loop.Header {
				mark = '>'
			}
			t.line(indent, fmt.Sprintf("%c %#x  %s", mark, inst.addr, inst.text))
		}
	}
}

// A sourceCache reads each source file once.
type sourceCache struct {
	files sync.Map // path → func() source.File
}

// line gives the text of a line, unless the file is missing or may have changed since the build.
func (c *sourceCache) line(finder source.Finder, m *survey.Module, place nest.Place) string {
	if place.Line < 1 {
		return ""
	}
	read, ok := c.files.Load(place.File)
	if !ok {
		read, _ = c.files.LoadOrStore(place.File, sync.OnceValue(func() source.File {
			return finder.Read(m.SourceRecord(place.File))
		}))
	}
	file := read.(func() source.File)()
	if file.Status != source.Current || place.Line > len(file.Lines) {
		return ""
	}
	return strings.Join(strings.Fields(file.Lines[place.Line-1]), " ")
}
