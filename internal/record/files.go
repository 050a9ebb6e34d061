//go:build linux && (amd64 || arm64)

package record

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
	"github.com/loopscope/loopscope/internal/profile/callers"
	"github.com/loopscope/loopscope/internal/profile/perf"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// A mappedFile is a binary that a process mapped. It is held open from then on, so that it can
// be read when it is first sampled, whatever has become of its path.
type mappedFile struct {
	generated bool
	identity  perfdata.Change // its path, and its build ID or inode
	file      *os.File        // nil if the one that was mapped cannot be had
	opened    os.FileInfo
	object    *objfile.File
	table     *callers.Table // nil until it is sampled
}

// A fileKey is what the kernel says of a mapped file, and what shows that one was overwritten.
type fileKey struct {
	path, buildID     string
	inode, generation uint64
	modified          int64
}

// files are the binaries of a recording.
type files struct {
	known map[fileKey]*mappedFile
	*keeper
}

func newFiles(recording string, say func(string)) *files {
	return &files{map[fileKey]*mappedFile{}, newKeeper(recording, say)}
}

// identify returns the file of a mapping, and completes the mapping's record with what tells its build.
func (fs *files) identify(c *perfdata.Change) *mappedFile {
	const mostKnown = 512 // those that are still mapped live on, and the others are closed
	path := strings.TrimSuffix(c.Name, addrspace.DeletedSuffix)
	key, kind := fileKey{path: path, buildID: c.BuildID, inode: c.Inode, generation: c.Generation}, profile.MappedModule(path).Kind
	if kind == profile.Native && c.BuildID == "" {
		if info, err := os.Stat(path); err == nil && inodeOf(info) == c.Inode {
			key.modified = info.ModTime().UnixNano()
		}
	}
	f := fs.known[key]
	if f == nil {
		if f = (&mappedFile{identity: *c, generated: kind == profile.Generated}); kind == profile.Native {
			f.open(path, c.PID)
		} else if kind == profile.VDSO {
			f.openVDSO()
		}
		if len(fs.known) == mostKnown {
			clear(fs.known)
		}
		fs.known[key] = f
	}
	if c.Name, c.BuildID, c.Generation = f.identity.Name, f.identity.BuildID, f.identity.Generation; kind == profile.VDSO {
		c.Offset = 0
	}
	return f
}

func inodeOf(info os.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// open finds the file at its path or, if another has taken that already, through the process.
func (f *mappedFile) open(path string, pid int32) {
	id := &f.identity
	for _, candidate := range []string{
		path, procPath(pid, "exe"), procPath(pid, "root"+path), mappedFilePath(pid, id),
	} {
		if f.tryOpen(candidate) {
			f.object.Path, id.Name, id.BuildID = path, path, f.object.BuildID
			if id.BuildID == "" && mayChange(path) { // the copy's name must tell it from a file that overwrites it
				id.Generation = uint64(f.opened.ModTime().UnixNano())
			}
			runtime.AddCleanup(f, func(object *objfile.File) { _ = object.Close() }, f.object)
			return
		}
	}
}

func (f *mappedFile) tryOpen(path string) bool {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	info, errInfo := file.Stat()
	object, err := objfile.Open(fmt.Sprintf("/proc/self/fd/%d", file.Fd()))
	if err == nil {
		id := &f.identity
		if errInfo == nil && (id.BuildID == "" && (inodeOf(info) == id.Inode || isMappedHere(id)) || id.BuildID != "" && symtab.SameBuild(id.BuildID, object.BuildID)) {
			f.file, f.opened, f.object = file, info, object
			return true
		}
		_ = object.Close() // it was only read
	}
	_ = file.Close()
	return false
}

// isMappedHere reports whether we have mapped the file of another's mapping. In a container,
// stat can give overlayfs's own number for a file, and a list of mappings that of the layer below.
func isMappedHere(c *perfdata.Change) bool {
	own, _ := addrspace.ParseMaps("maps", strings.NewReader(readText("/proc/self/maps")))
	return slices.ContainsFunc(own, func(m addrspace.Mapping) bool { return m.Inode == c.Inode && m.Path == c.Name })
}

// openVDSO takes our own. That of a 32-bit process differs, and lies lower.
func (f *mappedFile) openVDSO() {
	if object, err := objfile.FromBytes(profile.VDSOPath, perf.OwnVDSO()); err == nil && f.identity.Start>>32 != 0 {
		f.object, f.identity.BuildID = object, object.BuildID
	}
}

// stepAt returns the step from the code at an offset of a file, and sees to it that the file is kept.
func (fs *files) stepAt(f *mappedFile, pid int32, offset uint64, processor *callers.Processor) *callers.Step {
	switch {
	case f.generated:
		fs.notePerfMap(pid)
		return callers.Generated()
	case f.object == nil:
		return callers.Unknown()
	case f.table == nil:
		f.table = callers.NewTable(f.object)
		fs.keep(f)
	}
	defer runtime.KeepAlive(f)
	if processor.EndsSignal(f.object, offset+1) {
		offset++
	}
	return f.table.StepAt(offset)
}
