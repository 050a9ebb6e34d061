package debuginfo

import (
	"bytes"
	"crypto/md5"
	"path"
	"slices"
)

// A SourceFile is what the units say of one source file.
type SourceFile struct {
	MD5       []byte     // nil if no unit records it
	Languages []Language // of the units that name it, ascending
}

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
		if _, err := table.read(d, &u.main); err != nil {
			continue
		}
		language := u.main.language
		if u.main.files = table; u.main.top.has(slotSplitName) && d.openSplit(&u.main, &u.split, &u.splitAbbrevs) == nil {
			language = u.split.language
		}
		for _, file := range table.files {
			if !wanted[path.Base(table.name(file))] {
				continue
			}
			if name := table.path(file); wanted[name] {
				found[name] = found[name].with(language, d.main.line[file.md5:], file.md5 != 0)
			}
		}
	}
	return found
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
