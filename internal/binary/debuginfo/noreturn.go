package debuginfo

// NeverReturns reports whether the unit declares the function of this link name noreturn.
// Nothing else can tell that of a function in another module.
func (u *Unit) NeverReturns(link string) bool {
	if u.noReturn == nil { // its entries were not read
		return false
	}
	if len(u.outline.noReturn) > 0 && u.noReturn()[link] {
		return true
	}
	return u.outline.imports && u.info.movedNoReturns()[link]
}

// readMovedNoReturns reads the declarations that dwz moved to partial units. They hold for every
// unit that imports any: one pass is cheaper than following each unit's thousands of imports.
func (d *Info) readMovedNoReturns() map[string]bool {
	links := map[string]bool{}
	var scratch Unit
	for _, s := range []*source{d.main, d.main.supplementary} {
		if s == nil {
			continue
		}
		for _, h := range s.headers {
			if h.version >= 5 && h.kind != unitPartial {
				continue
			}
			u := &scratch.main
			// In a damaged unit, functions are taken to return.
			if u.openInto(s, h, &scratch.mainAbbrevs, false) == nil && u.isPartial() && scratch.outline.scan(u) == nil {
				u.addNoReturns(links, &scratch.outline)
			}
		}
	}
	return links
}

func (u *unit) addNoReturns(links map[string]bool, o *outline) map[string]bool {
	var e entry
	for _, offset := range o.noReturn {
		if u.decode(offset, &e) != nil {
			continue
		}
		link, _ := u.text(&e, slotLinkageName) // an unreadable name is an unknown one
		// Without a link name, a C++ member's name could be that of some C function.
		if _, nested := scopeAround(o.scopes, offset); !e.has(slotLinkageName) && !nested {
			link, _ = u.text(&e, slotName)
		}
		if link != "" {
			links[link] = true
		}
	}
	return links
}
