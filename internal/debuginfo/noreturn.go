package debuginfo

import "cmp"

// NeverReturns reports whether the unit declares the function of this link name noreturn.
// Nothing else can tell that of a function in another module.
func (u *Unit) NeverReturns(link string) bool {
	return u.noReturn != nil && len(u.outline.noReturn) > 0 && u.noReturn()[link]
}

func (u *Unit) readNoReturn() map[string]bool {
	links := make(map[string]bool, len(u.outline.noReturn))
	var e entry
	for _, offset := range u.outline.noReturn {
		if u.entries.decode(offset, &e) != nil {
			continue
		}
		var decl Declaration
		// Without a link name, a C++ member's name could be that of some C function.
		if decl.complete(u.entries, &e); decl.link.unit == nil && !u.atFileScope(offset) {
			continue
		}
		links[cmp.Or(decl.LinkName(), decl.Name())] = true
	}
	delete(links, "")
	return links
}

func (u *Unit) atFileScope(offset uint64) bool {
	_, nested := scopeAround(u.outline.scopes, offset)
	return !nested
}
