package hpcrun

import (
	"path"
	"strings"

	"github.com/loopscope/loopscope/internal/hpctoolkit/hpcrun"
	"github.com/loopscope/loopscope/internal/profile"
)

// A module turns the addresses of one load module into frames.
type module struct {
	frame  func(hpcrun.Node) profile.Frame
	native *profile.Module // nil unless it is a file outside the measurement directory
}

// module returns what an ID of the file at hand stands for, or nil if its load map lacks it.
func (m *merger) module(id hpcrun.ModuleID) *module {
	if mod := m.loaded[id]; mod != nil {
		return mod
	}
	name, listed := m.names[id]
	if !listed {
		return nil
	}
	if m.modules[name] == nil {
		m.modules[name] = m.newModule(name)
	}
	if native := m.modules[name].native; native != nil {
		native.Evidence = m.process.Evidence(name == m.program)
		m.builder.Module(*native) // which keeps the earliest
	}
	m.loaded[id] = m.modules[name]
	return m.loaded[id]
}

func (m *merger) newModule(name string) *module {
	file := hpcrun.Locate(m.dir, name)
	switch hpcrun.KindOf(name) {
	case hpcrun.Kernel:
		return m.kernel(name, file)
	case hpcrun.LogicalTable:
		return m.logical(name, file)
	}
	return m.binary(Module(m.dir, name))
}

// Module returns the module of a binary in the load maps of a measurement directory.
func Module(dir, name string) profile.Module {
	m := profile.Module{Path: name, File: hpcrun.Locate(dir, name), Measurements: dir}
	switch kind := hpcrun.KindOf(name); {
	case kind == hpcrun.GPUBinary:
		m.Kind = profile.GPU
	case kind == hpcrun.VDSO:
		m.Kind = profile.VDSO
	case m.File == name:
		m.File = ""
	}
	return m
}

func (m *merger) binary(binary profile.Module) *module {
	id := m.builder.Module(binary)
	var native *profile.Module
	if binary.File == "" {
		native = &binary
	}
	return &module{native: native, frame: func(n hpcrun.Node) profile.Frame {
		flat := !n.Unwound && binary.Kind == profile.GPU
		return profile.Frame{Kind: profile.AtAddress, Module: id, Address: profile.Address(n.Addr), Flat: flat}
	}}
}

// logical makes one module of the tables of one kind, of which each process has its own.
func (m *merger) logical(name, file string) *module {
	id := m.builder.Module(profile.Module{Path: strings.TrimSuffix(name, path.Ext(name)), Kind: profile.Generated})
	table, err := hpcrun.ReadTable(file)
	if err != nil {
		m.builder.Warn("frames are left unnamed: %v", err)
	}
	return &module{frame: func(n hpcrun.Node) profile.Frame {
		record, line, ok := table.Find(n.Addr)
		switch {
		case !ok || record.Function == "" && record.File == "":
			return unnamed(id)
		case record.Function == "" && !m.verbatim:
			record.Function = "<top level of " + path.Base(record.File) + ">"
		}
		if line == 0 && !m.verbatim {
			line = record.Line
		}
		return profile.Frame{Kind: profile.Named, Module: id, Name: record.Function, File: record.File, Line: int32(line), FirstLine: int32(record.Line)}
	}}
}

func unnamed(id profile.ModuleID) profile.Frame {
	return profile.Frame{Kind: profile.Missed, Module: id, Reason: profile.NoSymbol}
}
