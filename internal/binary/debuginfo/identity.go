package debuginfo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unsafe"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/names"
)

// UnknownName stands for an inlined function that has no name, or whose name is in a missing file.
const UnknownName = "<unknown inlined function>"

// A Declaration is what the entries of a function say of it.
type Declaration struct {
	File inline.StringID
	Line int32

	link, name lazyText
	unit       *unit // of the last entry in the chain, which stands in the function's scope
	offset     uint64
}

// A lazyText is a string attribute that has not been followed: doing so misses the cache, and is often needless.
type lazyText struct {
	unit  *unit // nil if the attribute is absent
	value value
}

func (t lazyText) String() string {
	if t.unit == nil {
		return ""
	}
	text, _ := t.unit.resolveString(t.value, t.unit.source.info) // an unreadable name is an unknown one
	return text
}

// LinkName is empty if none is recorded. It points into the file.
func (decl *Declaration) LinkName() string { return decl.link.String() }

// Name is as in the source, unqualified. It points into the file.
func (decl *Declaration) Name() string { return decl.name.String() }

// declaration follows an entry to its origin and specification; the nearest
// to give an attribute wins. A file number is read in the unit that holds it.
func (d *Info) declaration(from *unit, ref reference) (Declaration, error) {
	var decl Declaration
	var e entry
	for hops := 0; ref.source != nil; hops++ {
		if hops > MaxReferences {
			return decl, fmt.Errorf("the entry at %#x is more than %d references from its declaration", ref.offset, MaxReferences)
		}
		u, err := d.unitOf(ref, from)
		if err == nil {
			err = u.decode(ref.offset, &e)
		}
		if err != nil {
			return decl, err
		}
		decl.complete(u, &e)
		decl.unit, decl.offset = u, ref.offset
		from, ref = u, u.next(&e)
	}
	return decl, nil
}

func (decl *Declaration) complete(u *unit, e *entry) {
	if decl.File == 0 && e.has(slotDeclFile) {
		decl.File = u.files.id(e.number(slotDeclFile))
	}
	if decl.Line == 0 {
		decl.Line = lineNumber(e.number(slotDeclLine))
	}
	if decl.link.unit == nil && e.has(slotLinkageName) {
		decl.link = lazyText{u, e.values[slotLinkageName]}
	}
	if decl.name.unit == nil && e.has(slotName) {
		decl.name = lazyText{u, e.values[slotName]}
	}
}

func lineNumber(n uint64) int32 { return max(0, int32(n)) }

// QualifiedName returns a function's name behind those of its namespaces,
// modules, classes and enclosing functions. A lambda is told by its place.
func (r *Reader) QualifiedName(decl *Declaration) string {
	name := decl.Name()
	if name == "" || decl.unit.language.IsC() {
		return name
	}
	if decl.unit.language.IsFortran() {
		name = withoutMasterPrefix(name)
	}
	parts := append(r.nameParts[:0], name)
	for at := *decl; len(parts) < maxScopes; {
		around, ok := scopeAround(at.unit.scopes(), at.offset)
		if !ok {
			break
		}
		outer, err := r.info.declaration(at.unit, reference{at.unit.source, around.offset})
		if err != nil {
			break
		}
		if len(parts) == 1 && decl.Line == 0 && around.role == roleType {
			decl.File, decl.Line = outer.File, outer.Line // gcc places a lambda's class only
		}
		parts = append(parts, r.scopeName(around.role, &outer, &at))
		at = outer
	}
	slices.Reverse(parts)
	r.nameParts = parts
	return strings.Join(parts, "::")
}

// withoutMasterPrefix names gfortran's "master.0.reset", the body that a procedure shares with its ENTRYs.
func withoutMasterPrefix(name string) string {
	if parts := strings.SplitN(name, ".", 3); len(parts) == 3 && parts[0] == "master" {
		return parts[2] + " [master of its entries]"
	}
	return name
}

