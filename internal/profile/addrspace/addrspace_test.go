package addrspace

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

const smallSpace = 24

func drawRange(t *rapid.T) (start, end uint64) {
	start = rapid.Uint64Range(0, smallSpace).Draw(t, "start")
	return start, rapid.Uint64Range(start, smallSpace).Draw(t, "end")
}

func TestSpaceEqualsAnArray(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		var space Space[int]
		var want [smallSpace]int
		for range rapid.IntRange(0, 20).Draw(t, "steps") {
			start, end := drawRange(t)
			value := rapid.IntRange(0, 4).Draw(t, "value")
			if value == 0 {
				space.Unmap(start, end)
			} else {
				space.Map(start, end, value)
			}
			for addr := start; addr < end; addr++ {
				want[addr] = value
			}
		}
		for addr, value := range want {
			if got, found := space.Find(uint64(addr)); got != value || found != (value != 0) {
				t.Fatalf("at %d: %d, want %d", addr, got, value)
			}
		}
	})
}

// Every process is also kept as one array for each moment of its life.
func TestHistoryEqualsSnapshots(t *testing.T) {
	type process struct {
		history *History[int]
		now     [smallSpace]int
		past    map[uint64][smallSpace]int
	}
	testenv.Check(t, func(t *rapid.T) {
		processes := []*process{{history: &History[int]{}, past: map[uint64][smallSpace]int{}}}
		for time := range rapid.Uint64Range(1, 40).Draw(t, "steps") {
			p := rapid.SampledFrom(processes).Draw(t, "process")
			if value := rapid.IntRange(0, 5).Draw(t, "value"); value == 0 {
				processes = append(processes, &process{new(p.history.Fork()), p.now, map[uint64][smallSpace]int{}})
			} else {
				start, end := drawRange(t)
				p.history.Map(time, start, end, value)
				for addr := start; addr < end; addr++ {
					p.now[addr] = value
				}
			}
			for _, p := range processes {
				p.past[time] = p.now
			}
		}
		for _, p := range processes {
			for time, want := range p.past {
				for addr, value := range want {
					got, span, found := p.history.Find(time, uint64(addr))
					if got != value || found != (value != 0) || !span.Holds(time) {
						t.Fatalf("at %d, time %d: %d during %v, want %d", addr, time, got, span, value)
					}
					for other, then := range p.past {
						if span.Holds(other) && then[addr] != value {
							t.Fatalf("at %d: %v claims time %d", addr, span, other)
						}
					}
				}
			}
		}
	})
}

// Were a lookup to ask each ancestor, this would take minutes.
func TestALongLineOfForks(t *testing.T) {
	const generations, page, top = 50_000, 4096, 1<<64 - 1
	h := &History[uint64]{}
	h.Map(0, top-page, top, 0)
	for n := uint64(1); n <= generations; n++ {
		h = new(h.Fork())
		h.Map(n, n*page, (n+1)*page, n)
		for addr, want := range map[uint64]uint64{top - 1: 0, page: 1, (n+2)/2*page - 1: n / 2} {
			if got, _, found := h.Find(n, addr); got != want || found != (addr >= page) {
				t.Fatalf("generation %d, at %#x: %d, want %d", n, addr, got, want)
			}
		}
	}
}

const maps = "00400000-00401000 r-xp 00001000 fe:00 12   /opt/my app/lib a.so (deleted)\n" +
	"Size:                  4 kB\n" +
	"7f0000000000-7f0000002000 rw-p 00000000 00:00 0 \n"

func TestParseMaps(t *testing.T) {
	want := []Mapping{
		{Start: 0x400000, End: 0x401000, Offset: 0x1000, Exec: true, Device: unix.Mkdev(0xfe, 0), Inode: 12, Path: "/opt/my app/lib a.so", Deleted: true},
		{Start: 0x7f0000000000, End: 0x7f0000002000},
	}
	for _, input := range []string{maps, "\ufeff" + strings.ReplaceAll(maps, "\n", "\r\n"), "maps of 12\n\n" + maps} {
		got, err := ParseMaps("maps", strings.NewReader(input))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%q: %v\n%s", input, err, diff)
		}
	}
	for input, message := range map[string]string{"": "maps: no mappings", maps + "1000-2000 r-xp 00\n": "maps:4: want START-END"} {
		if _, err := ParseMaps("maps", strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("%q: %v, want %q", input, err, message)
		}
	}
}

func FuzzParseMaps(f *testing.F) {
	f.Add(maps)
	f.Fuzz(func(t *testing.T, input string) {
		mappings, _ := ParseMaps("maps", strings.NewReader(input))
		for _, m := range mappings {
			if m.Start >= m.End {
				t.Errorf("empty mapping %+v", m)
			}
		}
	})
}
