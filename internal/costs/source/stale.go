package source

import (
	"bytes"
	"crypto/md5"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/filestat"
)

// judge says whether a file can be the one that was compiled.
func (r Record) judge(path string, file *File) Status {
	if len(r.MD5) > 0 {
		if sum := md5.Sum(file.Data); !bytes.Equal(sum[:], r.MD5) {
			return Changed
		}
		return Current
	}
	if info, _ := filestat.Of(path); !r.Built.IsZero() && info.Modified.After(r.Built) && !r.isFreshCopy(path, info) {
		if r.BuiltIsRun {
			return NewerThanRun
		}
		return Newer
	}
	if contradicts(r.Starts, file.Lines, languagesOf(path), hasTrueColumns(path, file.Lines)) {
		return Misaligned
	}
	return Current
}

// isFreshCopy reports whether a file has its date from a copy or a checkout of
// its whole directory, and not from an edit: it was written in one burst with
// its neighbours, which began as the directory was made or as the binary arrived.
func (r Record) isFreshCopy(path string, file filestat.Info) bool {
	dir := filepath.Dir(path)
	switch born := filestat.OfDirectory(dir).Born; {
	case !file.WrittenAtOnce() && !file.Born.IsZero():
		return false
	case born.After(r.Built):
		return inOneBurst(dir, born, file.Modified, 2*time.Second)
	default:
		return r.BuiltIsCopy && inOneBurst(dir, r.Built, file.Modified, time.Second/2)
	}
}

// inOneBurst reports whether files of a directory were written from one time to another with no longer pause than given.
func inOneBurst(dir string, from, to time.Time, pause time.Duration) bool {
	const bytesPerSecond, forSubdirectory = 20e6, 30 * time.Second
	if to.Sub(from) <= pause {
		return true
	}
	type write struct{ start, end time.Time }
	var writes []write
	entries, _ := os.ReadDir(dir) // with none, the pause decides
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.IsDir() {
			// Its own date is that of its last entry, and that entry may be a tree.
			if born := filestat.OfDirectory(filepath.Join(dir, entry.Name())).Born; born.After(from) {
				writes = append(writes, write{born, info.ModTime().Add(min(10*info.ModTime().Sub(born), forSubdirectory))})
			}
		} else if err == nil {
			writes = append(writes, write{info.ModTime().Add(-time.Duration(float64(info.Size()) / bytesPerSecond * 1e9)), info.ModTime()})
		}
	}
	slices.SortFunc(writes, func(a, b write) int { return a.start.Compare(b.start) })
	for _, w := range writes {
		if w.start.Sub(from) <= pause && w.end.After(from) {
			from = w.end
		}
	}
	return to.Sub(from) <= pause
}

// hasTrueColumns is false where the compiler's columns are those of another text: of a parser generator's
// output, or of Fortran after its preprocessor or with fixed-form lines padded.
func hasTrueColumns(path string, lines []string) bool {
	if slices.Contains([]string{".f90", ".f95", ".f03", ".f08"}, filepath.Ext(path)) {
		return !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#") })
	}
	return languagesOf(path)&(C|Rust) != 0 && !slices.Contains([]string{".y", ".yy", ".l", ".ll"}, filepath.Ext(path))
}

// contradicts reports whether the line table puts code where the text has none.
// Compilers misplace a row here and there, but an edit displaces all that follow it.
func contradicts(starts []banal.LineStart, lines []string, language Language, byColumn bool) bool {
	// A misfit weighs as much as four lines that fit, and three in a row are enough.
	const misfitWeight, enough = 4, 12
	run, misfits := 0, 0
	for _, start := range starts {
		if int(start.Line) <= len(lines) && holdsCode(lines[start.Line-1], int(start.Column), language, byColumn) {
			run = max(run-1, 0)
			continue
		}
		if run, misfits = run+misfitWeight, misfits+1; run >= enough {
			return true
		}
	}
	return 2*misfits > len(starts)
}

// holdsCode takes a column of 0 for unknown.
func holdsCode(line string, column int, language Language, byColumn bool) bool {
	code := strings.TrimLeft(line, " \t")
	switch {
	case code == "", strings.HasPrefix(code, "//") && language != Fortran, code[0] == '!' && language == Fortran && !strings.Contains(code, "$"):
		return false
	case column == 0 || !byColumn:
		return true
	case language == Fortran: // gfortran points at a statement's end, or before its start, or at the limit of a line's length
		return column <= len(line)+1 || column == 72 || column == 132
	}
	return len(line)-len(code) < column && column <= len(line)+1
}
