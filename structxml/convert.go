package structxml

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/loopscope/loopscope/inline"
)

// maxDepth is above the two elements for each of the 10,000 levels that an inline chain may have.
const maxDepth = 50_000

// A converter turns the markup of a P element into the model. It is used for one after another.
type converter struct {
	elementReader
	strings *inline.Strings
	label   string // of the module
	proc    *inline.Proc
	stmts   []inline.Stmt
	ranges  []inline.Range
	depth   int
}

func (c *converter) fileID(path []byte) inline.StringID {
	if string(path) == UnknownFile || string(path) == c.label {
		return 0
	}
	return c.intern(path)
}

// intern makes no string of its own, since the table keeps a copy.
func (c *converter) intern(text []byte) inline.StringID {
	return c.strings.Intern(unsafe.String(unsafe.SliceData(text), len(text)))
}

func (c *converter) convert(markup []byte, module *Module, file inline.StringID) (*inline.Proc, error) {
	c.reset(markup)
	var top element
	c.nextChild(new(element), &top)
	name := string(top.name)
	symbolIndex, _ := strconv.Atoi(string(top.symbol)) // optional
	p := &inline.Proc{Strings: c.strings, Name: name, Title: name, File: file, Line: c.line(&top), Entry: c.address(&top), SymbolIndex: symbolIndex}
	if !strings.HasPrefix(name, inline.UnknownProc) {
		var labelled bool
		p.Name, labelled = strings.CutSuffix(name, " "+c.label)
		if p.LinkName = p.Name; top.linkName != nil {
			p.LinkName = string(top.linkName)
		}
		module.Library = module.Library || labelled
	}
	c.proc, c.stmts = p, c.stmts[:0]
	c.children(&top, inline.Root, file)
	if c.err != nil {
		return nil, fmt.Errorf("procedure %s: %w", name, c.err)
	}
	p.Tree.AddStmts(c.stmts)
	slices.SortFunc(p.Calls, func(a, b inline.MachineCall) int { return cmp.Compare(a.Start, b.Start) })
	return p, nil
}

func (c *converter) children(parent *element, node inline.NodeID, file inline.StringID) {
	var child element
	for c.nextChild(parent, &child) {
		c.element(&child, node, file)
	}
}

func (c *converter) element(e *element, node inline.NodeID, file inline.StringID) {
	if c.depth++; c.depth > maxDepth {
		c.fail(e, "lies more than "+strconv.Itoa(maxDepth)+" elements deep")
	}
	line, tree := c.line(e), &c.proc.Tree
	switch string(e.tag) {
	case "S", "C":
		c.statement(e, inline.Stmt{File: file, Line: line, Node: node})
		c.children(e, node, file)
	case "L":
		file = c.fileOf(e, file)
		loop := inline.Loop{Header: c.address(e), File: file, Line: line, Irreducible: e.irreducible != nil}
		c.children(e, tree.AddLoop(node, loop), file)
	case "A":
		file = c.fileOf(e, file)
		var inner element
		for c.nextChild(e, &inner) {
			if string(inner.tag) != "A" {
				c.element(&inner, node, file)
				continue
			}
			name := c.intern(inner.name)
			call := inline.Call{File: file, Line: line, Callee: name, Name: name, DeclFile: c.fileOf(&inner, file), DeclLine: c.line(&inner)}
			c.depth++
			c.children(&inner, tree.AddCall(node, call), call.DeclFile)
			c.depth--
		}
	default:
		c.fail(e, "cannot stand in a procedure")
	}
	c.depth--
}

func (c *converter) statement(e *element, stmt inline.Stmt) {
	if stmt.Line == 0 {
		stmt.File = 0
	}
	for _, stmt.Range = range c.rangesOf(e) {
		c.stmts = append(c.stmts, stmt)
		if string(e.tag) == "C" {
			target, err := strconv.ParseUint(string(e.target), 0, 64)
			c.proc.Calls = append(c.proc.Calls, inline.MachineCall{Range: stmt.Range, Target: target, HasTarget: err == nil, Device: string(e.device)})
		}
	}
}

func (c *converter) fail(e *element, cause string) {
	c.stop(fmt.Errorf("<%s i=%q> %s", e.tag, e.id, cause))
}

func (c *converter) fileOf(e *element, around inline.StringID) inline.StringID {
	if len(e.file) > 0 {
		return c.fileID(e.file)
	}
	return around
}

func (c *converter) line(e *element) int32 {
	line, err := strconv.ParseUint(string(e.line), 10, 31)
	if err != nil {
		c.fail(e, "has no line number")
	}
	return int32(line)
}

func (c *converter) address(e *element) uint64 {
	ranges := c.rangesOf(e)
	if len(ranges) == 0 {
		c.fail(e, "has no address")
		return 0
	}
	return ranges[0].Start
}

// rangesOf reuses its result.
func (c *converter) rangesOf(e *element) []inline.Range {
	c.ranges = c.ranges[:0]
	for field := range bytes.FieldsSeq(bytes.TrimSuffix(bytes.TrimPrefix(e.ranges, []byte("{")), []byte("}"))) {
		r, ok := parseRange(bytes.TrimSuffix(bytes.TrimPrefix(field, []byte("[")), []byte(")")))
		if !ok {
			c.fail(e, "has a bad range, "+string(field))
			return nil
		}
		c.ranges = append(c.ranges, r)
	}
	return c.ranges
}

// parseRange reads "START-END".
func parseRange(text []byte) (r inline.Range, ok bool) {
	first, last, _ := bytes.Cut(text, []byte("-"))
	start, startErr := strconv.ParseUint(string(first), 0, 64)
	end, endErr := strconv.ParseUint(string(last), 0, 64)
	return inline.Range{Start: start, End: end}, startErr == nil && endErr == nil && start <= end
}
