package banal

import (
	"slices"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/names"
)

// regionName names the OpenMP region at hand. Parent is readable, or "" if the link name does not tell it.
func (a *analyzer) regionName(link, parent string) string {
	if a.result.Line == 0 { // only its number tells it from its siblings
		return names.Readable(link)
	}
	if parent == "" {
		parent = a.launcher()
	}
	return names.RegionName(parent, int(a.result.Line))
}

// launcher finds the parent of a task, and of a region from clang before 17: the
// code that starts it has the line of its directive. Instances of a template share
// that line, and give their short name. It is "" if no one function is found.
func (a *analyzer) launcher() string {
	var found []string
	for id := range a.index.procs {
		p := Proc{a.Binary, procID(id)}
		if p.record().unit != a.proc.record().unit || p == a.proc {
			continue
		}
		if addr, ok := a.directiveIn(p); ok {
			if name := a.sourceFunctionAt(p, addr); name != "" && !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0]
	case len(found) == 0, slices.ContainsFunc(found, func(name string) bool { return names.Short(name) != names.Short(found[0]) }):
		return ""
	}
	return names.Short(found[0])
}

// directiveIn finds code of p that has the line of the region at hand.
func (a *analyzer) directiveIn(p Proc) (addr uint64, ok bool) {
	for _, r := range p.Ranges() {
		rows := a.unit.RowsIn(r)
		for i, row := range rows {
			ownsBytes := i+1 == len(rows) || rows[i+1].Addr > row.Addr
			if row.Line == a.result.Line && ownsBytes && a.unit.File(row) == a.result.File {
				return row.Addr, true
			}
		}
	}
	return 0, false
}

// sourceFunctionAt returns the readable name of the function that the code at addr was written in, or "".
func (a *analyzer) sourceFunctionAt(p Proc, addr uint64) string {
	var reader debuginfo.Reader
	var tree inline.Tree
	if reader.Chains(a.unit, []inline.Range{{Start: addr, End: addr + 1}}, &tree) != nil {
		return ""
	}
	link, name := p.LinkName(), ""
	stmt, _ := tree.Find(addr)
	if call, inlined := tree.Call(stmt.Node); inlined {
		link, name = a.strings.Get(call.Callee), a.strings.Get(call.Name)
	}
	if parent, isRegion := names.Region(link); isRegion {
		return names.Readable(parent)
	}
	if name == "" {
		return names.Readable(link)
	}
	return name
}
