package addr2line

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/symbolize"
)

const unknown = "??"

func (s *Session) separator(pretty string) string {
	if s.Pretty {
		return pretty
	}
	return "\n"
}

// appendAnswer writes one answer in GNU's layout.
func (s *Session) appendAnswer(out []byte, addr uint64, frames []symbolize.Frame) []byte {
	if s.Addresses {
		var whole [8]byte
		binary.BigEndian.PutUint64(whole[:], addr)
		out = append(hex.AppendEncode(append(out, "0x"...), whole[8-s.digits/2:]), s.separator(": ")...)
	}
	if len(frames) == 0 || len(frames) == 1 && frames[0].LinkName == "" && frames[0].File == "" {
		if s.Functions {
			out = append(append(out, unknown...), s.separator(" ")...)
		}
		return append(out, "??:0\n"...)
	}
	functions := 0
	for i, frame := range frames {
		if frame.Kind != symbolize.Loop {
			if functions++; functions > 1 && !s.Inlines {
				continue
			}
		}
		if i > 0 && s.Pretty {
			out = append(out, introduction(frame)...)
		}
		if s.Functions {
			out = append(append(out, text.Printable(s.name(frame))...), s.separator(" at ")...)
		}
		out = s.appendPosition(out, frame)
	}
	return out
}

func introduction(frame symbolize.Frame) string {
	if frame.Kind == symbolize.Loop {
		return " (inside) "
	}
	return " (inlined by) "
}

func (s *Session) name(frame symbolize.Frame) string {
	switch {
	case frame.Kind == symbolize.Loop:
		if s.Pretty {
			return "loop"
		}
		return frame.Name
	case !s.Demangle, frame.LinkName == "":
		return cmp.Or(frame.LinkName, unknown)
	case !strings.HasSuffix(frame.Name, "]"): // as a region's does; this spares reading the link name
		return frame.Name
	}
	if _, isRegion := names.Region(frame.LinkName); isRegion {
		return names.Readable(frame.LinkName) // the name that the caller has from the symbol table
	}
	return frame.Name
}

func (s *Session) appendPosition(out []byte, frame symbolize.Frame) []byte {
	file := cmp.Or(frame.File, unknown)
	if s.Basenames {
		file = file[strings.LastIndexByte(file, '/')+1:]
	}
	out = append(append(out, text.Printable(file)...), ':')
	if frame.Line == 0 {
		return append(out, "?\n"...)
	}
	out = strconv.AppendInt(out, int64(frame.Line), 10)
	if frame.Discriminator != 0 {
		out = append(out, " (discriminator "...)
		out = append(strconv.AppendUint(out, uint64(frame.Discriminator), 10), ')')
	}
	return append(out, '\n')
}

func appendJSON(out []byte, addr uint64, frames []symbolize.Frame) ([]byte, error) {
	buffer := bytes.NewBuffer(out)
	err := text.JSONEncoder(buffer).Encode(struct {
		Address symbolize.Address `json:"address"`
		Frames  []symbolize.Frame `json:"frames"`
	}{symbolize.Address(addr), append([]symbolize.Frame{}, frames...)})
	return buffer.Bytes(), err
}
