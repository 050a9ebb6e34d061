package perf

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/profile"
)

// Numbers of the optional header sections.
const (
	featureBuildIDs  = 2
	featureHostname  = 3
	featureOSRelease = 4
	featureArch      = 6
	featureCommand   = 11
	featureEvents    = 12
	featureCPUCaps   = 28
)

// maxBuildID is the room that perf has for a build ID, in bytes.
const maxBuildID = 20

// features describe the recording machine. A file that was cut short has none.
type features struct {
	buildIDs    map[string]string // by path
	hostname    string
	osRelease   string
	arch        string
	command     []string // perf's own
	maxBranches int      // depth of the processor's branch record
}

func featureReader(feature uint64) (read func(*recording, *cursor.Cursor), wanted bool) {
	switch feature {
	case featureBuildIDs:
		read = (*recording).readBuildIDs
	case featureHostname:
		read = func(r *recording, c *cursor.Cursor) { r.hostname = readString(c) }
	case featureOSRelease:
		read = func(r *recording, c *cursor.Cursor) { r.osRelease = readString(c) }
	case featureArch:
		read = func(r *recording, c *cursor.Cursor) { r.arch = readString(c) }
	case featureCommand:
		read = (*recording).readCommand
	case featureEvents:
		read = (*recording).readEventNames
	case featureCPUCaps:
		read = (*recording).readCPUCaps
	}
	return read, read != nil
}

func (r *recording) addFeature(feature uint64, data []byte) {
	if read, wanted := featureReader(feature); wanted {
		c := fields(data)
		read(r, &c)
	}
}

func readString(c *cursor.Cursor) string { return untilNUL(c.Bytes(uint64(c.U32()))) }

func (r *recording) readCommand(c *cursor.Cursor) {
	r.command = nil
	for n := c.U32(); n > 0 && c.Len() > 0; n-- {
		r.command = append(r.command, readString(c))
	}
}

func (r *recording) readEventNames(c *cursor.Cursor) {
	count, attrSize := c.U32(), c.U32()
	for _, a := range r.attrs[:min(int(count), len(r.attrs))] {
		c.Skip(uint64(attrSize))
		ids, name := c.U32(), readString(c)
		if c.Skip(8 * uint64(ids)); c.Err() == nil && name != "" {
			a.name = name
		}
	}
}

func (r *recording) readCPUCaps(c *cursor.Cursor) {
	for n := c.U32(); n > 0 && c.Len() > 0; n-- {
		if name, value := readString(c), readString(c); name == "branches" {
			r.maxBranches, _ = strconv.Atoi(value)
		}
	}
}

func (r *recording) readBuildIDs(c *cursor.Cursor) {
	for c.Len() > 0 {
		rec := record{kind: c.U32(), misc: c.U16()}
		rec.body = c.Bytes(uint64(c.U16()) - recordHeaderSize)
		r.addBuildID(rec)
	}
}

func (r *recording) addBuildID(rec record) {
	c := rec.fields()
	c.Skip(4) // which virtual machine
	padded, size := c.Bytes(maxBuildID), c.U8()
	c.Skip(3)
	path := restAsString(&c)
	if c.Err() != nil || rec.mode() >= modeGuest {
		return
	}
	id := buildID(padded, size)
	if rec.misc&miscBuildIDSize == 0 { // before Linux 5.10, a short ID was only padded with zeros
		for id = buildID(padded, maxBuildID); strings.HasSuffix(id, "00000000"); {
			id = id[:len(id)-8]
		}
	}
	// The kernel is listed under the path of its image if perf record found one.
	if _, isModule := kernelModuleName(path); rec.mode() == modeKernel && !isModule {
		path = profile.KernelPath
	}
	r.buildIDs[path] = id
}

func buildID(padded []byte, size uint8) string {
	return hex.EncodeToString(padded[:min(int(size), len(padded))])
}

// workload returns the command that perf ran, where its command line sets that apart, or else all of the line.
func (f *features) workload() string {
	command := f.command
	for i, word := range command {
		if word == "--" {
			command = command[i+1:]
			break
		}
	}
	return strings.Join(command, " ")
}
