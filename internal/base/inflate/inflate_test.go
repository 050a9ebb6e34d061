package inflate_test

import (
	"bytes"
	"compress/zlib"
	"debug/elf"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"testing"

	klauspost "github.com/klauspost/compress/zlib"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/base/inflate"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func deflate(data []byte, level int) []byte {
	var stream bytes.Buffer
	w, _ := zlib.NewWriterLevel(&stream, level) // the levels are valid, and a buffer cannot fail
	_, _ = w.Write(data)
	_ = w.Close()
	return stream.Bytes()
}

// sample mixes skewed bytes, which get long codes, with runs and repeats from near and far.
func sample(seed uint64, size int) []byte {
	random := rand.New(rand.NewPCG(seed, 0))
	var data []byte
	for len(data) < size {
		switch random.IntN(40) {
		case 0:
			data = append(data, bytes.Repeat([]byte{0xff}, random.IntN(600))...)
		case 1, 2, 3, 4, 5, 6:
			distance := 1 + random.IntN(1<<random.IntN(16))
			for n := random.IntN(1 << random.IntN(9)); n > 0 && distance <= len(data); n-- {
				data = append(data, data[len(data)-distance])
			}
		default:
			data = append(data, byte(random.ExpFloat64()*float64(1+seed%40)))
		}
	}
	return data[:size]
}

func TestInflatesWhatZlibDeflates(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		want := sample(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 1<<rapid.IntRange(0, 19).Draw(t, "scale")).Draw(t, "size"))
		stream := deflate(want, rapid.IntRange(zlib.HuffmanOnly, zlib.BestCompression).Draw(t, "level"))
		got := make([]byte, len(want)+1)
		if err := inflate.Zlib(got[:len(want)], stream); err != nil || !bytes.Equal(got[:len(want)], want) {
			t.Fatalf("got other bytes, or %v", err)
		}
		if err := inflate.Zlib(got, stream); !errors.Is(err, inflate.ErrSize) {
			t.Fatalf("with a byte to spare: got %v", err)
		}
		if err := inflate.Zlib(got[:len(want)], stream[:rapid.IntRange(0, len(stream)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("accepted a stream that was cut short")
		}
	})
}

func FuzzZlib(f *testing.F) {
	for seed := range 4 {
		f.Add(deflate(sample(uint64(seed), 30<<(3*seed)), 3*seed))
	}
	f.Fuzz(func(t *testing.T, stream []byte) {
		var want []byte
		reader, wantErr := zlib.NewReader(bytes.NewReader(stream))
		if wantErr == nil {
			want, wantErr = io.ReadAll(reader)
		}
		got := make([]byte, len(want))
		if err := inflate.Zlib(got, stream); err == nil && !bytes.Equal(got, want) || err != nil && wantErr == nil && stream[1]&0x20 == 0 {
			t.Fatalf("got %v, the standard library %v", err, wantErr)
		}
	})
}

// BenchmarkDebugInfo compares with the fastest library on the .debug_info of the binary that $ZLIB_ELF names.
func BenchmarkDebugInfo(b *testing.B) {
	image, err := os.ReadFile(os.Getenv("ZLIB_ELF"))
	if err != nil {
		b.Skip("set ZLIB_ELF to a 64-bit binary with compressed debug sections")
	}
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		b.Fatal(err)
	}
	section := file.Section(".debug_info")
	stream, dst := image[section.Offset+24:section.Offset+section.FileSize], bytes.Repeat([]byte{1}, int(section.Size))
	for name, run := range map[string]func() error{
		"ours": func() error { return inflate.Zlib(dst, stream) },
		"klauspost": func() error {
			reader, err := klauspost.NewReader(bytes.NewReader(stream))
			if err == nil {
				_, err = io.ReadFull(reader, dst)
			}
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(dst)))
			for b.Loop() {
				if err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
