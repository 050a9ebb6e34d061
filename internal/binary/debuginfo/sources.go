package debuginfo

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"maps"
	"path"
	"slices"
)

// A SourceFile is what the units say of one source file.
type SourceFile struct {
	MD5       []byte     // nil if no unit records it
	Languages []Language // of the units that name it, ascending
	// Starts has, for a file with no checksum, the lines to which the first few units give code, ascending.
	Starts []LineStart

	units int // that have added to Starts
}

// A LineStart is a line that has code, and the lowest column of that code, or 0.
type LineStart struct {
	Line   int32
	Column uint16
}

// maxUnitsPerFile bounds the line programs that are run for a header that all units include.
const maxUnitsPerFile = 3

// SourceFiles describes those of the paths that some unit's line table names.
// Units that cannot be read are passed over: analysing them reports the cause.
func (d *Info) SourceFiles(paths []string) map[string]SourceFile {
	wanted := map[string]bool{} // base names too, which are cheaper to compare
	for _, name := range paths {
		wanted[name], wanted[path.Base(name)] = true, true
	}
	found := map[string]SourceFile{}
	var u Unit
	for _, h := range d.units {
		if u.main.openInto(d.main, h, &u.mainAbbrevs, true) != nil {
			continue
		}
		table := &u.fileTable
		lines, err := table.read(d, &u.main)
		if err != nil {
			continue
		}
		language := u.main.language
		if u.main.files = table; u.main.top.has(slotSplitName) && d.openSplit(&u.main, &u.split, &u.splitAbbrevs) == nil {
			language = u.split.language
		}
		unsummed := map[uint32]string{} // by file number
		for number, file := range table.files {
			if !wanted[path.Base(table.name(file))] {
				continue
			}
			if name := table.path(file); wanted[name] {
				found[name] = found[name].with(language, d.main.line[file.md5:], file.md5 != 0)
				if found[name].MD5 == nil && found[name].units < maxUnitsPerFile {
					unsummed[uint32(number)] = name
				}
			}
		}
		if len(unsummed) > 0 && u.run(d, lines) == nil {
			addStarts(found, unsummed, &u.lineTable)
		}
	}
	for name, file := range found {
		slices.SortFunc(file.Starts, func(a, b LineStart) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column)) })
		file.Starts = slices.CompactFunc(file.Starts, func(a, b LineStart) bool { return a.Line == b.Line })
		found[name] = file
	}
	return found
}

func addStarts(found map[string]SourceFile, names map[uint32]string, table *lineTable) {
	starts := map[string][]LineStart{}
	for _, s := range table.sequences {
		for _, row := range table.rows[s.first : s.end-1] {
			if name, wanted := names[row.File]; wanted && row.Line > 0 {
				starts[name] = append(starts[name], LineStart{row.Line, row.Column})
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(maps.Values(names))) {
		file := found[name]
		file.Starts, file.units = append(file.Starts, starts[name]...), file.units+1
		found[name] = file
	}
}

func (f SourceFile) with(language Language, sum []byte, hasSum bool) SourceFile {
	if i, known := slices.BinarySearch(f.Languages, language); !known && language != 0 {
		f.Languages = slices.Insert(f.Languages, i, language)
	}
	if f.MD5 == nil && hasSum {
		f.MD5 = bytes.Clone(sum[:md5.Size])
	}
	return f
}
