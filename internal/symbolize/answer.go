package symbolize

import (
	"context"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
)

// Reasons beyond those of a profile and of finding a module.
const (
	NotAnAddress profile.Reason = "not an address"
	Anonymous    profile.Reason = "anonymous memory"
	NotCode      profile.Reason = "not code"
	NoSection    profile.Reason = "no section"
	NeedsLayout  profile.Reason = "needs readelf -eW"
	NoTypeInfo   profile.Reason = "no typeinfo"
)

// An Answer is what is known of one run-time address.
type Answer struct {
	Input       string         `json:"input,omitempty"` // only if it is no address
	Address     *Address       `json:"address,omitempty"`
	Module      string         `json:"module,omitempty"`
	LinkAddress *Address       `json:"link_address,omitempty"`
	Frames      []Frame        `json:"frames,omitempty"` // innermost first
	Type        string         `json:"type,omitempty"`
	Miss        profile.Reason `json:"miss,omitempty"`
}

// Code answers each line that is not blank with the frames of its address.
func (p *Process) Code(ctx context.Context, lines []string) ([]Answer, error) {
	answers, byModule, err := p.findModules(lines, false)
	for _, m := range p.modules {
		if err == nil && byModule[m] != nil {
			err = p.addFrames(ctx, m, byModule[m])
		}
	}
	return answers, err
}

// Types answers each line that is not blank with the C++ type whose typeinfo,
// or typeinfo name, is at exactly its address.
func (p *Process) Types(_ context.Context, lines []string) ([]Answer, error) {
	answers, byModule, err := p.findModules(lines, true)
	for m, placed := range byModule {
		for _, a := range placed {
			link, err := m.typeAt(uint64(*a.LinkAddress))
			if err != nil {
				return nil, err
			}
			if a.Type = p.typeName(link); link == "" {
				a.Miss = NoTypeInfo
			}
		}
	}
	return answers, err
}

func (p *Process) typeName(link string) string {
	if p.Finder.NoDemangle {
		return link
	}
	return strings.TrimPrefix(strings.TrimPrefix(names.Readable(link), "typeinfo for "), "typeinfo name for ")
}

// findModules finds each address's module and link-time address, or the reason that it has none.
func (p *Process) findModules(lines []string, data bool) ([]Answer, map[*module][]*Answer, error) {
	answers, byModule := make([]Answer, 0, len(lines)), map[*module][]*Answer{}
	for _, line := range lines {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		addr, ok := ParseAddress(line)
		if !ok {
			answers = append(answers, Answer{Input: line, Miss: NotAnAddress})
			continue
		}
		answers = append(answers, Answer{Address: new(Address(addr))})
		a := &answers[len(answers)-1]
		r, _ := p.space.Find(addr)
		if a.Miss = whyNot(r, data); r != nil && a.Miss != Anonymous {
			a.Module = r.module.identity.Path
		}
		if a.Miss != "" {
			continue
		}
		if err := p.open(r.module); err != nil {
			return nil, nil, err
		}
		if a.LinkAddress, a.Miss = r.locate(addr, data); a.Miss == "" {
			byModule[r.module] = append(byModule[r.module], a)
		}
	}
	return answers, byModule, nil
}

// whyNot gives the reason for a miss that the mapping alone shows, or "".
func whyNot(r *region, data bool) profile.Reason {
	switch {
	case r == nil:
		return profile.NoMapping
	case r.module == nil, r.bss && (!data || r.ImageEnd == 0):
		return Anonymous
	case !data && !r.exec:
		return NotCode
	case data && strings.HasPrefix(r.module.identity.Path, "["):
		return NoTypeInfo
	}
	return ""
}

func (r *region) locate(addr uint64, data bool) (*Address, profile.Reason) {
	m, mapping := r.module, r.Mapping
	if m.miss != nil {
		return nil, m.miss.Reason
	}
	hasSections := len(m.layout.Sections()) > 0
	if data && r.ImageEnd != 0 { // a copy of another module's typeinfo has no bytes in the file
		mapping = symtab.Mapping{Start: r.ImageStart, End: r.ImageEnd, NoOffset: true}
	} else if !r.exec && !hasSections {
		return nil, NeedsLayout
	}
	link, ok := m.layout.Locate(addr, mapping)
	switch {
	case ok:
		return new(Address(link)), ""
	case hasSections:
		return nil, NoSection
	}
	return nil, NeedsLayout
}

func (p *Process) addFrames(ctx context.Context, m *module, answers []*Answer) error {
	if listing := m.structure.Listing; listing != nil {
		for _, a := range answers {
			a.setFrames(p.listedFrames(listing.Table(), uint64(*a.LinkAddress)))
		}
		return nil
	}
	addrs := make([]uint64, len(answers))
	for i, a := range answers {
		addrs[i] = uint64(*a.LinkAddress)
	}
	stacks, err := m.resolver.Resolve(ctx, addrs)
	for i, stack := range stacks {
		answers[i].setFrames(stack.AppendFrames(nil))
	}
	return err
}

func (a *Answer) setFrames(frames []Frame) {
	if len(frames) == 0 || frames[0].Kind == Padding {
		a.Miss = profile.NoSymbol
	} else {
		a.Frames = frames
	}
}

func (p *Process) listedFrames(table *symtab.Table, addr uint64) []Frame {
	id, ok := table.Lookup(addr)
	if !ok {
		return nil
	}
	frame := Frame{Kind: Procedure, Name: table.Name(id), LinkName: table.Name(id), Start: new(Address(table.Entry(id).Start))}
	if !p.Finder.NoDemangle {
		frame.Name = names.Readable(frame.LinkName)
	}
	return []Frame{frame}
}
