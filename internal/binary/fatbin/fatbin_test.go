package fatbin

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/zlib"

	"github.com/loopscope/loopscope/internal/binary/cubin/cubintest"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func host(t testing.TB, parts ...string) *objfile.File {
	t.Helper()
	file, err := objfile.Open(testenv.Fixture(parts...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func section(t testing.TB, library, name string) []byte {
	t.Helper()
	data, err := host(t, "fatbin", library).Section(name).Data()
	if err != nil {
		t.Fatal(err)
	}
	return bytes.Clone(data)
}

// describe gives each entry's target, and its kernel as debug/elf reads it or why there is none.
func describe(entries []Entry) []string {
	var lines []string
	for _, e := range entries {
		lines = append(lines, e.Target+" "+kernelOf(e))
	}
	return lines
}

func kernelOf(e Entry) string {
	data, err := e.Data()
	if err != nil {
		return err.Error()
	}
	file, err := cubintest.Parse(data)
	if err != nil {
		return err.Error()
	}
	symbols, _ := file.Symbols()
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC {
			return s.Name
		}
	}
	return "no kernel"
}

func TestList(t *testing.T) {
	for library, want := range map[string][]string{
		"fatbin/cuda.so": {"sm_80 plain", "sm_90 plain", "compute_90 it is PTX, not machine code", "sm_80 lz4", "sm_120 zstd"},
		"fatbin/hip.so":  {"gfx90a plain", "gfx942 plain", "gfx90a zstd"},
		"heat/heat":      nil,
	} {
		entries, err := List(host(t, library))
		if diff := cmp.Diff(want, describe(entries)); err != nil || diff != "" {
			t.Errorf("%s: %v %s", library, err, diff)
		}
	}
}

func TestTheCUDAFixtureUsesBothMethods(t *testing.T) {
	data := section(t, "cuda.so", ".nv_fatbin")
	for _, flag := range []uint64{packedLZ4, packedZstd} {
		found := false
		for at := 0; at+cudaEntryHeaderSize < len(data); at += 8 {
			found = found || bytes.HasPrefix(data[at:], []byte{kindCubin, 0, 1, 1}) && binary.LittleEndian.Uint64(data[at+40:])&flag != 0
		}
		if !found {
			t.Errorf("no cubin has flag %#x", flag)
		}
	}
}

func TestEveryVersionOfCompressedBundle(t *testing.T) {
	plain := section(t, "hip.so", ".hip_fatbin")
	plain = plain[:bytes.Index(plain, []byte(compressedMagic))]
	var packed bytes.Buffer
	stream := zlib.NewWriter(&packed)
	if _, err := stream.Write(plain); err != nil || stream.Close() != nil {
		t.Fatal(err)
	}
	le := binary.LittleEndian
	for version, sizes := range map[byte][]byte{
		1: le.AppendUint32(nil, uint32(len(plain))),
		2: le.AppendUint32(le.AppendUint32(nil, uint32(24+packed.Len())), uint32(len(plain))),
		3: le.AppendUint64(le.AppendUint64(nil, uint64(32+packed.Len())), uint64(len(plain))),
	} {
		bundle := slices.Concat([]byte(compressedMagic), []byte{version, 0, 0, 0}, sizes, make([]byte, 8), packed.Bytes(), make([]byte, 40))
		entries, err := parseHIP(slices.Concat(bundle, bundle))
		want := slices.Repeat([]string{"gfx90a plain", "gfx942 plain"}, 2)
		if diff := cmp.Diff(want, describe(entries)); err != nil || diff != "" {
			t.Errorf("version %d: %v %s", version, err, diff)
		}
	}
}

func TestDamageKeepsWhatCameBefore(t *testing.T) {
	data := section(t, "cuda.so", ".nv_fatbin")
	entries, err := parseCUDA(data[:len(data)-100])
	if len(entries) != 4 || err == nil || !strings.Contains(err.Error(), "truncated") {
		t.Errorf("%q, %v", describe(entries), err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(section(f, "cuda.so", ".nv_fatbin"))
	f.Add(section(f, "hip.so", ".hip_fatbin"))
	f.Fuzz(func(t *testing.T, data []byte) {
		cuda, _ := parseCUDA(data)
		hip, _ := parseHIP(data)
		for _, e := range append(cuda, hip...) {
			if _, err := e.Data(); err != nil && strings.HasPrefix(err.Error(), "internal error") {
				t.Fatal(err)
			}
		}
	})
}
