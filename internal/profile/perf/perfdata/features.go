package perfdata

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/loopscope/loopscope/internal/base/cursor"
	"github.com/loopscope/loopscope/internal/profile"
)

// Numbers of the optional header sections.
const (
	FeatureBuildIDs   = 2
	FeatureHostname   = 3
	FeatureOSRelease  = 4
	FeatureArch       = 6
	FeatureCPUName    = 8
	FeatureCPUID      = 9
	FeatureCommand    = 11
	FeatureEvents     = 12
	FeatureSampleTime = 21
	FeatureCompressed = 27
	FeatureCPUCaps    = 28
	FeatureClock      = 29
	FeaturePMUCaps    = 31
)

// MaxBuildID is the room that perf has for a build ID, in bytes.
const MaxBuildID = 20

// Features describe the recording machine. A file that was cut short has none.
type Features struct {
	BuildIDs    map[string]string // by path
	Hostname    string
	OSRelease   string
	Arch        string
	command     []string // perf's own
	Processor   profile.Processor
	Epoch       time.Time      // the date at time 0, if perf record -k noted it
	Finished    bool           // the times of the first and last sample are there, which are written last
	maxBranches map[string]int // depth of the branch record, by kind of core; "" if there is one kind
}

func featureReader(feature uint64) (read func(*Recording, *cursor.Cursor), wanted bool) {
	switch feature {
	case FeatureBuildIDs:
		read = (*Recording).readBuildIDs
	case FeatureHostname:
		read = func(r *Recording, c *cursor.Cursor) { r.Hostname = readString(c) }
	case FeatureOSRelease:
		read = func(r *Recording, c *cursor.Cursor) { r.OSRelease = readString(c) }
	case FeatureArch:
		read = func(r *Recording, c *cursor.Cursor) { r.Arch = readString(c) }
	case FeatureCPUName:
		read = (*Recording).readCPUName
	case FeatureCPUID:
		read = func(r *Recording, c *cursor.Cursor) { r.Processor.ID = readString(c) }
	case FeatureCommand:
		read = (*Recording).readCommand
	case FeatureEvents:
		read = (*Recording).readEventNames
	case FeatureCPUCaps:
		read = func(r *Recording, c *cursor.Cursor) { r.maxBranches[""] = readBranchDepth(c) }
	case FeaturePMUCaps:
		read = (*Recording).readPMUCaps
	case FeatureClock:
		read = (*Recording).readClock
	case FeatureSampleTime:
		read = func(r *Recording, _ *cursor.Cursor) { r.Finished = true }
	}
	return read, read != nil
}

func (r *Recording) addFeature(feature uint64, data []byte) {
	if read, wanted := featureReader(feature); wanted {
		c := Fields(data)
		read(r, &c)
	}
}

func readString(c *cursor.Cursor) string { return untilNUL(c.Bytes(uint64(c.U32()))) }

// measured follows the processor's name in a recording of ours, and precedes its clock and bandwidths.
const measured = "; measured Hz and bytes/s: "

// Processor appends a processor's name, with what was measured of it.
func (b *Buffer) Processor(p profile.Processor) {
	b.Text(FeatureCPUName, fmt.Sprintf("%s%s%.0f %.0f %.0f %.0f", p.Description, measured, p.Hertz, p.Bandwidths[0], p.Bandwidths[1], p.Bandwidths[2]))
}

func (r *Recording) readCPUName(c *cursor.Cursor) {
	p := &r.Processor
	var numbers string
	var hertz, near, far, memory uint64
	p.Description, numbers, _ = strings.Cut(readString(c), measured)
	if _, err := fmt.Sscan(numbers, &hertz, &near, &far, &memory); err == nil {
		p.Hertz, p.Bandwidths = float64(hertz), profile.Bandwidths{float64(near), float64(far), float64(memory)}
	}
}

func (r *Recording) readCommand(c *cursor.Cursor) {
	r.command = nil
	for n := c.U32(); n > 0 && c.Len() > 0; n-- {
		r.command = append(r.command, readString(c))
	}
}

