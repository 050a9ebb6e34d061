package debuginfo

// NeverReturns reports whether the unit declares the function of this link name noreturn.
// Nothing else can tell that of a function in another module.
func (u *Unit) NeverReturns(link string) bool {
	return u.noReturn != nil && len(u.outline.noReturn) > 0 && u.noReturn()[link]
}

// noReturns is what one unit's own entries say of functions that never return.
type noReturns struct {
	links   []string
	imports []reference // to the units that dwz moved declarations to
}

// gatherNoReturns takes in the units that are imported, and those that they import.
func (u *Unit) gatherNoReturns() map[string]bool {
	links, seen := map[string]bool{}, map[reference]bool{}
	for work := []noReturns{u.entries.readNoReturns(&u.outline)}; len(work) > 0; work = work[1:] {
		for _, link := range work[0].links {
			links[link] = true
		}
		for _, ref := range work[0].imports {
			if seen[ref] {
				continue
			}
			seen[ref] = true
			if imported, err := u.info.unitOf(ref, u.entries); err == nil && imported.noReturns != nil {
				work = append(work, imported.noReturns())
			}
		}
	}
	return links
}

func (u *unit) readNoReturns(o *outline) (found noReturns) {
	var e entry
	for _, offset := range o.noReturn {
		if u.decode(offset, &e) != nil {
			continue
		}
		if e.has(slotImport) {
			if ref := u.reference(e.values[slotImport]); ref.source != nil {
				found.imports = append(found.imports, ref)
			}
			continue
		}
		link, _ := u.text(&e, slotLinkageName) // an unreadable name is an unknown one
		// Without a link name, a C++ member's name could be that of some C function.
		if _, nested := scopeAround(o.scopes, offset); !e.has(slotLinkageName) && !nested {
			link, _ = u.text(&e, slotName)
		}
		if link != "" {
			found.links = append(found.links, link)
		}
	}
	return found
}
