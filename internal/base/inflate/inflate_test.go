package inflate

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

type heap struct{}

func (heap) Guard(work func() error) error { return work() }
func (heap) Release([]byte)                {}

// A stored block can hold a stream of its own, whose blocks are then taken for the outer one's.
func TestAWrongGuessIsMadeGood(t *testing.T) {
	inner := deflate(sample(1, 1<<20), zlib.DefaultCompression)
	stream, got := deflate(inner, zlib.NoCompression), make([]byte, len(inner))
	if d := (decoder{src: stream}); d.findBlock(8<<15, 8*len(stream)) < 0 {
		t.Fatal("nothing in the stream looks like a block")
	}
	if err := inflate(got, stream, 3, 1<<15, heap{}); err != nil || !bytes.Equal(got, inner) {
		t.Fatalf("got other bytes, or %v", err)
	}
}

func TestEveryDynamicBlockIsFound(t *testing.T) {
	d := decoder{src: deflate(sample(7, 1<<19), zlib.DefaultCompression)}
	d.allocate(maxWindow, 1<<20)
	d.seek(16)
	d.out = first
	searcher, blocks := decoder{src: d.src}, 0
	for from := 16; isDynamic(d.wordAt(d.position())); blocks++ {
		if got := searcher.findBlock(from, 8*len(d.src)); got != d.position() {
			t.Fatalf("found a block at bit %d, want %d", got, d.position())
		}
		from = d.position() + 1
		if _, err := d.block(nil); err != nil {
			t.Fatal(err)
		}
	}
	if blocks < 3 {
		t.Errorf("the stream has %d blocks", blocks)
	}
}

func TestAFlippedBitIsFound(t *testing.T) {
	want := sample(3, 1<<18)
	stream, got := deflate(want, zlib.DefaultCompression), make([]byte, len(want))
	for at := 0; at < len(stream); at += len(stream) / 50 {
		damaged := bytes.Clone(stream)
		damaged[at] ^= 0x10
		if err := inflate(got, damaged, 3, 1<<15, heap{}); err == nil && !bytes.Equal(got, want) {
			t.Errorf("accepted damage at byte %d", at)
		}
	}
}

func TestInflatesWhatZlibDeflates(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		want := sample(rapid.Uint64().Draw(t, "seed"), rapid.IntRange(0, 1<<rapid.IntRange(0, 19).Draw(t, "scale")).Draw(t, "size"))
		stream := deflate(want, rapid.IntRange(zlib.HuffmanOnly, zlib.BestCompression).Draw(t, "level"))
		got := make([]byte, len(want)+1)
		workers, partSize := rapid.IntRange(1, 4).Draw(t, "workers"), 1<<rapid.IntRange(11, 17).Draw(t, "part size")
		expand := func(dst, src []byte) error { return inflate(dst, src, workers, partSize, heap{}) }
		if err := expand(got[:len(want)], stream); err != nil || !bytes.Equal(got[:len(want)], want) {
			t.Fatalf("got other bytes, or %v", err)
		}
		if err := expand(got, stream); !errors.Is(err, ErrSize) {
			t.Fatalf("with a byte to spare: got %v", err)
		}
		if err := expand(got[:len(want)], stream[:rapid.IntRange(0, len(stream)-1).Draw(t, "cut")]); err == nil {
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
		for workers := range 2 {
			err := inflate(got, stream, workers+1, 1<<10, heap{})
			if err == nil && !bytes.Equal(got, want) || err != nil && wantErr == nil && stream[1]&0x20 == 0 {
				t.Fatalf("got %v, the standard library %v", err, wantErr)
			}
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
		"one thread":  func() error { return Zlib(dst, stream, 1, heap{}) },
		"all threads": func() error { return Zlib(dst, stream, 0, heap{}) },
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
