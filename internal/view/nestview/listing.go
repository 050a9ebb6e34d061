package nestview

import (
	"fmt"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/profile"
)

// A listed instruction has its position in the source.
type listed struct {
	addr uint64
	text string
	at   inline.Position
}

// list gives the instructions of some code; for a GPU, whose instructions have no text here, its statements.
func (o Options) list(n *nest.Nest, r inline.Range) []listed {
	var lines []listed
	for _, inst := range n.Listing([]inline.Range{r}) {
		s, _ := n.Proc.Tree.Find(inst.Addr)
		line := listed{inst.Addr, inst.Text, n.Proc.Position(s.File, s.Line)}
		if inst.Callee != "" {
			line.text += " <" + o.name(inst.Callee, inst.CalleeLinkName) + ">"
		}
		lines = append(lines, line)
	}
	if lines != nil {
		return lines
	}
	for s, ok := n.Proc.Tree.Find(r.Start); ok && s.Start < r.End; s, ok = n.Proc.Tree.Find(s.End) {
		start := max(s.Start, r.Start)
		lines = append(lines, listed{start, fmt.Sprintf("(%d bytes, not disassembled)", min(s.End, r.End)-start), n.Proc.Position(s.File, s.Line)})
	}
	return lines
}

// listing prints a loop's own instructions, under a heading for each run of one source line.
func (t *textTree) listing(indent string, loop *nest.Loop) {
	var at inline.Position
	for i, r := range loop.Ranges {
		if i > 0 {
			t.line(indent, "  ...")
		}
		for _, inst := range t.Options.list(t.nest, r) {
			if inst.at != at {
				at = inst.at
				t.line(indent, t.where(at), t.sources.line(t.module, at))
			}
			mark := ' '
			if inst.addr == loop.Header {
				mark = '>'
			}
			t.line(indent, fmt.Sprintf("%c %#x  %s", mark, inst.addr, inst.text))
		}
	}
}

// A sourceCache reads each source file once for each module, which may have compiled another text of it.
type sourceCache struct {
	mu    sync.Mutex
	files map[sourceKey]source.File
}

type sourceKey struct {
	module, path string
}

// load reads the files of a nest's chosen loops. Checksums cost a pass over all
// units, so they are fetched together, and only for files that are there.
func (c *sourceCache) load(finder source.Finder, m *looplist.Module, n *nest.Nest) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[sourceKey]source.File{}
	}
	var found []string
	for _, s := range n.Proc.Tree.Stmts() {
		key := sourceKey{m.Name, n.Proc.Strings.Get(s.File)}
		if loop := n.LoopAround(s.Node); loop == nil || loop.Choice != nest.Chosen || s.File == 0 {
			continue
		}
		if _, seen := c.files[key]; !seen {
			if c.files[key] = finder.Read(source.Record{Path: key.path}); c.files[key].Lines != nil {
				found = append(found, key.path)
			}
		}
	}
	if found == nil {
		return nil
	}
	records, err := source.Records(m.Binary, profile.Native, profile.Evidence{}, found)
	for _, record := range records {
		c.files[sourceKey{m.Name, record.Path}] = finder.Read(record)
	}
	return err
}

// line gives the text of a line, unless the file may have changed since the build.
func (c *sourceCache) line(m *looplist.Module, at inline.Position) string {
	c.mu.Lock()
	file := c.files[sourceKey{m.Name, at.File}]
	c.mu.Unlock()
	switch {
	case at.Line > 0 && file.Path != "" && file.Status != source.Current:
		return "(the file " + string(file.Status) + ")"
	case at.Line < 1 || int(at.Line) > len(file.Lines):
		return ""
	}
	return strings.Join(strings.Fields(file.Lines[at.Line-1]), " ")
}
