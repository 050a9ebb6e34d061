package symtab

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/input"
	"github.com/loopscope/loopscope/internal/base/text"
)

const (
	// OpenEnd is the end of a last symbol that only its mapping bounds.
	OpenEnd = math.MaxUint64 - 1

	// maxListing is the size of the largest listing in text.
	maxListing = 4 << 30
)

// ErrIsELF is the cause for an ELF file in the place of a listing.
var ErrIsELF = errors.New("an ELF file, not a listing")

// A Listing is what is known of a module without its ELF file: from the text
// that nm, readelf, a linker or the kernel wrote, or from a Mach-O or PE file.
// It is fixed once read, and safe for concurrent use.
type Listing struct {
	Path    string // of its first file
	BuildID string // in hex, if readelf's notes or a Mach-O UUID gave one

	layout   Layout
	code     []Symbol
	stops    []uint64 // where something other than a listed function starts
	types    Types
	origins  []string // kernel modules, by Symbol.Index
	sized    bool     // the source gives sizes
	linkMap  bool     // it is from Microsoft's linker
	machO    bool
	isKernel bool
	table    *Table
}

// OpenListing reads files that describe one module, such as the output of nm and
// of readelf -eW. Each file's content tells its format; "-" is standard input.
func OpenListing(paths ...string) (*Listing, error) { return OpenListingSlice("", paths...) }

// OpenListingSlice is OpenListing with a choice, by architecture or UUID, among
// the slices of a fat Mach-O file.
func OpenListingSlice(slice string, paths ...string) (*Listing, error) {
	l := new(Listing)
	for _, path := range paths {
		if err := l.readFile(path, slice); err != nil {
			return nil, err
		}
	}
	return l.finish(strings.Join(paths, " and "))
}

// ReadListing reads one listing in text. Errors call it name.
func ReadListing(name string, r io.Reader) (*Listing, error) {
	l := &Listing{Path: name}
	if err := l.readText(name, r); err != nil {
		return nil, err
	}
	return l.finish(name)
}

func (l *Listing) readFile(path, slice string) error {
	if l.Path == "" {
		l.Path = path
	}
	if path == "-" {
		return l.read("standard input", input.Stdin(), slice)
	}
	path = insideBundle(path)
	file, err := input.Open(path)
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // it was only read
	return l.read(path, file, slice)
}

// A listingFile may be a pipe, if it holds text.
type listingFile interface {
	io.Reader
	io.ReaderAt
}

