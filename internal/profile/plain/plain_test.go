package plain

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/profiletest"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func withBinary() profile.Options { return profile.Options{Binary: testenv.Fixture("heat", "heat")} }

func TestSpellings(t *testing.T) {
	for _, input := range []string{
		"0x12a0 3\n12b0\n",
		"12A0\n12a0\n0X12a0\n00000000000012b0 1",
		"\ufeff0x12a0\t3\r\n\r\n  0x12b0 # once\r\n0x1 0\r\n",
		"Samples of 2 runs\naddress,count\n\"0x12a0\",\"3\"\n0x12b0;1\n",
		"count,address\n3,12a0\n1,12b0\n",
		"faces\n#note\n12a0: 3.0\n12b0: 1\n",
	} {
		p, err := Read(t.Context(), "in", strings.NewReader(input), withBinary())
		if err != nil || !Is([]byte(input)) {
			t.Fatalf("%q: %v", input, err)
		}
		profiletest.WantStacks(t, p, map[string]float64{"heat@0x12a0": 3, "heat@0x12b0": 1})
	}
}

func TestAFirstAddressOfLettersIsNoHeading(t *testing.T) {
	p, err := Read(t.Context(), "in", strings.NewReader("abcd 120\n1410 30\n"), withBinary())
	if err != nil {
		t.Fatal(err)
	}
	profiletest.WantStacks(t, p, map[string]float64{"heat@0xabcd": 120, "heat@0x1410": 30})
}

func TestRefusals(t *testing.T) {
	var decimal string
	for addr := 0x12a0; addr < 0x1340; addr += 3 {
		decimal += fmt.Sprintln(addr, 1)
	}
	for input, message := range map[string]string{
		"":                              "in: no samples",
		"12a0 1\nmain 2\n":              `in:2: "main" is not a hexadecimal address`,
		"Ox12a0 120\n12b0 30\n":         `in:1: "Ox12a0" is not a hexadecimal address`,
		"l2a0\n12b0\n":                  `in:1: "l2a0" is not`,
		"main 120\n12b0 30\n":           `in:1: "main" is not`,
		decimal:                         "seem to be decimal",
		"12a0,3\n12b0,\n":               `in:2: the count ""`,
		"   12 0x12a0\n":                "the address comes first",
		"12a0 1,234\n":                  "3 fields",
		"ffffffff81000000 1.5\n":        "not a whole decimal number",
		"12a0,#N/A\n":                   `the count "#N/A"`,
		",1200\n":                       `"" is not a hexadecimal address`,
		"12a0 -1\n":                     "not a whole decimal number",
		"1.2E+05 1\n":                   "not a hexadecimal address",
		"1 9007199254740992\n1 1\n":     "add up to more",
		"0x10000000000000000 1\n12a0\n": "in:1:",
	} {
		_, err := Read(t.Context(), "in", strings.NewReader(input), withBinary())
		profiletest.WantError(t, err, message)
	}
	_, err := Read(t.Context(), "in", strings.NewReader("12a0\n"), profile.Options{})
	profiletest.WantError(t, err, "needs --binary FILE, or --maps FILE")
}

func TestRunTimeAddresses(t *testing.T) {
	heat := withBinary().Binary
	var info unix.Stat_t
	if err := unix.Stat(heat, &info); err != nil {
		t.Fatal(err)
	}
	saved := filepath.Join(t.TempDir(), "heat")
	testenv.Run(t, "cp", heat, saved)
	device := fmt.Sprintf("%x:%x", unix.Major(uint64(info.Dev)), unix.Minor(uint64(info.Dev))) //nolint:unconvert // Dev's type varies by system
	for _, c := range []struct {
		inode    uint64
		suffix   string
		binary   string
		replaced bool
	}{{info.Ino, "", "", false}, {info.Ino, " (deleted)", "", true}, {1, " (deleted)", saved, false}, {1, " (deleted)", heat, true}} {
		o := profile.Options{Maps: filepath.Join(t.TempDir(), "maps"), Binary: c.binary}
		maps := fmt.Sprintf("5000-6000 r-xp 00001000 %s %d %s%s\n7000-8000 rwxp 0 00:00 0\n", device, c.inode, heat, c.suffix)
		if err := os.WriteFile(o.Maps, []byte(maps), 0o666); err != nil {
			t.Fatal(err)
		}
		p, err := Read(t.Context(), "in", strings.NewReader("52a0 3\n6000\n7000 2\n"), o)
		if err != nil {
			t.Fatal(err)
		}
		profiletest.WantStacks(t, p, map[string]float64{"heat+0x12a0": 3, "<no mapping>": 1, "[anon]:<no symbol>": 2})
		if m := p.Modules[0]; m.Replaced != c.replaced || !c.replaced && m.File != c.binary || c.binary == "" && (m.Evidence.Inode != c.inode || m.Evidence.Mapped == 0) {
			t.Errorf("%+v gives %+v", c, m)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("address,count\n0x12a0,3\n12b0\n")
	f.Fuzz(func(t *testing.T, input string) {
		Is([]byte(input))
		if p, err := Read(t.Context(), "in", strings.NewReader(input), withBinary()); err == nil {
			profiletest.Check(t, p)
		}
	})
}
