package objfile

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

func (f *File) readBuildID() string {
	for _, section := range f.Sections {
		if section.Type != elf.SHT_NOTE {
			continue
		}
		if id := BuildIDInNotes(section.stored(), f.ByteOrder, section.Addralign); id != "" {
			return id
		}
	}
	return ""
}

// BuildIDInNotes returns the GNU build ID among ELF notes, in hexadecimal, or "".
// Notes are aligned to 4 bytes unless align is 8.
func BuildIDInNotes(notes []byte, order binary.ByteOrder, align uint64) string {
	const gnuBuildID = 3
	if align != 8 {
		align = 4
	}
	for c := cursor.New("notes", notes, order); c.Len() > 0; {
		nameSize, size, kind := c.U32(), c.U32(), c.U32()
		name := c.Bytes(uint64(nameSize))
		c.Skip(-uint64(c.Offset()) % align)
		if content := c.Bytes(uint64(size)); kind == gnuBuildID && string(name) == "GNU\x00" {
			return hex.EncodeToString(content)
		}
		c.Skip(-uint64(c.Offset()) % align)
	}
	return ""
}

// DebugPath returns where a debug directory keeps the file of a build ID, which must have two digits or more.
func DebugPath(dir, id string) string {
	return filepath.Join(dir, ".build-id", id[:2], id[2:]+".debug")
}
