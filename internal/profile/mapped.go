package profile

import "strings"

// VDSOPath is the name of the vDSO in every list of mappings.
const VDSOPath = "[vdso]"

// KernelPath is the module of the kernel proper, as perf names it.
const KernelPath = "[kernel.kallsyms]"

// MappedModule returns the module that a mapping's path stands for.
// Code in memory that has no file is Generated.
func MappedModule(path string) Module {
	switch {
	case path == VDSOPath:
		return Module{Path: path, Kind: VDSO}
	case strings.HasPrefix(path, KernelPath):
		return Module{Path: KernelPath, Kind: Kernel}
	case path == "[vsyscall]" || path == "[vectors]":
		return Module{Path: path, Kind: Kernel}
	case path == "" || path == "//anon":
		return Module{Path: "[anon]", Kind: Generated}
	}
	for _, prefix := range []string{"[", "/dev/zero", "/anon_hugepage", "/SYSV"} {
		if strings.HasPrefix(path, prefix) {
			return Module{Path: path, Kind: Generated}
		}
	}
	return Module{Path: path}
}

// InMapping returns the frame at a run-time address in m's Mapping.
func (b *Builder) InMapping(m Module, addr uint64) FrameID {
	id := b.Module(m)
	if m.Kind == Generated || m.Kind == Kernel {
		return b.Missed(id, NoSymbol)
	}
	return b.AtOffset(id, Offset(addr-m.Bias))
}
