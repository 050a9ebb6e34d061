package findings

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// A namer finds the variable that a stream walks. Optimized loops seldom keep the variable itself, so it
// compares the stream's address with what each variable held at the entry and at the headers of the nest.
type namer struct {
	*Diagnoser
	nest      *nest.Nest
	locals    func() *debuginfo.Locals
	origins   func() *dataflow.Origins
	variables map[viewpoint][]variable
	known     map[*dataflow.Stream]string
}

// A viewpoint is one scope at a loop's header, or for nil at the procedure's entry.
type viewpoint struct {
	scope *debuginfo.LocalScope
	at    *dataflow.Loop
}

type variable struct {
	debuginfo.Object
	address dataflow.Value
	size    int64 // of an object that is not pointed to
}

// A place is an offset in a named object.
type place struct {
	path []string       // a variable and its members
	root debuginfo.Type // of the variable
	of   debuginfo.Type
	dataflow.Offset
	global bool // only its symbol is known, and no type
}

func newNamer(d *Diagnoser, n *nest.Nest, flow *dataflow.Procedure) *namer {
	return &namer{d, n, sync.OnceValue(n.Debug.Locals), sync.OnceValue(flow.Origins), map[viewpoint][]variable{}, map[*dataflow.Stream]string{}}
}

func (n *namer) of(loop *dataflow.Loop, stream *dataflow.Stream) string {
	name, known := n.known[stream]
	if known || n.NoNames {
		return name
	}
	var visible []variable
	for _, scope := range n.locals().ScopesAt(stream.Steps[0].Addr) {
		for at := loop; at != nil; at = at.Outer {
			visible = append(visible, n.variablesAt(viewpoint{scope, at})...)
		}
		visible = append(visible, n.variablesAt(viewpoint{scope, nil})...)
	}
	const mostPointers = 4 // between a variable and its data
	start := n.origins().Start(stream)
	found, ok := n.locate(start, visible, mostPointers)
	for ok && slices.Equal(found.path, []string{"this"}) && !found.global { // that of a library's method, so try its caller's variables
		visible = slices.DeleteFunc(visible, func(v variable) bool { return v.Name == "this" && v.Type == found.root })
		found, ok = n.locate(start, visible, mostPointers)
	}
	if ok {
		if len(found.path) > 1 && found.path[0] == "this" {
			found.path = found.path[1:]
		}
		separator := "."
		if n.nest.Debug.Language.IsFortran() {
			separator = "%"
		}
		name = strings.Join(found.path, separator)
	}
	n.known[stream] = name
	return name
}

func (n *namer) variablesAt(v viewpoint) []variable {
	variables, known := n.variables[v]
	if known {
		return variables
	}
	pc, origins, describer := n.nest.Proc.Entry, n.origins(), n.nest.Binary.Decoder().(isa.Describer)
	if v.at != nil {
		pc = v.at.Header
	}
	for _, object := range v.scope.Objects(pc) {
		found := variable{Object: object}
		switch c, register := describer.Convention(), describer.FromDWARF(object.Register); {
		case object.Register == debuginfo.CFA:
			found.address = origins.Register(nil, c.Stack, object.Offset+int64(8*count(c.PushesFrame))) // such a call pushes its return address
		case register != isa.Zero:
			found.address = origins.Register(v.at, register, object.Offset)
		default:
			continue
		}
		if object.Stored {
			found.address = origins.Stored(v.at, found.address)
		}
		if !object.Pointer {
			found.size = object.Type.Size()
		}
		variables = append(variables, found)
	}
	n.variables[v] = variables
	return variables
}

// locate names an address by a variable, or else by the pointer in a variable that it is counted from.
func (n *namer) locate(address dataflow.Value, visible []variable, pointers int) (found place, ok bool) {
	if found, ok = n.inVariable(address, visible); ok || pointers == 0 {
		return found, ok
	}
	for from := range n.origins().Pointers(address) {
		if name := n.inTable(from); name != "" {
			return place{path: []string{name}, Offset: n.beyondPointer(address, from), global: true}, true
		}
		holder, ok := n.locate(from, visible, pointers-1)
		if ok && holder.global && holder.Bytes == 0 { // a pointer, a vector or a descriptor
			holder.Offset = n.beyondPointer(address, from)
			return holder, true
		}
		if members, target, points := holder.of.PointerAt(holder.Bytes); ok && points {
			return place{path: slices.Concat(holder.path, members), root: holder.root, of: target, Offset: n.beyondPointer(address, from)}, true
		}
	}
	return n.inGlobal(address)
}

