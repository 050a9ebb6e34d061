package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
	"github.com/go-delve/delve/pkg/dwarf/loclist"
	"github.com/go-delve/delve/pkg/dwarf/op"
)

// Locals is the parameters and local variables of one function, those of its
// inlined calls included. Only a diagnosis asks, so Delve reads them, and the
// scan of a unit stays lean. It serves one goroutine. What cannot be read has no name.
type Locals struct {
	data     *dwarf.Data
	entries  map[dwarf.Offset]*dwarf.Entry
	function *LocalScope
	lists    loclist.Reader
	offsets  []byte // of the unit's lists, for those that are given by index
	listBase int64
	base     uint64
	addrs    *godwarf.DebugAddr
}

// A LocalScope is a function, an inlined call or a lexical block.
type LocalScope struct {
	locals    *Locals
	entry     *dwarf.Entry
	ranges    [][2]uint64
	variables []*dwarf.Entry
	inner     []*LocalScope
}

// readScopes stands in for Delve's LoadTree, which never ends on a cycle of references.
func (l *Locals) readScopes(function dwarf.Offset) {
	r := l.data.Reader()
	r.Seek(function)
	for open := []*LocalScope{{}}; l.function == nil || len(open) > 1; {
		e, err := r.Next()
		if err != nil || e == nil {
			return
		}
		switch top := open[len(open)-1]; {
		case e.Tag == 0:
			open = open[:len(open)-1]
		case e.Offset == function, e.Tag == dwarf.TagLexDwarfBlock, e.Tag == dwarf.TagInlinedSubroutine:
			b := &LocalScope{locals: l, entry: e}
			b.ranges, _ = l.data.Ranges(e) // without them it holds nothing
			if top.inner = append(top.inner, b); e.Children {
				open = append(open, b)
			}
			l.function = open[0].inner[0]
		case e.Tag == dwarf.TagVariable, e.Tag == dwarf.TagFormalParameter:
			top.variables = append(top.variables, e)
			fallthrough
		default:
			r.SkipChildren()
		}
	}
}

func (l *Locals) entry(at dwarf.Offset) *dwarf.Entry {
	if l.entries[at] == nil {
		r := l.data.Reader()
		r.Seek(at)
		if l.entries[at], _ = r.Next(); l.entries[at] == nil {
			l.entries[at] = &dwarf.Entry{}
		}
	}
	return l.entries[at]
}

// declaration returns the entry that has a variable's name and type.
func (l *Locals) declaration(e *dwarf.Entry) *dwarf.Entry {
	for range MaxReferences {
		if at, ok := e.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok {
			e = l.entry(at)
		}
	}
	return e
}

func (b *LocalScope) holds(addr uint64) bool {
	return slices.ContainsFunc(b.ranges, func(r [2]uint64) bool { return r[0] <= addr && addr < r[1] })
}

// ScopesAt returns the scopes that hold an address, the innermost first. Nil Locals have none.
func (l *Locals) ScopesAt(addr uint64) (scopes []*LocalScope) {
	if l == nil || l.function == nil {
		return nil
	}
	scopes = []*LocalScope{l.function}
	for i := 0; i < len(scopes); i++ {
		for _, inner := range scopes[i].inner {
			if inner.holds(addr) || len(inner.ranges) == 0 && inner.entry.Tag == dwarf.TagLexDwarfBlock {
				scopes = append(scopes, inner)
			}
		}
	}
	slices.Reverse(scopes)
	return scopes
}

// DeclaredOn names the scope's variables that are declared on a line.
func (b *LocalScope) DeclaredOn(line int32) (names []string) {
	for _, variable := range b.variables {
		declaration := b.locals.declaration(variable)
		if at, _ := declaration.Val(dwarf.AttrDeclLine).(int64); at == int64(line) && variable.Tag == dwarf.TagVariable && userName(declaration) != "" {
			names = append(names, userName(declaration))
		}
	}
	return names
}

// userName is empty for a variable of the compiler's or of a system library's.
func userName(declaration *dwarf.Entry) string {
	name, _ := declaration.Val(dwarf.AttrName).(string)
	if strings.HasPrefix(name, "_") || strings.Contains(name, ".") {
		return ""
	}
	return name
}

