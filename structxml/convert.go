package structxml

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/loopscope/loopscope/inline"
)

// A converter turns one P element into the model. It keeps its first error.
type converter struct {
	*decoder
	proc  *inline.Proc
	stmts []inline.Stmt
	err   error
}

func (d *decoder) fileID(path string) inline.StringID {
	if path == UnknownFile || path == d.module.Label() {
		return 0
	}
	return d.strings.Intern(path)
}

func (d *decoder) convert(element *etree.Element) (*inline.Proc, error) {
	c := converter{decoder: d}
	name := element.SelectAttrValue("n", "")
	symbolIndex, _ := strconv.Atoi(element.SelectAttrValue("s", "")) // optional
	p := &inline.Proc{Strings: d.strings, Name: name, Title: name, File: d.file, Line: c.line(element), Entry: c.address(element), SymbolIndex: symbolIndex}
	if !strings.HasPrefix(name, inline.UnknownProc) {
		var labelled bool
		p.Name, labelled = strings.CutSuffix(name, " "+d.module.Label())
		p.LinkName = element.SelectAttrValue("ln", p.Name)
		d.module.Library = d.module.Library || labelled
	}
	c.proc = p
	c.children(element, inline.Root, d.file)
	if c.err != nil {
		return nil, fmt.Errorf("procedure %s: %w", name, c.err)
	}
	p.Tree.AddStmts(c.stmts)
	slices.SortFunc(p.Calls, func(a, b inline.MachineCall) int { return cmp.Compare(a.Start, b.Start) })
	return p, nil
}

func (c *converter) children(parent *etree.Element, node inline.NodeID, file inline.StringID) {
	for element := range parent.ChildElementsSeq() {
		c.element(element, node, file)
	}
}

func (c *converter) element(element *etree.Element, node inline.NodeID, file inline.StringID) {
	line, tree := c.line(element), &c.proc.Tree
	switch element.Tag {
	case "S", "C":
		c.statement(element, inline.Stmt{File: file, Line: line, Node: node})
	case "L":
		file = c.fileOf(element, file)
		loop := inline.Loop{Header: c.address(element), File: file, Line: line, Irreducible: element.SelectAttr("irreducible") != nil}
		c.children(element, tree.AddLoop(node, loop), file)
	case "A":
		file = c.fileOf(element, file)
		for inner := range element.ChildElementsSeq() {
			if inner.Tag != "A" {
				c.element(inner, node, file)
				continue
			}
			name := c.strings.Intern(inner.SelectAttrValue("n", ""))
			call := inline.Call{File: file, Line: line, Callee: name, Name: name, DeclFile: c.fileOf(inner, file), DeclLine: c.line(inner)}
			c.children(inner, tree.AddCall(node, call), call.DeclFile)
		}
	default:
		c.fail(element, "cannot stand in a procedure")
	}
}

func (c *converter) statement(element *etree.Element, stmt inline.Stmt) {
	if stmt.Line == 0 {
		stmt.File = 0
	}
	for _, stmt.Range = range c.ranges(element) {
		c.stmts = append(c.stmts, stmt)
		if element.Tag == "C" {
			target, err := strconv.ParseUint(element.SelectAttrValue("t", ""), 0, 64)
			c.proc.Calls = append(c.proc.Calls, inline.MachineCall{Range: stmt.Range, Target: target, HasTarget: err == nil, Device: element.SelectAttrValue("d", "")})
		}
	}
}

func (c *converter) fail(element *etree.Element, cause string) {
	if c.err == nil {
		c.err = fmt.Errorf("<%s i=%q> %s", element.Tag, element.SelectAttrValue("i", ""), cause)
	}
}

func (c *converter) fileOf(element *etree.Element, around inline.StringID) inline.StringID {
	if path := element.SelectAttrValue("f", ""); path != "" {
		return c.fileID(path)
	}
	return around
}

func (c *converter) line(element *etree.Element) int32 {
	line, err := strconv.ParseUint(element.SelectAttrValue("l", ""), 10, 31)
	if err != nil {
		c.fail(element, "has no line number")
	}
	return int32(line)
}

func (c *converter) address(element *etree.Element) uint64 {
	ranges := c.ranges(element)
	if len(ranges) == 0 {
		c.fail(element, "has no address")
		return 0
	}
	return ranges[0].Start
}

func (c *converter) ranges(element *etree.Element) []inline.Range {
	var ranges []inline.Range
	for field := range strings.FieldsSeq(strings.Trim(element.SelectAttrValue("v", ""), "{}")) {
		from, to, _ := strings.Cut(strings.Trim(field, "[)"), "-")
		start, startErr := strconv.ParseUint(from, 0, 64)
		end, endErr := strconv.ParseUint(to, 0, 64)
		if startErr != nil || endErr != nil || end < start {
			c.fail(element, "has a bad range, "+field)
			return nil
		}
		ranges = append(ranges, inline.Range{Start: start, End: end})
	}
	return ranges
}
