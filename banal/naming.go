package banal

import (
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/symtab"
)

func (a *analyzer) setName(decl *debuginfo.Declaration) {
	link := strings.Clone(a.linkName(decl))
	a.result.LinkName = a.proc.asStub(link)
	a.result.Name = a.proc.nameFrom(link, func(link string) string { return a.readableName(link, decl) })
}

// linkName chooses among aliases the one that DWARF describes, so that a
// folded function has its name and its lines from the same source.
func (a *analyzer) linkName(decl *debuginfo.Declaration) string {
	if symbols := a.proc.symbols(); len(symbols) > 1 {
		for _, name := range []string{decl.Name(), decl.LinkName()} {
			if slices.ContainsFunc(symbols, func(s symtab.Symbol) bool { return s.Name == name }) {
				return name
			}
		}
	}
	return a.proc.mappedLink()
}

func (a *analyzer) readableName(link string, decl *debuginfo.Declaration) string {
	fortran := a.unit.Language().IsFortran()
	if parentLink, ok := names.Region(link); ok {
		parent := names.Readable(parentLink)
		if fortran && parent == parentLink {
			// gfortran puts a region's entry inside its parent's.
			if qualified := a.reader.QualifiedName(decl); strings.Contains(qualified, "::") {
				parent = qualified[:strings.LastIndex(qualified, "::")]
			}
		}
		return a.regionName(link, parent)
	}
	if a.nameBuffer = a.demangler.Append(a.nameBuffer[:0], link); string(a.nameBuffer) != link {
		return string(a.nameBuffer)
	}
	// Outside modules, Fortran's link names do not say what the source calls a procedure: MAIN__, damp.0.
	if fortran && decl.Name() != "" {
		return strings.Clone(a.reader.QualifiedName(decl)) + cloneTag(link)
	}
	return link
}

// cloneTag returns " [clone .isra.0]" for a link name with that suffix, as demangled names have it.
func cloneTag(link string) string {
	for i := range len(link) {
		for _, suffix := range []string{".isra.", ".constprop.", ".part."} {
			if strings.HasPrefix(link[i:], suffix) {
				return " [clone " + link[i:] + "]"
			}
		}
	}
	return ""
}

// NameIsProvisional reports whether analysis may give the procedure a name that
// is not the readable form of its link name or of an alias: it looks like an
// OpenMP region, or like Fortran outside a module.
func (p Proc) NameIsProvisional() bool {
	link := p.LinkName()
	stem, suffix, _ := strings.Cut(link, ".")
	_, region := names.Region(link)
	numbered := suffix != "" && suffix[0] >= '0' && suffix[0] <= '9'
	return p.record().unit != noUnit && (region || link == "_QQmain" || !strings.HasPrefix(link, "_Z") && (numbered || strings.HasSuffix(stem, "_")))
}
