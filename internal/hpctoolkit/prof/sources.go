package prof

import (
	"context"
	"os"
	"path"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/hpctoolkit/database"
)

// copySources copies the files that the contexts name, if they are source files and may be those compiled.
func (t *tree) copySources(ctx context.Context, dir *os.Root, finder source.Finder, jobs int, say func(string)) error {
	byModule := make([][]string, len(t.r.Modules))
	for id, file := range t.Files {
		if id != 0 && !isStandIn(file.Path) && finder.MayHave(file.Path) {
			byModule[t.namedBy[id]] = append(byModule[t.namedBy[id]], file.Path)
		}
	}
	var records []source.Record
	for id, paths := range byModule {
		if m := &t.r.Modules[id]; len(paths) > 0 {
			some, err := source.Records(m.Binary, m.Kind, m.Evidence, paths)
			if err != nil {
				return err
			}
			records = append(records, some...)
		}
	}
	problems := source.Problems{}
	err := parallel.Ordered(ctx, jobs, len(records),
		func(_, i int) (source.File, error) { return finder.Read(records[i]), nil },
		func(i int, found source.File) error {
			if found.Status != source.Current {
				problems.Add(records[i].Path, string(found.Status))
				return nil
			}
			absolute, err := filepath.Abs(found.Path)
			if err != nil {
				return err
			}
			copied := path.Join(database.SourceDir, absolute)
			t.Files[t.files[records[i].Path]] = database.File{Path: copied, Copied: true}
			if err := dir.MkdirAll(path.Dir(copied), 0o777); err != nil {
				return err
			}
			return dir.WriteFile(copied, found.Data, 0o666)
		})
	for _, line := range problems.Lines() {
		say("not copied: " + line)
	}
	return err
}
