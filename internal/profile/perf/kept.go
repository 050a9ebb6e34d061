package perf

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/profile/perf/perfdata"
)

// KeptFolder is where, beside its recordings, loopscope record keeps the files that they need.
const KeptFolder = "recorded-binaries"

// KeptBinary returns where the copy of a mapped file belongs. Its debug files lie beside it.
func KeptBinary(recording string, c *perfdata.Change) string {
	id := c.BuildID[:min(len(c.BuildID), 2*perfdata.MaxBuildID)]
	return filepath.Join(filepath.Dir(recording), KeptFolder, cmp.Or(id, fmt.Sprintf("%x-%x", c.Inode, c.Generation)), filepath.Base(c.Name))
}

// KeptPerfMap returns where the copy of a process's perf map belongs. Ranks on two hosts may have one PID.
func KeptPerfMap(recording, perfMap string) string {
	return filepath.Join(filepath.Dir(recording), KeptFolder, filepath.Base(recording), filepath.Base(perfMap))
}

// PerfMapPath returns where a just-in-time compiler lists the code of a process.
func PerfMapPath(pid int32) string { return fmt.Sprintf("/tmp/perf-%d.map", pid) }

// keptBinary returns the absolute path of a mapped file's copy, or "".
func (s *session) keptBinary(c *perfdata.Change) string {
	if !s.isOurs() || s.path == "" {
		return ""
	}
	path, _ := filepath.Abs(KeptBinary(s.path, c))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return path
}

// isOurs reports whether loopscope record made the recording.
func (s *session) isOurs() bool {
	return len(s.Attrs) > 0 && s.Attrs[0].IsUnwound() && s.Attrs[0].SampleType == perfdata.UnwoundFields
}
