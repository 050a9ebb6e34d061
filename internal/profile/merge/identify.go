package merge

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/load"
)

// Every shard looks at every profile, which could swamp a cluster's file
// system. These bound the files that one shard opens, and that all do together.
const (
	maxOpenedByShard = 1 << 10
	maxOpenedByAll   = 1 << 18
)

// A runID tells one set of profiles from another.
type runID [16]byte

// identify hashes the options that change what is read, and all the profiles,
// so that shards disagree if any profile changed between them. Files are known
// by their sizes and ends, which a copy keeps. Where there are too many to open,
// the others go by their times; hpcrun's go by their names, which have the process ID.
func identify(inputs []recording, shards int, o profile.Options) (runID, error) {
	hash := sha256.New()
	hash.Write(fmt.Appendf(nil, "%q %q %q %q %q %t %t", o.Kallsyms, o.Vmlinux, o.Binary, o.Maps, o.State, o.FoldIC, o.IgnoreUnknown))
	if o.Verbatim {
		hash.Write(fmt.Appendf(nil, " verbatim %q %t", o.Programs, o.NoTraces))
	}
	stride := 1 + (len(inputs)-1)/min(maxOpenedByShard, max(1, maxOpenedByAll/shards))
	for i, in := range inputs {
		if in.path == load.Stdin {
			return runID{}, errors.New("standard input cannot be divided among shards")
		}
		for _, path := range in.files() {
			hash.Write(fmt.Appendf(nil, "\x00%s\x00%d\x00", filepath.Base(path), in.rank))
			if open := i%stride == 0 || i == len(inputs)-1; open || in.dir == "" {
				hash.Write(fingerprint(path, open))
			}
		}
	}
	return runID(hash.Sum(nil)), nil
}

// fingerprint returns a file's size, and its ends or else its time. If it
// cannot be read, the shard that has it says so.
func fingerprint(path string, open bool) []byte {
	const endSize = 16 << 10
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir(): // perf record --threads has its header there
		return fingerprint(filepath.Join(path, "data"), open)
	case err != nil || !info.Mode().IsRegular():
		return nil
	case !open:
		return fmt.Append(nil, info.Size(), info.ModTime().Unix())
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close() //nolint:errcheck // it was only read
	data, _ := io.ReadAll(io.MultiReader(io.NewSectionReader(file, 0, endSize),
		io.NewSectionReader(file, max(endSize, info.Size()-endSize), endSize)))
	return fmt.Append(data, info.Size())
}
