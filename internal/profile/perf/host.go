package perf

import (
	"encoding/binary"
	"math"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/symtab"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// A host is the machine that we run on. What it does not show is "".
type host struct {
	name, release string
	kernelBuildID string
	vdso          string
	vdsoBuildID   string
}

func thisHost() func() host {
	return sync.OnceValue(func() host {
		h := host{kernelBuildID: runningKernelBuildID()}
		var names unix.Utsname
		if unix.Uname(&names) == nil {
			h.name, h.release = unix.ByteSliceToString(names.Nodename[:]), unix.ByteSliceToString(names.Release[:])
		}
		image := OwnVDSO()
		if file, err := objfile.FromBytes(profile.VDSOPath, image); err == nil {
			h.vdso, h.vdsoBuildID = string(image), file.BuildID
		}
		return h
	})
}

func runningKernelBuildID() string {
	notes, _ := os.ReadFile("/sys/kernel/notes")
	return objfile.BuildIDInNotes(notes, binary.LittleEndian, 4)
}

// OwnVDSO returns the image that the running kernel maps into each 64-bit process, or nil.
func OwnVDSO() []byte {
	maps, _ := os.ReadFile("/proc/self/maps")
	mappings, _ := addrspace.ParseMaps("maps", strings.NewReader(string(maps)))
	memory, err := os.Open("/proc/self/mem")
	if err != nil {
		return nil
	}
	defer func() { _ = memory.Close() }()
	for _, m := range mappings {
		if m.Path == profile.VDSOPath {
			image := make([]byte, m.End-m.Start)
			n, _ := memory.ReadAt(image, int64(m.Start))
			return image[:n]
		}
	}
	return nil
}

// sameKernel reports whether the running kernel is the build that was recorded.
// Without a build ID it takes the same release on the same machine or, for a
// file that has lost its header, code that starts and ends at the same addresses.
func (s *session) sameKernel() bool {
	h := s.host()
	switch {
	case s.kernel.buildID != "" && h.kernelBuildID != "":
		return symtab.SameBuild(s.kernel.buildID, h.kernelBuildID)
	case s.OSRelease != "":
		return s.OSRelease == h.release && s.Hostname == h.name
	case !s.Cut || s.kernel.anchorAddr == 0:
		return false
	}
	running := s.slidSymbols(runningKallsyms)
	if running.err != nil || running.slide != 0 {
		return false
	}
	last, _, found := running.list.Lookup(s.kernel.end - 1)
	return found && last.Addr+last.Size == s.kernel.end
}

// vdsoImage returns our own vDSO if it is the recorded one.
func (s *session) vdsoImage(buildID string, start uint64) string {
	h := s.host()
	// A 32-bit process has another.
	if buildID != "" && buildID == h.vdsoBuildID || buildID == "" && start > math.MaxUint32 && s.sameKernel() {
		return h.vdso
	}
	return ""
}