// CFA stands in Object.Register for the stack pointer before the call of the function.
const CFA = 255

// An Object is memory that a variable is or points to.
type Object struct {
	Name string
	Type Type
	// Its address is Offset plus a register, by DWARF's number, or else the word that is stored there.
	Register uint64
	Offset   int64
	Stored   bool
	Pointer  bool // the variable points to it
}

// Objects lists what the scope's variables lead to when the function is at pc.
func (b *LocalScope) Objects(pc uint64) (objects []Object) {
	defer forgiveDamage()
	l := b.locals
	frameBase, _, _ := evaluate(l.expression(l.function.entry, dwarf.AttrFrameBase, pc), 0)
	for _, variable := range b.variables {
		if _, fixed := variable.Val(dwarf.AttrLocation).([]byte); fixed && b != l.function && !b.holds(pc) {
			continue // such a location is only that of the variable while it is in scope
		}
		if object, ok := l.object(variable, pc, frameBase); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

func (l *Locals) object(variable *dwarf.Entry, pc uint64, frameBase int64) (o Object, ok bool) {
	declaration := l.declaration(variable)
	if o.Name, o.Type = userName(declaration), l.typeOf(declaration); o.Type.isPointer() {
		o.Type, o.Pointer = l.typeOf(o.Type.entry), true
	}
	if variable.Tag == dwarf.TagFormalParameter && declaration.Val(dwarf.AttrName) == nil && declaration.Val(dwarf.AttrArtificial) != nil {
		o.Name = "this" // gcc passes the variables of an OpenMP region as the members of such a parameter
	}
	if o.Name == "" || !o.Pointer && !o.Type.IsArray() && !o.Type.IsStruct() {
		return o, false
	}
	result, isValue, ok := evaluate(l.expression(variable, dwarf.AttrLocation, pc), frameBase)
	o.Stored = result&storedBit != 0
	result &^= storedBit
	o.Offset = result << (64 - probeShift) >> (64 - probeShift)
	o.Register = uint64(result-o.Offset)>>probeShift - probeBase
	if o.Pointer && !isValue {
		ok, o.Stored = ok && !o.Stored, true
	}
	return o, ok && o.Register <= CFA && (o.Pointer || !isValue)
}

func (l *Locals) expression(e *dwarf.Entry, attribute dwarf.Attr, pc uint64) []byte {
	var offset int64
	switch location := e.Val(attribute).(type) {
	case []byte:
		return location
	case int64:
		offset = location
	case uint64: // an index
		offset = l.listBase + int64(binary.LittleEndian.Uint32(l.offsets[l.listBase+4*int64(location):]))
	default:
		return nil
	}
	if found, err := l.lists.Find(int(offset), 0, l.base, pc, l.addrs); err == nil && found != nil {
		return found.Instr
	}
	return nil
}

// An expression is run on registers whose values tell them apart, in such a
// way that no sum or multiple of them looks like one.
const (
	probeShift = 40
	probeBase  = 1 << 10
	storedBit  = 1 << 60
)

func probe(register uint64) int64 { return int64(probeBase+register) << probeShift }

var probeRegisters = sync.OnceValue(func() (registers []*op.DwarfRegister) {
	for n := range uint64(32) {
		registers = append(registers, op.DwarfRegisterFromUint64(uint64(probe(n))))
		registers[n].FillBytes() // or Delve would, from several goroutines
	}
	return registers
})

// evaluate gives a variable's address, or with isValue the variable itself.
func evaluate(expression []byte, frameBase int64) (result int64, isValue, ok bool) {
	if len(expression) == 0 {
		return 0, false, false
	}
	state := op.NewDwarfRegisters(0, probeRegisters(), binary.LittleEndian, 0, 0, 0, 0)
	state.CFA, state.FrameBase = probe(CFA), frameBase
	result, pieces, err := op.ExecuteStackProgram(*state, expression, 8, func(word []byte, addr uint64) (int, error) {
		return copy(word, binary.LittleEndian.AppendUint64(nil, addr+storedBit)), nil
	})
	if len(pieces) == 1 && pieces[0].Kind != op.RegPiece {
		result = int64(pieces[0].Val)
	}
	return result, len(pieces) == 1 && pieces[0].Kind != op.AddrPiece, err == nil && len(pieces) <= 1
}
