package fatbin

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

const (
	bundleMagic     = "__CLANG_OFFLOAD_BUNDLE__"
	compressedMagic = "CCOB"
	bitcodeMagic    = "BC\xc0\xde"
	spirvMagic      = "\x03\x02\x23\x07"
)

// parseHIP reads the bundles that the linker laid end to end, one for each source file.
func parseHIP(data []byte) ([]Entry, error) {
	var entries []Entry
	for data = skipPadding(data); len(data) > 0; {
		read := readBundle
		if bytes.HasPrefix(data, []byte(compressedMagic)) {
			read = readCompressedBundle
		}
		found, size, err := read(data)
		if entries = append(entries, found...); err != nil {
			return entries, err
		}
		data = skipPadding(data[size:])
	}
	return entries, nil
}

// readBundle returns the device entries of the bundle that starts data, and its size.
func readBundle(data []byte) (entries []Entry, size int, err error) {
	c := cursor.New("offload bundle", data, binary.LittleEndian)
	if string(c.Bytes(uint64(len(bundleMagic)))) != bundleMagic {
		return nil, 0, errors.New("not an offload bundle")
	}
	for count := c.U64(); count > 0 && c.Err() == nil; count-- {
		offset, length, id := c.U64(), c.U64(), string(c.Bytes(c.U64()))
		content := c
		content.Seek(offset)
		image := content.Bytes(length)
		if content.Err() != nil {
			return entries, 0, content.Err()
		}
		size = max(size, content.Offset())
		if length > 0 && !strings.HasPrefix(id, "host-") {
			entries = append(entries, bundleEntry(id, image))
		}
	}
	return entries, max(size, c.Offset()), c.Err()
}

// bundleEntry takes the target from an ID such as "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-".
func bundleEntry(id string, image []byte) Entry {
	entry := Entry{Target: id, data: func() ([]byte, error) { return image, nil }}
	if i := strings.Index(id, "-gfx"); i >= 0 {
		entry.Target = id[i+1:]
	}
	if bytes.HasPrefix(image, []byte(bitcodeMagic)) || bytes.HasPrefix(image, []byte(spirvMagic)) {
		entry.Skip, entry.Intermediate = errors.New("it is compiler IR, not machine code"), true
	}
	return entry
}

func readCompressedBundle(data []byte) ([]Entry, int, error) {
	bundle, size, err := unpackBundle(data)
	if err != nil && size > 0 {
		return []Entry{{Skip: fmt.Errorf("a compressed bundle cannot be unpacked: %w", err)}}, size, nil
	} else if err != nil {
		return nil, 0, err
	}
	entries, _, err := readBundle(bundle)
	// Keeping every bundle of a large library unpacked would take gigabytes.
	for i := range entries {
		entries[i].data = func() ([]byte, error) { return unpackEntry(data, i) }
	}
	return entries, size, err
}

func unpackEntry(data []byte, i int) ([]byte, error) {
	bundle, _, err := unpackBundle(data)
	if err != nil {
		return nil, err
	}
	entries, _, _ := readBundle(bundle) // any damage lies past entry i, and was listed
	return entries[i].data()
}

// unpackBundle also returns the stored size, if that is known.
func unpackBundle(data []byte) (bundle []byte, stored int, err error) {
	const methodZlib, methodZstd = 0, 1
	c := cursor.New("compressed offload bundle", data, binary.LittleEndian)
	c.Skip(uint64(len(compressedMagic)))
	version, method := c.U16(), c.U16()
	var total, size uint64
	switch version {
	case 1:
		total, size = uint64(firstVersionEnd(data)), uint64(c.U32())
	case 2:
		total, size = uint64(c.U32()), uint64(c.U32())
	case 3:
		total, size = c.U64(), c.U64()
	default:
		c.Fail(fmt.Sprintf("version %d is unknown", version))
	}
	c.Skip(8) // a hash
	packed := c.Bytes(total - uint64(c.Offset()))
	if c.Err() != nil {
		return nil, 0, c.Err()
	}
	switch method {
	case methodZlib:
		bundle, err = unpackZlib(packed, size)
	case methodZstd:
		bundle, err = unpackZstd(packed, size)
	default:
		err = fmt.Errorf("compression method %d is unknown", method)
	}
	return bundle, c.Offset(), err
}

// firstVersionEnd finds the end of a bundle that does not state its size: where the next one starts.
func firstVersionEnd(data []byte) int {
	end := len(data)
	for _, magic := range []string{compressedMagic + "\x01\x00", bundleMagic} {
		// Short data is stored as it is, so a magic number counts only after padding.
		if i := bytes.Index(data[:end], []byte("\x00\x00\x00\x00\x00\x00\x00\x00"+magic)); i >= 0 {
			end = i + 8
		}
	}
	return end
}
