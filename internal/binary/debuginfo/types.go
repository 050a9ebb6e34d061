package debuginfo

import (
	"debug/dwarf"
	"strings"

	"github.com/go-delve/delve/pkg/dwarf/godwarf"
)

// A Type is a variable's, without typedefs and qualifiers. Its members are read when
// asked for: Delve's ReadType would read every type that a C++ class leads to.
type Type struct {
	locals *Locals
	entry  *dwarf.Entry // nil if unknown
}

func (l *Locals) typeOf(e *dwarf.Entry) Type {
	for range MaxReferences {
		at, ok := e.Val(dwarf.AttrType).(dwarf.Offset)
		if !ok {
			break
		}
		switch found := l.entry(at); found.Tag {
		case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType:
			e = found
		default:
			return Type{l, found}
		}
	}
	return Type{}
}

func (t Type) is(tag dwarf.Tag) bool { return t.entry != nil && t.entry.Tag == tag }

func (t Type) isPointer() bool {
	return t.is(dwarf.TagPointerType) || t.is(dwarf.TagReferenceType) || t.is(dwarf.TagRvalueReferenceType)
}

// IsStruct reports whether the type is a structure or a class.
func (t Type) IsStruct() bool { return t.is(dwarf.TagStructType) || t.is(dwarf.TagClassType) }

// IsArray reports whether the type is an array.
func (t Type) IsArray() bool { return t.is(dwarf.TagArrayType) }

// Size gives the bytes of a structure, a scalar or an array of scalars, or 0 if they are not stated.
func (t Type) Size() (size int64) {
	defer forgiveDamage()
	if t.entry == nil {
		return 0
	} else if t.IsArray() && t.locals.typeOf(t.entry).is(dwarf.TagBaseType) {
		if array, err := godwarf.ReadType(t.locals.data, 0, t.entry.Offset, map[dwarf.Offset]godwarf.Type{}); err == nil {
			return max(0, array.Size())
		}
	}
	size, _ = t.entry.Val(dwarf.AttrByteSize).(int64)
	return size
}

// PointerAt describes a pointer at an offset in an object of this type: the members that
// lead to it, less a library's private ones, and the type that it points to.
// A Fortran array's descriptor is such an object, with no members.
func (t Type) PointerAt(offset int64) (members []string, target Type, ok bool) {
	defer forgiveDamage()
	private := false
	for range MaxReferences {
		switch {
		case t.isPointer():
			return members, t.locals.typeOf(t.entry), offset%8 == 0
		case t.IsArray() && t.entry.Val(dwarf.AttrDataLocation) != nil:
			return members, t.locals.typeOf(t.entry), offset == 0
		case t.IsArray():
			if t = t.locals.typeOf(t.entry); t.Size() > 0 {
				offset %= t.Size()
			}
		case t.IsStruct() && t.entry.Val(dwarf.AttrDeclaration) != nil: // clang leaves a library's classes to that library
			return members, Type{}, offset == 0
		case t.IsStruct() && offset < t.Size():
			member, start := t.memberAt(offset)
			name, _ := member.Val(dwarf.AttrName).(string)
			if private = private || strings.HasPrefix(name, "_M_") || strings.HasPrefix(name, "__"); name != "" && !private {
				members = append(members, name)
			}
			t, offset = t.locals.typeOf(member), offset-start
		default:
			return nil, Type{}, false
		}
	}
	return nil, Type{}, false
}

// memberAt returns the last member or base class that starts at or before an offset.
func (t Type) memberAt(offset int64) (member *dwarf.Entry, start int64) {
	member = &dwarf.Entry{}
	r := t.locals.data.Reader()
	r.Seek(t.entry.Offset)
	if e, _ := r.Next(); !e.Children {
		return member, 0
	}
	for e, err := r.Next(); err == nil && e != nil && e.Tag != 0; e, err = r.Next() {
		if at, ok := e.Val(dwarf.AttrDataMemberLoc).(int64); ok && at <= offset && at >= start {
			member, start = e, at
		}
		r.SkipChildren()
	}
	return member, start
}