func (r *Reader) scopeName(kind role, scope, member *Declaration) string {
	switch name := scope.Name(); {
	case name != "" && !strings.HasPrefix(name, "<lambda"):
		return name
	case kind == roleNamespace:
		return "(anonymous namespace)"
	case kind != roleType || !strings.HasPrefix(member.Name(), "operator()"):
		return "{unnamed}"
	}
	if line := cmp.Or(scope.Line, member.Line); line != 0 {
		return fmt.Sprintf("{lambda at %s:%d}", path.Base(r.info.Strings.Get(cmp.Or(scope.File, member.File))), line)
	}
	return "{lambda}"
}

// A callee is the part of an inline.Call that all instances of a function share.
type callee struct {
	key, name, file inline.StringID
	line            int32
}

// A calleeSlot caches the callee at one origin. The next one that hashes there replaces it.
type calleeSlot struct {
	origin uint64 // its source and offset; never 0
	callee
}

const calleeBits = 14

func (r *Reader) callee(from *unit, ref reference) (callee, error) {
	origin := uint64(1)
	if ref.source != nil {
		origin = uint64(ref.source.id)<<44 | ref.offset%(1<<44)
	}
	if r.callees == nil {
		r.callees = new([1 << calleeBits]calleeSlot)
	}
	const goldenRatio = 0x9e3779b97f4a7c15
	slot := &r.callees[origin*goldenRatio>>(64-calleeBits)]
	if slot.origin != origin {
		decl, err := r.info.declaration(from, ref)
		if err != nil {
			return callee{}, err
		}
		*slot = calleeSlot{origin, r.namedCallee(&decl)}
	}
	return slot.callee, nil
}

// namedCallee prefers a demangled link name. One that is not mangled is an
// assembler's alias, such as __GI_malloc, and the source's name says more.
func (r *Reader) namedCallee(decl *Declaration) callee {
	key := r.info.intern(decl.link)
	name := r.info.Strings.Readable(key, r.demangle)
	if name == key && (decl.name.unit != nil || key == 0) {
		name = r.sourceName(decl)
		key = cmp.Or(key, name)
		// clang inlines a region's body into its wrapper, whose name has the directive's line.
		if parent, ok := names.Region(r.info.Strings.Get(name)); ok {
			name = r.info.Strings.Intern(names.RegionName(names.Readable(parent), 0))
		}
	}
	if r.info.NoDemangle {
		name = key
	}
	return callee{key, name, decl.File, decl.Line}
}

func (r *Reader) sourceName(decl *Declaration) inline.StringID {
	table := r.info.Strings
	var id inline.StringID
	if decl.name.unit != nil && decl.unit.language.IsC() {
		id = r.info.intern(decl.name)
	} else {
		id = table.Intern(r.QualifiedName(decl))
	}
	if id == 0 {
		return table.Intern(UnknownName)
	}
	return id
}

// intern remembers names by their place in .debug_str. Every unit that
// inlines a template names it again, and the name can take kilobytes.
func (d *Info) intern(name lazyText) inline.StringID {
	offset := name.value.number
	if name.value.class != classStrp || name.unit.source != d.main || offset >= min(1<<32, uint64(len(d.main.str))) {
		return d.Strings.Intern(name.String())
	}
	slot := &d.nameIDs[offset/bytesPerNameID]
	// Reading a fresh page first would take a second fault, and interrupt the other cores, when it is written.
	if known := slot.Add(0); known>>32 == offset && uint32(known) != 0 {
		return inline.StringID(known)
	}
	id := d.Strings.Intern(name.String())
	slot.Store(offset<<32 | uint64(id))
	return id
}

// demangle's result is valid until the next call.
func (r *Reader) demangle(link string) string {
	r.nameBuffer = r.demangler.Append(r.nameBuffer[:0], link)
	return unsafe.String(unsafe.SliceData(r.nameBuffer), len(r.nameBuffer))
}

// namer is a Reader's scratch space for names.
type namer struct {
	callees    *[1 << calleeBits]calleeSlot
	demangler  names.Demangler
	nameBuffer []byte
	nameParts  []string
}
