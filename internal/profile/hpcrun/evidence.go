package hpcrun

import (
	"path/filepath"
	"strings"

	"github.com/loopscope/loopscope/internal/base/filestat"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Process is what the times of one measured process's files tell of its modules.
type Process struct {
	evidence profile.Evidence
	began    int64 // or 0
}

// Processes finds the Process of each profile. The zero value is ready to use.
type Processes struct{ byLog map[string]Process }

// Of returns the process that wrote the profile at path. hpcrun writes a profile
// in one go at the end, but its log is open from the start.
func (ps *Processes) Of(path string) Process {
	log := logOf(path)
	p, known := ps.byLog[log]
	if known {
		return p
	}
	p.evidence = profile.EvidenceAt(path)
	if file, found := filestat.Of(log); found {
		ended := max(p.evidence.Ended, file.WrittenBy().UnixNano())
		p.evidence = profile.EvidenceOf(file, 0)
		p.evidence.Mapped, p.evidence.Ended = ended, ended
		if p.evidence.Copied == 0 && !file.Born.IsZero() {
			p.began = file.Born.UnixNano()
		}
	}
	if ps.byLog == nil {
		ps.byLog = map[string]Process{}
	}
	ps.byLog[log] = p
	return p
}

// Evidence returns that of one module. Only the program itself is known to be mapped from the start.
func (p Process) Evidence(isProgram bool) profile.Evidence {
	if isProgram && p.began != 0 {
		p.evidence.Mapped = p.began
	}
	return p.evidence
}

// logOf turns PROGRAM-RANK-THREAD-HOST-PID-GENERATION.hpcrun into the name of its process's log.
func logOf(path string) string {
	const threadFromEnd = 4
	dir, base := filepath.Split(path)
	fields := strings.Split(strings.TrimSuffix(base, filepath.Ext(base)), "-")
	if len(fields) > threadFromEnd {
		fields[len(fields)-threadFromEnd] = "000"
	}
	return dir + strings.Join(fields, "-") + ".log"
}
