package unwind_test

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func frameSections(t testing.TB, path string) unwind.Sections {
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = f.Close() }()
	s := unwind.Sections{Order: f.ByteOrder, AddressSize: 4 * int(f.Class)}
	if section := f.Section(".eh_frame"); section != nil {
		s.EHFrameAddr = section.Addr
		s.EHFrame, _ = section.Data()
	}
	if section := f.Section(".debug_frame"); section != nil {
		s.DebugFrame, _ = section.Data()
	}
	return s
}

func TestIndexAgreesWithLLVM(t *testing.T) {
	entry := regexp.MustCompile(`FDE .* pc=0*(\w+)\.\.\.0*(\w+)\n.*\n(?:\s*LSDA Address: 0*(\w+))?`)
	for _, flags := range []string{
		"--target=x86_64-linux-gnu",
		"--target=i386-linux-gnu",
		"--target=powerpc64-linux-gnu",
		"--target=aarch64-linux-gnu -mbranch-protection=pac-ret+b-key",
		"--target=x86_64-linux-gnu -g -fforce-dwarf-frame",
		"--target=x86_64-linux-gnu -g -gdwarf64 -fno-asynchronous-unwind-tables",
	} {
		t.Run(flags, func(t *testing.T) {
			testenv.Need(t, "ld.lld-19")
			path := filepath.Join(t.TempDir(), "a.so")
			cmd := exec.Command("clang-19", append(strings.Fields(flags+" -fuse-ld=lld -fPIC -shared -nostdlib shapes.c catches.cpp -o"), path)...)
			cmd.Dir = testenv.Fixture("flow")
			testenv.Output(t, cmd)
			listing := testenv.Run(t, "llvm-dwarfdump-19", "--debug-frame", path)
			want := map[string]string{} // .eh_frame is listed last, and wins
			for _, m := range entry.FindAllStringSubmatch(listing, -1) {
				want[m[1]+"-"+m[2]] = strings.TrimLeft(m[3], "0")
			}
			ix, err := unwind.NewIndex(frameSections(t, path))
			if err != nil || len(want) == 0 || len(ix.Entries) != len(want) {
				t.Fatalf("%d entries, want %d; error %v", len(ix.Entries), len(want), err)
			}
			for _, e := range ix.Entries {
				lsda, listed := want[fmt.Sprintf("%x-%x", e.Start, e.End)]
				if found, _ := ix.Find(e.End - 1); !listed || found != e || lsda != strings.TrimLeft(fmt.Sprintf("%x", e.LSDA), "0") {
					t.Errorf("entry %+v: listed is %t, with LSDA %q", e, listed, lsda)
				}
			}
		})
	}
}

func TestDamageCostsOnlyItsEntries(t *testing.T) {
	s := frameSections(t, testenv.Fixture("flow", "gcc-x86_64.so"))
	whole, _ := unwind.NewIndex(s)
	firstFDE := 4 + s.Order.Uint32(s.EHFrame)
	s.Order.PutUint32(s.EHFrame[firstFDE+4:], 1<<30) // its CIE is nowhere
	ix, err := unwind.NewIndex(s)
	if err == nil || !strings.Contains(err.Error(), ".eh_frame") || len(ix.Entries) != len(whole.Entries)-1 {
		t.Errorf("%d of %d entries, error %v", len(ix.Entries), len(whole.Entries), err)
	}
}

func TestCallSites(t *testing.T) {
	ix, _ := unwind.NewIndex(unwind.Sections{Order: binary.LittleEndian, AddressSize: 8})
	table := []byte{0xff, 0xff, 0x01, 16, // no bases; 16 bytes of LEB128 sites
		2, 5, 0x30, 0,
		7, 5, 0, 0, // no pad
		12, 5, 0x38, 1,
		1, 5, 0x20, 0, // another part's
	}
	got := slices.Collect(ix.CallSites(unwind.Entry{Start: 0x100, End: 0x140}, table))
	if want := []unwind.CallSite{{Start: 0x102, End: 0x107, Pad: 0x130}, {Start: 0x10c, End: 0x111, Pad: 0x138}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func FuzzIndex(f *testing.F) {
	f.Add(frameSections(f, testenv.Fixture("flow", "gcc-x86_64.so")).EHFrame)
	f.Fuzz(func(t *testing.T, data []byte) {
		ix, _ := unwind.NewIndex(unwind.Sections{EHFrame: data, DebugFrame: data, Order: binary.LittleEndian, AddressSize: 8})
		for _, e := range ix.Entries {
			if fde, err := ix.FDE(e); err != nil || fde.Entry != e {
				t.Fatalf("entry %+v reads as %+v: %v", e, fde.Entry, err)
			}
			for site := range ix.CallSites(e, data) {
				if site.Start < e.Start || site.End > e.End {
					t.Fatalf("site %x is outside %+v", site, e)
				}
			}
		}
	})
}
