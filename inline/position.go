package inline

import (
	"path"
	"strconv"
)

// A Position is a line of a source file. Either part may be unknown, and is then zero.
type Position struct {
	File string
	Line int32
}

// Position resolves a file and a line of the procedure's tree.
func (p *Proc) Position(file StringID, line int32) Position {
	return Position{p.Strings.Get(file), line}
}

// String gives the file's base name and the line, as far as they are known.
func (p Position) String() string {
	switch {
	case p.File == "":
		return ""
	case p.Line == 0:
		return path.Base(p.File)
	}
	return path.Base(p.File) + ":" + strconv.Itoa(int(p.Line))
}
