package perf

import (
	"cmp"
	"math/bits"
	"path/filepath"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
	"github.com/loopscope/loopscope/internal/profile/callers"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A mapping is a file in an address space. The zero value is memory that holds no code.
type mapping struct {
	file *binaryFile
	profile.Mapping
}

// A binaryFile is a module, with what is read of it once it has been sampled.
type binaryFile struct {
	module  profile.Module
	sampled bool
	id      profile.ModuleID
	names   *symtab.PerfMap // of generated code
	object  *objfile.File
	sought  bool // object was looked for
	table   *callers.Table
}

func (s *session) userMapping(c *replayed) mapping {
	if c.Misc&perfdata.MiscMmapData != 0 {
		return mapping{}
	}
	path, deleted := strings.CutSuffix(c.Name, addrspace.DeletedSuffix)
	module, where := profile.MappedModule(path), profile.Mapping{Start: c.Start, End: c.End, Bias: c.Start - c.Offset}
	// perf inject --jit writes its files after the run, so their times say nothing.
	injected, _ := filepath.Match("jitted-*-*.so", filepath.Base(path))
	weighed := module.Kind == profile.Native && c.BuildID == "" && !injected
	switch module.Kind {
	case profile.Generated:
		module.Path, where = PerfMapPath(c.PID), profile.Mapping{}
	case profile.VDSO:
		where.Bias = c.Start
		fallthrough
	default:
		if !c.superseded {
			module.BuildID = cmp.Or(c.BuildID, s.BuildIDs[c.Name])
		}
		module.Replaced = module.BuildID == "" && (deleted || c.superseded)
		module.Evidence.LateID = module.BuildID != "" && weighed
	}
	if module.File = s.keptBinary(&c.Change); module.File != "" {
		weighed = false
	}
	if s.binaries[module] == nil {
		f := &binaryFile{module: module}
		if weighed {
			f.module.Evidence = s.evidence(c)
			f.module.Evidence.LateID = module.Evidence.LateID
		}
		s.binaries[module] = f
	}
	return mapping{s.binaries[module], where}
}

// enter adds a mapping's module to the profile.
func (s *session) enter(m mapping) {
	f := m.file
	if f.sampled {
		return
	}
	switch f.module.Kind {
	case profile.Generated:
		f.names = s.perfMap(f.module)
	case profile.VDSO:
		f.module.Image = s.vdsoImage(f.module.BuildID, m.Start)
	}
	f.module.Mapping = m.Mapping
	f.sampled, f.id = true, s.b.Module(f.module)
}

// object returns the binary of a module that was entered, or nil. Whoever attributes its frames says why.
func (s *session) object(f *binaryFile) *objfile.File {
	if !f.sought && s.options.Binaries != nil && f.module.Kind != profile.Generated {
		f.object, _ = s.options.Binaries.Object(f.module)
	}
	f.sought = true
	return f.object
}

// A resolvedAddress is what an address of an image stands for during some time.
type resolvedAddress struct {
	addr  uint64
	image *image
	span  addrspace.Span
	mapping
	step            *callers.Step // how to find the caller; nil until that is needed
	frame           profile.FrameID
	beforeSignalEnd bool
}

// startResolving sizes the cache by the recording, so that many small ones are cheap.
func (s *session) startResolving() {
	const fewest, most = 8, 15
	s.resolved = make([]resolvedAddress, 1<<min(max(bits.Len(uint(s.tally.samples)), fewest), most))
}

// resolve looks an address up. The result is valid until the next call.
func (s *session) resolve(in *image, time, addr uint64) *resolvedAddress {
	const spread = 0x9e3779b97f4a7c15
	p := &s.resolved[(addr+uint64(in.Serial)<<32)*spread>>40&uint64(len(s.resolved)-1)]
	if p.addr != addr || p.image != in || !p.span.Holds(time) {
		*p = resolvedAddress{addr: addr, image: in}
		switch {
		case in == &s.kernel.image:
			p.frame, p.span = s.kernelFrame(time, addr)
		case s.unordered:
			s.resolveUnordered(p, time)
		default:
			p.mapping, p.span, _ = in.Find(time, addr)
			p.frame = s.userFrame(p.mapping, addr)
		}
		p.beforeSignalEnd = s.endsSignal(p.mapping, addr+1)
	}
	return p
}

func (s *session) userFrame(m mapping, addr uint64) profile.FrameID {
	if m.file == nil {
		return s.b.Missed(profile.NoModule, profile.NoMapping)
	}
	s.enter(m)
	if m.file.module.Kind == profile.Native || m.file.module.Kind == profile.VDSO {
		return s.b.AtOffset(m.file.id, profile.Offset(addr-m.Bias))
	}
	if m.file.names != nil {
		if symbol, found := m.file.names.Lookup(addr); found {
			return s.b.Named(m.file.id, symbol.Name)
		}
	}
	return s.b.Missed(m.file.id, profile.NoSymbol)
}