func (n *namer) beyondPointer(address, from dataflow.Value) dataflow.Offset {
	offset, _ := n.origins().Beyond(address, n.origins().Stored(nil, from))
	return offset
}

// inVariable prefers the variable that leaves least to add, and then the innermost.
func (n *namer) inVariable(address dataflow.Value, visible []variable) (best place, ok bool) {
	stack := n.origins().Register(nil, n.nest.Binary.Decoder().(isa.Describer).Convention().Stack, 0)
	_, inFrame := n.origins().Beyond(address, stack)
	for _, v := range visible {
		offset, counted := n.origins().Beyond(address, v.address)
		if !counted || !v.Pointer && (inFrame || v.size > 0 && v.Register != debuginfo.CFA && offset.Indexes == 0) && !isInside(offset, v.size) || v.Pointer && inFrame && offset.Bytes != 0 {
			continue
		}
		if !ok || cmp.Or(cmp.Compare(offset.Indexes, best.Indexes), cmp.Compare(uint64(offset.Bytes), uint64(best.Bytes))) < 0 {
			best, ok = place{path: []string{v.Name}, root: v.Type, of: v.Type, Offset: offset}, true
		}
	}
	return best, ok
}

// isInside reports whether an offset is surely in an object with others around it. With an index, the constant
// may be biased out of the array, as by Fortran's lower bounds, so it must be near the start of a large one.
func isInside(offset dataflow.Offset, size int64) bool {
	if offset.Indexes > 0 {
		size = min(size-cacheLine, cacheLine)
	}
	return 0 <= offset.Bytes && offset.Bytes < size
}

// inTable names the global variable whose address is in a slot of the GOT.
func (n *namer) inTable(slot dataflow.Value) string {
	if address, ok := slot.Constant(); ok {
		return globalName(n.nest.Binary.CalleeName(uint64(address)))
	}
	return ""
}

func (n *namer) inGlobal(address dataflow.Value) (place, bool) {
	const firstPage = 1 << 12
	offset, _ := n.origins().Beyond(address, dataflow.Value{})
	if offset.Bytes < firstPage || n.origins().HasPointer(address) {
		return place{}, false
	}
	table := n.dataSymbols.Value(n.nest.Binary, func() *banal.SymbolTable {
		table, _ := n.nest.Binary.DataSymbols() // what cannot be read has no name
		return table
	})
	if table == nil {
		return place{}, false
	}
	id, ok := table.Lookup(uint64(offset.Bytes))
	if !ok {
		return place{}, false
	}
	entry, name := table.Entry(id), globalName(table.Name(id))
	offset.Bytes -= int64(entry.Start)
	return place{path: []string{name}, Offset: offset, global: true}, name != "" && isInside(offset, int64(entry.End-entry.Start))
}

// globalName drops a module, a namespace, and the number that gcc gives a static variable.
func globalName(link string) string {
	name := names.Readable(link)
	if i := strings.LastIndex(name, "::"); i >= 0 {
		name = name[i+len("::"):]
	}
	parts := slices.DeleteFunc(strings.Split(name, "."), func(part string) bool { return strings.Trim(part, "0123456789") == "" })
	if len(parts) == 0 || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") {
		return ""
	}
	return parts[len(parts)-1] // clang puts the function first
}

// counter names the variable that a loop declares, or is "".
func (n *namer) counter(loop *nest.Loop, inside uint64) string {
	var declared []string
	if !n.NoNames {
		for _, scope := range n.locals().ScopesAt(inside) {
			declared = append(declared, scope.DeclaredOn(loop.Position.Line)...)
		}
	}
	if len(declared) != 1 {
		return ""
	}
	return declared[0]
}
