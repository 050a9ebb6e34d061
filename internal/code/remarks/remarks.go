// Package remarks reads what a compiler said about the loops that it optimized,
// and finds what is about one loop of a binary.
//
// A remark names a source line, and one line can become several loops by
// inlining. A remark goes to a loop only if the record's function and inline
// chain lead there, or the machine code leaves no other choice.
package remarks

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/text"
)

// A Kind says whether an optimization was made.
type Kind string

// The kinds of remark.
const (
	Optimized Kind = "optimized"
	Missed    Kind = "missed" // a reason is one too
)

// A Remark is one message of a compiler, in its own words.
type Remark struct {
	Kind Kind   `json:"kind"`
	Pass string `json:"pass,omitempty"` // gcc's text does not name it
	Text string `json:"text"`
	File string `json:"file"` // as the compiler was given it
	Line int32  `json:"line"`
}

// A decision is what one pass said about one copy of a loop, or of a statement.
type decision struct {
	at           inline.Position
	function     string            // the link name of the procedure; empty if the record has none
	sites        []inline.Position // the calls through which it was inlined, outermost first
	hasSites     bool
	ofStatement  bool
	ofVectorizer bool
	remarks      []Remark // the outcome first, then its reasons
	record       *record
}

// A record is one file of remarks.
type record struct {
	path    string
	written time.Time
}

// A Set is the remarks of some records. It is safe for concurrent use.
type Set struct {
	byLine map[inline.Position][]*decision // by base name and line
	newest time.Time
}

// suffixes end the names of the records that compilers write beside their objects.
var suffixes = []string{".opt.yaml", ".opt-record.json.gz", ".opt-record.json", ".opt.bitstream", ".opt-info", ".optinfo"}

// Read reads records, and those found under directories.
func Read(paths []string) (*Set, error) {
	s := &Set{byLine: map[inline.Position][]*decision{}}
	read := map[string]bool{}
	for _, given := range paths {
		files, err := recordsAt(given)
		if err != nil {
			return nil, fileerr.Named(given, err)
		}
		for _, file := range files {
			if absolute, _ := filepath.Abs(file); !read[absolute] { // if Abs fails, so will reading
				read[absolute] = true
				if err := s.readFile(file); err != nil {
					return nil, fileerr.Named(file, err)
				}
			}
		}
	}
	return s, nil
}

func recordsAt(given string) (files []string, err error) {
	if info, err := os.Stat(given); err != nil || !info.IsDir() {
		return []string{given}, err
	}
	err = fs.WalkDir(os.DirFS(given), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
			files = append(files, filepath.Join(given, name))
		}
		return err
	})
	if err == nil && len(files) == 0 {
		err = errors.New("holds no optimization record; build with -fsave-optimization-record, or name the file of -fopt-info")
	}
	return files, err
}

func (s *Set) readFile(name string) error {
	file, err := input.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	decisions, err := parse(file)
	from := &record{name, info.ModTime()}
	if from.written.After(s.newest) {
		s.newest = from.written
	}
	for _, d := range decisions {
		d.record = from
		key := inline.Position{File: path.Base(d.at.File), Line: d.at.Line}
		s.byLine[key] = append(s.byLine[key], d)
	}
	return err
}

// parse tells the formats apart by how they start.
func parse(r io.Reader) ([]*decision, error) {
	raw := bufio.NewReader(r)
	switch magic, _ := raw.Peek(4); { // a shorter file is text
	case bytes.HasPrefix(magic, []byte{0x1f, 0x8b}):
		inflated, err := gzip.NewReader(raw)
		if err != nil {
			return nil, err
		}
		return parseGCCRecord(inflated)
	case string(magic) == "RMRK":
		return nil, errors.New("is in LLVM's bitstream format; build with -fsave-optimization-record=yaml")
	}
	const enough = 4096
	decoded := bufio.NewReaderSize(text.Decode(raw), enough)
	start, _ := decoded.Peek(enough)
	switch start = bytes.TrimSpace(start); {
	case bytes.HasPrefix(bytes.Join(bytes.Fields(start), nil), []byte("[{")): // it may have been indented
		return parseGCCRecord(decoded)
	case bytes.Contains(start, []byte(documentStart)):
		return parseLLVM(decoded)
	}
	return parseGCCText(decoded)
}

// clockSlack is how far apart the times of files that one command writes may be.
const clockSlack = 3 * time.Second

// checkAge refuses a record that an earlier build left. Every record is a little older than its
// binary, and much older if make had no need to renew it, so its own source and object say most.
func (s *Set) checkAge(r *record, binary, source string) error {
	newer := func(name string, slack time.Duration, than time.Time) bool {
		info, err := os.Stat(name)
		return err == nil && info.ModTime().Sub(than) > slack
	}
	cause := source
	switch object := objectOf(r.path); {
	case newer(source, clockSlack, r.written):
	case object != "" && newer(object, timeToMake(object), r.written):
		cause = object
	case object == "" && newer(binary, timeToMake(binary), s.newest):
		cause = binary
	default:
		return nil
	}
	return fmt.Errorf("%s: is older than %s, so it is of an earlier build; build again with remarks on", r.path, cause)
}

// timeToMake allows a second for each megabyte that was assembled or linked after the record was written.
func timeToMake(name string) time.Duration {
	info, err := os.Stat(name)
	if err != nil {
		return clockSlack
	}
	return clockSlack + time.Duration(info.Size()>>20)*time.Second
}

// objectOf returns the object file beside a record, or "". That of a.c.opt-record.json.gz is a.o or a.c.o.
func objectOf(record string) string {
	for _, suffix := range suffixes {
		stem, found := strings.CutSuffix(record, suffix)
		for ; found; stem, found = strings.TrimSuffix(stem, filepath.Ext(stem)), filepath.Ext(stem) != "" {
			if _, err := os.Stat(stem + ".o"); err == nil {
				return stem + ".o"
			}
		}
	}
	return ""
}
