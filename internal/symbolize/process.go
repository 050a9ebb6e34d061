package symbolize

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// A Process is an address space whose modules are opened when first asked about.
// It serves one goroutine, and lasts until its Finder is closed.
type Process struct {
	Finder *modules.Finder
	Slice  string // of a fat Mach-O file: an architecture or a UUID

	space   addrspace.Space[*region]
	modules []*module // in the order of their mappings
	byKey   map[moduleKey]*module
	maps    []byte           // as it was read
	saved   profile.Evidence // of when that was; zero for a running process
}

// A deleted file and its successor can be mapped side by side.
type moduleKey struct {
	path  string
	inode uint64
}

type region struct {
	symtab.Mapping
	module *module // nil for anonymous memory
	exec   bool
	bss    bool // anonymous, but part of the module's image
}

// ReadMaps adds the mappings in a copy of /proc/PID/maps.
func (p *Process) ReadMaps(path string) error {
	p.saved = profile.EvidenceAt(path)
	_, err := p.readMaps(path)
	return err
}

func (p *Process) readMaps(path string) (mappings []addrspace.Mapping, err error) {
	file, err := input.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // it was only read
	var content bytes.Buffer
	if mappings, err = addrspace.ParseMaps(path, io.TeeReader(file, &content)); err != nil {
		return nil, err
	}
	p.maps = content.Bytes()
	for rest := mappings; len(rest) > 0; {
		n := imageLength(rest)
		p.addImage(rest[:n])
		rest = rest[n:]
	}
	return mappings, nil
}

// imageLength counts the mappings, from the first, that come from loading one file.
func imageLength(mappings []addrspace.Mapping) int {
	first, last := mappings[0], mappings[0]
	for i, m := range mappings[1:] {
		sameFile := m.Path == first.Path && m.Inode == first.Inode && m.Offset >= last.Offset && m.Start >= last.End
		zeroFill := m.Path == "" && m.Start == mappings[i].End && !m.Exec
		if first.Path == "" || !sameFile && !zeroFill {
			return i + 1
		}
		if sameFile {
			last = m
		}
	}
	return len(mappings)
}

func (p *Process) addImage(image []addrspace.Mapping) {
	first := image[0]
	var m *module
	if first.Path != "" {
		m = p.module(first.Path, first.Inode)
		m.identity.Replaced, m.identity.Evidence = first.Deleted, p.saved.Of(first.Device, first.Inode)
	}
	for _, mapping := range image {
		r := &region{module: m, exec: mapping.Exec, bss: mapping.Path == ""}
		r.Start, r.End, r.Offset = mapping.Start, mapping.End, mapping.Offset
		if first.Offset == 0 {
			r.ImageStart, r.ImageEnd = first.Start, image[len(image)-1].End
		}
		if m != nil && r.exec {
			m.code = append(m.code, r.Mapping)
		}
		p.space.Map(r.Start, r.End, r)
	}
}

func (p *Process) module(path string, inode uint64) *module {
	key := moduleKey{path, inode}
	if p.byKey[key] == nil {
		if p.byKey == nil {
			p.byKey = map[moduleKey]*module{}
		}
		p.byKey[key] = &module{identity: profile.Module{Path: path}, inode: inode}
		p.modules = append(p.modules, p.byKey[key])
	}
	return p.byKey[key]
}

// ReadLive adds the mappings of a running process. Its own view of a file is
// used where ours differs: in a container, or after the file was replaced.
func (p *Process) ReadLive(pid int) error {
	dir := fmt.Sprintf("/proc/%d", pid)
	mappings, err := p.readMaps(dir + "/maps")
	if os.IsNotExist(err) {
		return fmt.Errorf("there is no process %d", pid)
	}
	for _, mapping := range mappings {
		m := p.byKey[moduleKey{mapping.Path, mapping.Inode}]
		if !mapping.Exec || mapping.Inode == 0 || m == nil || p.Finder.SymFS != "" || hasInode(mapping.Path, mapping.Inode) {
			continue
		}
		for _, path := range []string{dir + "/root" + mapping.Path, dir + "/exe", fmt.Sprintf("%s/map_files/%x-%x", dir, mapping.Start, mapping.End)} {
			if m.identity.File == "" && hasInode(path, mapping.Inode) {
				m.identity.File = path
			}
		}
	}
	return err
}

func hasInode(path string, inode uint64) bool {
	info, err := os.Stat(path)
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Ino == inode
}

// AddModule adds a module given as PATH@START-END, in place of whatever was there.
func (p *Process) AddModule(spec string) error {
	at := strings.LastIndexByte(spec, '@')
	low, high, _ := strings.Cut(spec[at+1:], "-")
	start, hasStart := ParseAddress(low)
	end, hasEnd := ParseAddress(high)
	if at <= 0 || !hasStart || !hasEnd || start >= end {
		return fmt.Errorf("module %s: write it as PATH@START-END, in hexadecimal, with START below END", spec)
	}
	m := p.module(spec[:at], 0)
	m.ranges = append(m.ranges, spec[at+1:])
	p.space.Map(start, end, &region{Mapping: symtab.Mapping{Start: start, End: end, NoOffset: true}, module: m, exec: true})
	return nil
}

// Notes returns what the user should be told about the modules that were opened.
func (p *Process) Notes() (notes []string) {
	for _, m := range p.modules {
		if m.miss != nil && m.hasCode() {
			notes = append(notes, m.miss.Detail)
		}
		if m.structure != nil {
			notes = append(notes, m.structure.Notes(false)...)
		}
	}
	return notes
}