func (r *Recording) readEventNames(c *cursor.Cursor) {
	count, attrSize := c.U32(), c.U32()
	for _, a := range r.Attrs[:min(int(count), len(r.Attrs))] {
		c.Skip(uint64(attrSize))
		ids, name := c.U32(), readString(c)
		if c.Skip(8 * uint64(ids)); c.Err() == nil && name != "" {
			a.Name = name
		}
	}
}

// readBranchDepth reads a list of capabilities.
func readBranchDepth(c *cursor.Cursor) (depth int) {
	for n := c.U32(); n > 0 && c.Len() > 0; n-- {
		if name, value := readString(c), readString(c); name == "branches" {
			depth, _ = strconv.Atoi(value)
		}
	}
	return depth
}

func (r *Recording) readPMUCaps(c *cursor.Cursor) {
	for n := c.U32(); n > 0 && c.Len() > 0; n-- {
		depth := readBranchDepth(c)
		r.maxBranches[readString(c)] = depth
	}
}

// MaxBranches returns the depth of the branch record that an event samples, or 0.
func (f *Features) MaxBranches(a *Attr) int {
	pmu, _, _ := strings.Cut(a.Name, "/")
	return cmp.Or(f.maxBranches[pmu], f.maxBranches[""], f.maxBranches["cpu_core"])
}

func (r *Recording) readClock(c *cursor.Cursor) {
	c.Skip(8) // the version, and which clock
	if date, now := c.U64(), c.U64(); c.Err() == nil {
		r.Epoch = time.Unix(0, int64(date-now))
	}
}

// HasOption reports whether perf's command line has a long option.
func (f *Features) HasOption(option string) bool {
	for _, word := range f.command {
		if name, _, _ := strings.Cut(word, "="); name == option || word == "--" {
			return name == option
		}
	}
	return false
}

func (r *Recording) readBuildIDs(c *cursor.Cursor) {
	for c.Len() > 0 {
		rec := Record{Kind: c.U32(), Misc: c.U16()}
		rec.Body = c.Bytes(uint64(c.U16()) - RecordHeaderSize)
		r.addBuildID(rec)
	}
}

func (r *Recording) addBuildID(rec Record) {
	c := rec.Fields()
	c.Skip(4) // which virtual machine
	padded, size := c.Bytes(MaxBuildID), c.U8()
	c.Skip(3)
	path := restAsString(&c)
	if c.Err() != nil || rec.Mode() >= ModeGuest {
		return
	}
	id := buildID(padded, size)
	if rec.Misc&MiscBuildIDSize == 0 { // before Linux 5.10, a short ID was only padded with zeros
		for id = buildID(padded, MaxBuildID); strings.HasSuffix(id, "00000000"); {
			id = id[:len(id)-8]
		}
	}
	// The kernel is listed under the path of its image if perf record found one.
	if _, isModule := KernelModuleName(path); rec.Mode() == ModeKernel && !isModule {
		path = profile.KernelPath
	}
	r.BuildIDs[path] = id
}

func buildID(padded []byte, size uint8) string {
	return hex.EncodeToString(padded[:min(int(size), len(padded))])
}

// Workload returns the command that perf ran, where its command line sets that apart, or else all of the line.
func (f *Features) Workload() string {
	command := f.command
	for i, word := range command {
		if word == "--" {
			command = command[i+1:]
			break
		}
	}
	return strings.Join(command, " ")
}

// KernelModuleName returns a module's name as kallsyms has it, given its file or perf's [name].
func KernelModuleName(file string) (string, bool) {
	name, bracketed := strings.CutPrefix(file, "[")
	if bracketed {
		return strings.TrimSuffix(name, "]"), !strings.HasPrefix(file, profile.KernelPath)
	}
	name, _, isModule := strings.Cut(path.Base(file), ".ko")
	return strings.ReplaceAll(name, "-", "_"), isModule
}
