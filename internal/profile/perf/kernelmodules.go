package perf

import (
	"debug/elf"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
)

// A moduleFile is the .ko of a kernel module. Where the loader put each section
// is not recorded, and varies with the kernel, so addresses are carried over by
// symbol: the same distance into the function that kallsyms names.
type moduleFile struct {
	module    profile.Module
	functions map[string]inFile
}

// inFile is a function's place in its file. Its size is 0 if several have its name.
type inFile struct{ addr, size uint64 }

// openModuleFile returns nil unless a build ID vouches for the file.
func (s *session) openModuleFile(part kernelPart) *moduleFile {
	id := part.buildID
	if id == "" || part.tag == "" || s.options.Binaries == nil {
		return nil
	}
	// Distributions compress the module itself, but not its debug file.
	debugFile := objfile.DebugPath(objfile.SystemDebugDir, id)
	for _, path := range []string{part.path, debugFile} {
		object, err := s.options.Binaries.Object(profile.Module{Path: path, BuildID: id, Kind: profile.Kernel})
		if err == nil && object.Relocatable() {
			module := profile.Module{Path: part.module.Path, Kind: profile.Kernel, BuildID: id, File: object.Path}
			return &moduleFile{module, functionsOf(object)}
		}
	}
	return nil
}

func functionsOf(object *objfile.File) map[string]inFile {
	functions := map[string]inFile{}
	symbols := object.Symbols(elf.SHT_SYMTAB)
	for i := range symbols.Len() {
		if sym := symbols.At(i); sym.Type == elf.STT_FUNC && symbols.InCode(sym) {
			name := strings.Clone(symbols.Name(sym))
			if _, twice := functions[name]; twice {
				sym.Size = 0
			}
			functions[name] = inFile{sym.Addr, sym.Size}
		}
	}
	return functions
}

// locate returns the file's address for a recorded one in a symbol.
func (f *moduleFile) locate(symbol symtab.Symbol, addr uint64) (profile.Address, bool) {
	if f == nil {
		return 0, false
	}
	function, into := f.functions[symbol.Name], addr-symbol.Addr
	return profile.Address(function.addr + into), into < function.size
}
