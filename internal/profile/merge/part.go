package merge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/loopscope/loopscope/internal/base/fileerr"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/profile"
)

// A part's file is partMagic, a wireHeader, and a storedPart in gob, compressed with a checksum.
const (
	partExt   = ".lspart"
	partMagic = "loopscope part\n\x00"
	// partVersion changes only if older releases would misread a part. Every earlier version stays readable.
	partVersion = 1
)

type part struct {
	Profile *profile.Profile
	Dirs    []string
}

type partHeader struct {
	shard Shard
	run   runID
}

type wireHeader struct {
	Version, Index, Count uint32
	Run                   runID
}

// IsPart reports whether a file that starts with these bytes is a shard's part.
func IsPart(head []byte) bool { return hasMagic(bytes.NewReader(head)) }

func isPart(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // it was only read
	return hasMagic(file)
}

func hasMagic(r io.Reader) bool {
	magic := make([]byte, len(partMagic))
	_, err := io.ReadFull(r, magic)
	return err == nil && string(magic) == partMagic
}

func writePart(w io.Writer, h partHeader, p part) error {
	if _, err := io.WriteString(w, partMagic); err != nil {
		return err
	}
	header := wireHeader{partVersion, uint32(h.shard.Index), uint32(h.shard.Count), h.run}
	if err := binary.Write(w, binary.LittleEndian, header); err != nil {
		return err
	}
	packer, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err != nil {
		return err
	}
	encoder := gob.NewEncoder(packer)
	if err = encoder.Encode(storedPart{store(p.Profile), p.Dirs, translate(p.Profile.Traces, storeTrace), storeVerbatim(p.Profile.Verbatim)}); err == nil {
		err = writeBlocks(encoder, p.Profile.Traces)
	}
	if err == nil && p.Profile.Verbatim != nil {
		err = writeThreads(encoder, p.Profile.Verbatim)
	}
	return errors.Join(err, packer.Close())
}

func readHeader(r io.Reader) (partHeader, error) {
	var wire wireHeader
	if !hasMagic(r) || binary.Read(r, binary.LittleEndian, &wire) != nil {
		return partHeader{}, errors.New("not a partial result")
	}
	if wire.Version != partVersion {
		return partHeader{}, fmt.Errorf("the part has format version %d, and this loopscope reads version %d: run the shards again", wire.Version, partVersion)
	}
	h := partHeader{Shard{int(wire.Index), int(wire.Count)}, wire.Run}
	if !h.shard.valid() {
		return h, fmt.Errorf("the part is damaged: it claims to be shard %v", h.shard)
	}
	return h, nil
}

// readPart leaves out the traces if times is nil.
func readPart(r io.Reader, times *spool.Spool) (*part, error) {
	if _, err := readHeader(r); err != nil {
		return nil, err
	}
	unpacker, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return nil, err
	}
	defer unpacker.Close()
	p, err := decodePart(gob.NewDecoder(unpacker), times)
	if err == nil {
		_, err = io.Copy(io.Discard, unpacker) // the checksum is at the end
	}
	if err != nil {
		return nil, fmt.Errorf("the part is damaged: %w", err)
	}
	return p, nil
}

func decodePart(from *gob.Decoder, times *spool.Spool) (*part, error) {
	var stored storedPart
	if err := from.Decode(&stored); err != nil {
		return nil, err
	}
	if stored.Profile == nil || !stored.Profile.consistent() {
		return nil, errOutOfRange
	}
	p := &part{stored.Profile.restore(), stored.Dirs}
	if stored.Verbatim != nil {
		var err error
		p.Profile.Verbatim, err = readVerbatim(from, stored.Verbatim)
		return p, err
	}
	if times == nil {
		return p, nil
	}
	return p, readTraces(from, stored.Traces, p.Profile, times)
}

func readFile[T any](path string, read func(io.Reader) (T, error)) (result T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return result, fileerr.Plain(err)
	}
	defer file.Close() //nolint:errcheck // it was only read
	if result, err = read(bufio.NewReader(file)); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return result, err
}

func (c Collector) joinParts(ctx context.Context, paths []string) (*profile.Profile, error) {
	paths, err := arrange(paths)
	if err != nil {
		return nil, err
	}
	bar := progress.New(c.Progress, "reading parts", int64(len(paths)))
	defer bar.Close()
	m := newMerger()
	err = parallel.Ordered(ctx, c.Jobs, len(paths),
		func(_, i int) (*part, error) {
			return readFile(paths[i], func(r io.Reader) (*part, error) { return readPart(r, c.Times) })
		},
		func(i int, p *part) error {
			if p.Profile.Verbatim != nil && !c.Verbatim {
				return fmt.Errorf("%s: prof wrote this part, and only prof can join it", paths[i])
			}
			if p.Profile.Verbatim == nil && p.Profile.Format == profile.HPCRun && c.Verbatim {
				return fmt.Errorf("%s: report wrote this part, which lacks what a database needs; run the shards with prof", paths[i])
			}
			c.tellNear(p.Dirs)
			bar.Add(1)
			_, err := m.add(p.Profile)
			return err
		})
	return m.Profile(), err
}

// arrange puts parts in order, if they are all the shards of one run.
func arrange(paths []string) ([]string, error) {
	var first partHeader
	byIndex := map[int]string{}
	for i, path := range paths {
		h, err := readFile(path, readHeader)
		if i == 0 {
			first = h
		}
		switch {
		case err != nil:
			return nil, err
		case h.run != first.run:
			return nil, fmt.Errorf("%s is a foreign part: it was made from other profiles, or with other options, than %s, or a profile changed between them", path, paths[0])
		case h.shard.Count != first.shard.Count:
			return nil, fmt.Errorf("%s is a foreign part: it is one of %d, and %s is one of %d", path, h.shard.Count, paths[0], first.shard.Count)
		case byIndex[h.shard.Index] != "":
			return nil, fmt.Errorf("%s and %s are both part %v", byIndex[h.shard.Index], path, h.shard)
		}
		byIndex[h.shard.Index] = path
	}
	if len(paths) < first.shard.Count {
		return nil, missingParts(byIndex, first.shard.Count, paths[0])
	}
	ordered := make([]string, len(paths))
	for index, path := range byIndex {
		ordered[index] = path
	}
	return ordered, nil
}

func missingParts(byIndex map[int]string, count int, present string) error {
	const listed = 8
	var missing []string
	for index := 0; index < count && len(missing) < listed; index++ {
		if byIndex[index] == "" {
			missing = append(missing, Shard{index, count}.String())
		}
	}
	if more := count - len(byIndex) - len(missing); more > 0 {
		missing = append(missing, fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("parts are missing beside %s: run --shard %s", present, strings.Join(missing, ", "))
}
