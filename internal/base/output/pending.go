package output

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
)

// A temporary name is a dot, the end of the target's name, this mark, and random letters.
const (
	temporaryMark = ".loopscope-"
	maxTargetPart = 200
)

// TargetOf reports whether name is that of a temporary file, such as a killed
// run leaves where files cannot be unnamed, and how its target's name ends.
func TargetOf(name string) (target string, isTemporary bool) {
	i := strings.LastIndex(name, temporaryMark)
	if i < 1 || name[0] != '.' {
		return "", false
	}
	return name[1:i], true
}

// A pendingFile is being written. Where the system allows, it has no name until
// it is whole, so that not even SIGKILL leaves a part behind.
type pendingFile struct {
	file    *os.File
	name    string // the temporary one, beside the target
	unnamed bool
}

// create gives the file the permissions of the target, if that exists.
func create(target string) (*pendingFile, error) {
	dir, base := filepath.Split(target)
	p := &pendingFile{name: dir + "." + base[max(0, len(base)-maxTargetPart):] + temporaryMark + rand.Text()[:10]}
	mode := os.FileMode(0o666)
	old, statErr := os.Stat(target)
	if statErr == nil {
		mode = old.Mode().Perm()
	}
	if p.file = openUnnamed(dir+".", mode); p.file != nil {
		p.unnamed = true
	} else if file, err := os.OpenFile(p.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, err
	} else {
		p.file = file
	}
	if statErr == nil {
		_ = p.file.Chmod(mode) // only undoes the umask, which some file systems refuse
	}
	return p, nil
}

// appear gives a whole file its temporary name.
func (p *pendingFile) appear() error {
	if !p.unnamed {
		return nil
	}
	return link(p.file, p.name)
}

func (p *pendingFile) discard() { _ = os.Remove(p.name) }