func (l *Listing) read(path string, file listingFile, slice string) (err error) {
	buffered := bufio.NewReader(file)
	head, _ := buffered.Peek(64) // a failure comes again with the next read
	switch magic := string(head); {
	case strings.HasPrefix(magic, "\x7fELF"):
		err = ErrIsELF
	case isMachO(magic):
		err = l.readMachO(file, path, slice)
	case isPE(magic):
		err = l.readPE(file)
	default:
		return l.readText(path, buffered)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func isPE(head string) bool { return strings.HasPrefix(head, "MZ") && strings.Contains(head, "\x00") }

// IsMachOOrPE reports whether a file that starts with these bytes is a binary of macOS or Windows.
func IsMachOOrPE(head []byte) bool { return isMachO(string(head)) || isPE(string(head)) }

func (l *Listing) readText(name string, r io.Reader) error {
	content, err := readAll(name, r)
	if err == nil {
		err = fileerr.Named(name, otherReport(content))
	}
	switch {
	case err != nil:
		return err
	case isLinkMap(content):
		l.readLinkMap(content)
		return nil
	case isPerfMap(name, content):
		return l.readPerfMap(name, content)
	}
	return l.readRows(name, content)
}

// readAll returns a text as one string, of which names can be parts.
func readAll(name string, r io.Reader) (string, error) {
	decoded := bufio.NewReader(text.Decode(r))
	if head, _ := decoded.Peek(512); slices.Contains(head, 0) {
		return "", fmt.Errorf("%s: neither text nor an ELF, Mach-O or PE file", name)
	}
	var content strings.Builder
	n, err := io.Copy(&content, io.LimitReader(decoded, maxListing))
	if err == nil && n == maxListing {
		err = errors.New("a listing may not reach 4 GiB")
	}
	if err != nil {
		return "", fileerr.Named(name, err)
	}
	return withLF(content.String()), nil
}

// withLF ends lines with LF where they end in CR alone.
func withLF(content string) string {
	if strings.Contains(content, "\n") {
		return content
	}
	return strings.ReplaceAll(content, "\r", "\n")
}

func (l *Listing) finish(name string) (*Listing, error) {
	if len(l.code) == 0 && len(l.types) == 0 && len(l.layout.sections) == 0 {
		return nil, fmt.Errorf("%s: no symbols: want the output of nm (ADDRESS [SIZE] TYPE NAME) or readelf -eW, "+
			"kallsyms, a perf map or an MSVC map", name)
	}
	slices.Sort(l.stops)
	l.layout.sortSections()
	l.code = slices.DeleteFunc(l.code, l.isNotCode)
	if l.sized {
		for i := range l.code {
			if l.code[i].Size == 0 {
				l.code[i].Kind = Label // nm shows no difference between labels and functions
			}
		}
	}
	if l.isKernel {
		l.stopAfterModules()
		l.layout.absolute = len(l.origins) > 0 // only a running kernel lists modules
	}
	l.table = New(l.code, l.bound)
	l.layout.coverCode(l.table)
	return l, nil
}

// isNotCode finds the symbols that nm's letters pass off as code, such as the weak data_start.
func (l *Listing) isNotCode(symbol Symbol) bool {
	if len(l.layout.sections) > 0 {
		section, ok := l.layout.sectionAt(symbol.Addr)
		return !section.Code && (ok || !l.linkMap) // a map's list of sections may be partial
	}
	_, isData := slices.BinarySearch(l.stops, symbol.Addr)
	return isData && symbol.Kind == Weak && symbol.Size == 0
}

func (l *Listing) bound(addr uint64) uint64 {
	end := uint64(OpenEnd)
	if i := sort.Search(len(l.stops), func(i int) bool { return l.stops[i] > addr }); i < len(l.stops) {
		end = l.stops[i]
	}
	if section, ok := l.layout.sectionAt(addr); ok {
		end = min(end, section.End())
	}
	return end
}

// Table returns the module's code, by link-time address.
func (l *Listing) Table() *Table { return l.table }

// Layout returns what the listing tells of the module's place in memory.
func (l *Listing) Layout() *Layout { return &l.layout }

// Types returns the module's run-time type information.
func (l *Listing) Types() Types { return l.types }

// Origin returns the kernel module of a symbol from kallsyms, or "".
func (l *Listing) Origin(symbol Symbol) string {
	if symbol.Index == 0 {
		return ""
	}
	return l.origins[symbol.Index-1]
}

// Sized reports whether the source states sizes, so that a symbol without one is the exception.
func (l *Listing) Sized() bool { return l.sized }

// OnlySections reports whether the source is a section table and no more.
func (l *Listing) OnlySections() bool { return len(l.code) == 0 && !l.layout.movesWhole }

// IsMachO reports whether the module is a Mach-O file.
func (l *Listing) IsMachO() bool { return l.machO }

// AddrOfOffset turns a file offset into a link-time address, which takes a section table.
func (l *Listing) AddrOfOffset(offset uint64) (uint64, bool) { return l.layout.AddrOfOffset(offset) }

// Locate is Layout().Locate.
func (l *Listing) Locate(addr uint64, m Mapping) (uint64, bool) { return l.layout.Locate(addr, m) }

// CheckModule refuses a listing that is plainly of another module than the one
// with this path and build ID ("" if unknown).
func (l *Listing) CheckModule(module, buildID string) error {
	if buildID != "" && l.BuildID != "" && !SameBuild(buildID, l.BuildID) {
		return fmt.Errorf("%s is of another build: its build ID is %s, and that of %s is %s", l.Path, l.BuildID, module, buildID)
	}
	ext := strings.ToLower(path.Ext(module))
	if kind := kindOfImage(l.layout.base); l.linkMap && kind != "" && kind != ext && (ext == ".exe" || ext == ".dll") {
		return fmt.Errorf("%s is not the map of %s: its base address, %#x, is that of a %s file", l.Path, module, l.layout.base, kind)
	}
	return nil
}

// SameBuild compares a file's build ID with a profile's, which perf may have cut or padded to 20 bytes.
func SameBuild(recorded, actual string) bool {
	const perfDigits = 40
	if len(recorded) == perfDigits && actual != "" {
		actual = (actual + strings.Repeat("0", perfDigits))[:perfDigits]
	}
	return recorded == actual
}
