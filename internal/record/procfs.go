//go:build linux && (amd64 || arm64)

package record

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile/addrspace"
	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// fieldOf returns the value of a line "NAME: VALUE", or "".
func fieldOf(text, name string) string {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// readText returns a small file of the kernel's without its line end, or "" if there is none.
func readText(path string) string {
	content, _ := os.ReadFile(path)
	return strings.TrimSuffix(string(content), "\n")
}

func readNumber(path string) (int, bool) {
	n, err := strconv.Atoi(readText(path))
	return n, err == nil
}

func procPath(id int32, name string) string { return fmt.Sprintf("/proc/%d/%s", id, name) }

func mappedFilePath(id int32, mapping *perfdata.Change) string {
	return procPath(id, fmt.Sprintf("map_files/%x-%x", mapping.Start, mapping.End))
}

// idsOf returns a thread's process and that one's parent, or zeros.
func idsOf(tid int32) (pid, parent int32) {
	status := readText(procPath(tid, "status"))
	group, _ := strconv.Atoi(fieldOf(status, "Tgid"))
	above, _ := strconv.Atoi(fieldOf(status, "PPid"))
	return int32(group), int32(above)
}

func isAlive(pid int) bool {
	status := readText(procPath(int32(pid), "status"))
	return status != "" && (!strings.HasPrefix(fieldOf(status, "State"), "Z") || fieldOf(status, "Threads") != "1")
}

func threadsOf(pid int) (tids []int32) {
	entries, _ := os.ReadDir(procPath(int32(pid), "task")) // a process that has ended has none
	for _, entry := range entries {
		if tid, err := strconv.Atoi(entry.Name()); err == nil {
			tids = append(tids, int32(tid))
		}
	}
	return tids
}

// nameChange tells a thread's present name.
func nameChange(pid, tid int32) *perfdata.Change {
	return &perfdata.Change{Kind: perfdata.RecordComm, Time: now(), PID: pid, TID: tid, Name: readText(procPath(tid, "comm"))}
}

// codeIn lists the executable mappings in the text of /proc/PID/maps.
func codeIn(pid int32, maps []byte) (changes []perfdata.Change) {
	mappings, _ := addrspace.ParseMaps("maps", bytes.NewReader(maps)) // a process that has ended has none
	for _, m := range mappings {
		if !m.Exec {
			continue
		}
		if m.Deleted {
			m.Path += addrspace.DeletedSuffix
		} else if m.Path == "" {
			m.Path = "//anon"
		}
		changes = append(changes, perfdata.Change{
			Kind: perfdata.RecordMmap2, Misc: uint16(perfdata.ModeUser), PID: pid, TID: pid, Start: m.Start, End: m.End,
			Offset: m.Offset, Name: m.Path, Device: uint64(unix.Major(m.Device)) | uint64(unix.Minor(m.Device))<<32, Inode: m.Inode,
		})
	}
	return changes
}
