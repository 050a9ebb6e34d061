package hpcrun

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Names within a measurement directory.
const (
	ProfileExt   = ".hpcrun"
	StructsDir   = "structs"
	StructureExt = ".hpcstruct"

	vdsoDir   = "vdso"
	vdsoExt   = ".vdso"
	gpuExt    = ".gpubin"
	kernelDir = "kernel_symbols"
	tableDir  = "logical"

	restrictedKernel = "[vmlinux]"
)

// Profiles returns the paths of a directory's profiles, sorted. There is at least one.
func Profiles(dir string) ([]string, error) {
	paths, err := list(dir, ProfileExt)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("%s: not a measurement directory: it holds no %s file", dir, ProfileExt)
	}
	return paths, err
}

// The fields of a profile's name, PROGRAM-RANK-THREAD-HOST-PID-GENERATION.hpcrun, from its end.
const (
	rankFromEnd   = 5
	threadFromEnd = 4
)

// firstStream is the thread number of a process's first GPU stream.
const firstStream = 500

func numberInName(profile string, fromEnd int) (number int, ok bool) {
	stem, isProfile := strings.CutSuffix(filepath.Base(profile), ProfileExt)
	fields := strings.Split(stem, "-")
	if !isProfile || len(fields) <= rankFromEnd {
		return 0, false
	}
	number, err := strconv.Atoi(fields[len(fields)-fromEnd])
	return number, err == nil
}

// RankInName returns the rank in a profile's name.
func RankInName(profile string) (rank int, ok bool) { return numberInName(profile, rankFromEnd) }

// MayBeOtherThread is false if a profile's name shows it to be a main thread's or a GPU stream's.
func MayBeOtherThread(profile string) bool {
	thread, ok := numberInName(profile, threadFromEnd)
	return !ok || 0 < thread && thread < firstStream
}

// HasTraces reports whether a directory holds any trace.
func HasTraces(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	names, _ := file.Readdirnames(0)
	return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, TraceExt) })
}

// IsSavedWithProfiles reports whether a file is one that hpcrun leaves beside
// its profiles: a log, a kernel's symbols or a table of logical frames.
func IsSavedWithProfiles(file string) bool {
	dir := filepath.Dir(file)
	if name := filepath.Base(dir); name == kernelDir || name == tableDir {
		dir = filepath.Dir(dir)
	} else if stem, isLog := strings.CutSuffix(file, ".log"); !isLog {
		return false
	} else if _, ok := RankInName(stem + ProfileExt); !ok {
		return false
	}
	_, err := Profiles(dir)
	return err == nil
}

// Structures returns the paths of the structure files that hpcprof would read, sorted.
func Structures(dir string) ([]string, error) {
	paths, err := list(filepath.Join(dir, StructsDir), StructureExt)
	if os.IsNotExist(err) {
		return nil, nil
	}
	return paths, err
}

func list(dir, ext string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	var paths []string
	for _, entry := range entries {
		// An archive made on macOS puts a "._" file of attributes beside each file.
		if strings.HasSuffix(entry.Name(), ext) && !strings.HasPrefix(entry.Name(), "._") && !entry.IsDir() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}

// A ModuleKind says what a name in a load map stands for.
type ModuleKind uint8

// The kinds of module.
const (
	CPUBinary    ModuleKind = iota // an executable or a shared library, at its own path
	VDSO                           // saved in the directory
	GPUBinary                      // saved in the directory
	Kernel                         // named by a saved symbol list, unless addresses were restricted
	LogicalTable                   // frames of Python code or GPU kernels, named by a saved table
)

// KindOf classifies a name of a load map.
//
// hpcrun's own files are known by their whole form, so that a library under
// some directory called "logical" is still a binary.
func KindOf(name string) ModuleKind {
	name = currentSpelling(name)
	dir, base := path.Base(path.Dir(name)), path.Base(name)
	switch {
	case name == restrictedKernel, dir == kernelDir && strings.HasPrefix(base, "vmlinux"):
		return Kernel
	case dir == tableDir && (!path.IsAbs(name) || isTableName(base)):
		return LogicalTable
	case strings.HasSuffix(base, gpuExt), strings.Contains(base, gpuExt+"."):
		return GPUBinary
	case dir == vdsoDir && strings.HasSuffix(base, vdsoExt):
		return VDSO
	default:
		return CPUBinary
	}
}

// currentSpelling rewrites the names that older releases gave the kernel: <vmlinux> and <vmlinux.HOST>.
func currentSpelling(name string) string {
	switch {
	case name == "<vmlinux>":
		return restrictedKernel
	case strings.HasPrefix(name, "<vmlinux.") && strings.HasSuffix(name, ">"):
		return path.Join(kernelDir, path.Base(name[1:len(name)-1]))
	}
	return name
}

func isTableName(base string) bool {
	kind, number, _ := strings.Cut(base, ".")
	return slices.Contains([]string{"python", "gpu-kernel"}, kind) && len(number) == 8
}

// IsBinary reports whether the module has machine code to analyse.
func (k ModuleKind) IsBinary() bool { return k == CPUBinary || k == VDSO || k == GPUBinary }

// BinaryName returns the name of the file that holds a module: all kernels of
// an Intel patch-token binary share one.
func BinaryName(name string) string {
	dir, base := path.Split(name)
	if stem, _, found := strings.Cut(base, gpuExt+"."); found {
		return dir + stem + gpuExt
	}
	return name
}

// Locate returns the path of a module's file. What hpcrun saved is taken from
// dir, even when the profile names the place where dir was during the run.
func Locate(dir, name string) string {
	name = BinaryName(currentSpelling(name))
	if !path.IsAbs(name) {
		return filepath.Join(dir, name)
	}
	if KindOf(name) != CPUBinary {
		saved := filepath.Join(dir, path.Base(path.Dir(name)), path.Base(name))
		if _, err := os.Stat(saved); err == nil {
			return saved
		}
	}
	return name
}
