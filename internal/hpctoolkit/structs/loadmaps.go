package structs

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
	measured "github.com/loopscope/loopscope/internal/profile/hpcrun"
)

// A module is one binary of the load maps, with what the profiles show of its code.
type module struct {
	name     string // as hpcprof will look for it
	flagged  bool
	evidence profile.Evidence // of the earliest process that flagged it
	frames   map[uint64]role  // by address
}

type role uint8

const (
	caller role = 1 << iota
	sampled
)

func (m *module) isGPU() bool { return hpcrun.KindOf(m.name) == hpcrun.GPUBinary }

func (m *module) addresses(want role) []uint64 {
	var list []uint64
	for addr, has := range m.frames {
		if has&want != 0 {
			list = append(list, addr)
		}
	}
	slices.Sort(list)
	return list
}

// A moduleSet has the modules of one worker's share of the profiles. Sets merge in any order.
type moduleSet struct {
	reader    hpcrun.Reader
	processes measured.Processes
	modules   map[string]*module // by the name in a load map; nil for what is no binary
	byID      map[hpcrun.ModuleID]*module
	roles     []role
}

// readLoadMaps returns the flagged modules by name, and warnings of the profiles left out.
func readLoadMaps(ctx context.Context, dir string, withFrames bool, o Options) ([]*module, []string, error) {
	files, err := hpcrun.Profiles(dir)
	if err != nil {
		return nil, nil, err
	}
	bar := progress.New(o.Progress, "reading profiles", int64(len(files)))
	defer bar.Close()
	sets, failures := make([]moduleSet, parallel.Workers(o.Binary.Jobs, len(files))), make([]error, len(files))
	err = parallel.ForWorker(ctx, o.Binary.Jobs, len(files), func(worker, i int) error {
		failures[i] = sets[worker].add(files[i], withFrames)
		bar.Add(1)
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	var skipped hpcrun.Skipped
	for _, failure := range failures {
		if failure != nil {
			skipped.Add(failure)
		}
	}
	if skipped.Count == len(files) {
		return nil, nil, skipped.Err()
	}
	return flaggedModules(sets), skipped.Warnings(), nil
}

func (s *moduleSet) add(path string, withFrames bool) error {
	if !withFrames {
		loadMap, err := s.reader.ReadLoadMap(path)
		if err == nil {
			s.addLoadMap(loadMap)
		}
		return err
	}
	p, err := s.reader.Read(path)
	if err == nil {
		s.addLoadMap(p.Modules)
		s.addFrames(p)
		s.addEvidence(p, s.processes.Of(path))
	}
	return err
}

func (s *moduleSet) addLoadMap(entries []hpcrun.Module) {
	if s.modules == nil {
		s.modules, s.byID = map[string]*module{}, map[hpcrun.ModuleID]*module{}
	}
	clear(s.byID)
	for _, entry := range entries {
		m, seen := s.modules[entry.Name]
		if !seen {
			if entry.Name != "" && hpcrun.KindOf(entry.Name).IsBinary() {
				m = &module{name: hpcrun.BinaryName(entry.Name), frames: map[uint64]role{}}
			}
			s.modules[entry.Name] = m
		}
		if m != nil {
			m.flagged = m.flagged || entry.Flags&hpcrun.AnalyzeFlag != 0
			s.byID[entry.ID] = m
		}
	}
}

func (s *moduleSet) addEvidence(p *hpcrun.Profile, process measured.Process) {
	program := p.Text(hpcrun.ProgramPath)
	for _, entry := range p.Modules {
		if m := s.byID[entry.ID]; m != nil && entry.Flags&hpcrun.AnalyzeFlag != 0 {
			m.keepEarlier(process.Evidence(entry.Name == program))
		}
	}
}

func (m *module) keepEarlier(e profile.Evidence) {
	if e.Precedes(m.evidence) {
		m.evidence = e
	}
}

func (s *moduleSet) addFrames(p *hpcrun.Profile) {
	s.roles = append(s.roles[:0], make([]role, len(p.Nodes))...)
	for _, v := range p.Values {
		s.roles[v.Node] |= sampled
	}
	for _, n := range p.Nodes {
		// Below an interrupted instruction stands the kernel or a state, and that is no call.
		if n.Parent != hpcrun.NoParent && s.byID[n.Module] != nil {
			s.roles[n.Parent] |= caller
		}
	}
	for i, n := range p.Nodes {
		if m := s.byID[n.Module]; m != nil && m.frames[n.Addr]&s.roles[i] != s.roles[i] {
			m.frames[n.Addr] |= s.roles[i]
		}
	}
}

func flaggedModules(sets []moduleSet) []*module {
	all := map[string]*module{}
	for _, s := range sets {
		for _, m := range s.modules {
			switch {
			case m == nil:
			case all[m.name] == nil:
				all[m.name] = m
			default:
				all[m.name].absorb(m)
			}
		}
	}
	flagged := slices.DeleteFunc(slices.Collect(maps.Values(all)), func(m *module) bool { return !m.flagged })
	slices.SortFunc(flagged, func(a, b *module) int { return strings.Compare(a.name, b.name) })
	return flagged
}

func (m *module) absorb(other *module) {
	m.flagged = m.flagged || other.flagged
	m.keepEarlier(other.evidence)
	for addr, has := range other.frames {
		m.frames[addr] |= has
	}
}
