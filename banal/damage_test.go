package banal_test

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func seedImages(t testing.TB) [][]byte {
	var images [][]byte
	for _, path := range []string{program("gcc"), program("clang-lto"), program("riscv.o"), testenv.Fixture("cubins", "kernels-sm_80.cubin")} {
		images = append(images, readFile(t, path))
	}
	return images
}

// checkSurvives requires a clear error, or procedures with unique entries and disjoint
// statements. A panic that the guard caught fails too: the guard is only a last resort.
func checkSurvives(t *testing.T, image []byte) {
	t.Helper()
	requireNoPanic := func(err error) {
		if crash, ok := errors.AsType[*objfile.PanicError](err); ok {
			t.Fatalf("%v\n%s", err, crash.Stack)
		}
	}
	binary, err := banal.OpenBytes("image", image, banal.Options{Jobs: 1})
	if requireNoPanic(err); err != nil {
		if !strings.HasPrefix(err.Error(), "image: ") {
			t.Fatalf("the error does not name the file: %v", err)
		}
		return
	}
	defer binary.Close()
	var all inline.Tree
	var bytesOwned, bytesCovered uint64
	entries := map[uint64]bool{}
	var stmts []inline.Stmt
	for _, p := range analyzeAll(t, binary) {
		if entries[p.Entry] {
			t.Fatalf("two procedures at %#x", p.Entry)
		}
		entries[p.Entry] = true
		stmts = append(stmts, p.Tree.Stmts()...)
	}
	for _, p := range binary.Procs() {
		bytesOwned += p.Size()
	}
	all.AddStmts(stmts)
	for _, stmt := range all.Stmts() {
		bytesCovered += stmt.Len()
	}
	for _, stmt := range stmts {
		bytesOwned -= stmt.Len()
		bytesCovered -= stmt.Len()
	}
	if bytesOwned != 0 || bytesCovered != 0 {
		t.Fatalf("statements miss %d bytes, and overlap in %d", int64(bytesOwned), -int64(bytesCovered))
	}
	for _, damage := range binary.Damage() {
		requireNoPanic(damage)
	}
}

func TestSeededDamage(t *testing.T) {
	images, random := seedImages(t), rand.New(rand.NewPCG(1, 2))
	for round := range 4000 {
		image := bytes.Clone(images[round%len(images)])
		for range 1 + random.IntN(12) {
			image[random.IntN(len(image))] = []byte{0, 0xff, 0x80, byte(random.Uint32())}[random.IntN(4)]
		}
		if round%20 == 0 {
			image = image[:random.IntN(len(image))]
		}
		checkSurvives(t, image)
	}
}

func FuzzBinary(f *testing.F) {
	for _, image := range seedImages(f) {
		f.Add(image)
	}
	f.Fuzz(checkSurvives)
}

func sectionOf(t *testing.T, image []byte, name string) []byte {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		t.Fatal(err)
	}
	section := file.Section(name)
	return image[section.Offset : section.Offset+section.FileSize]
}

func TestABrokenUnitCostsThatUnit(t *testing.T) {
	image := readFile(t, program("gcc"))
	info := sectionOf(t, image, ".debug_info")
	second := 4 + binary.LittleEndian.Uint32(info) // other.cpp's
	copy(info[second+0x100:], bytes.Repeat([]byte{0xff}, 64))
	where := fmt.Sprintf("unit at %#x: .debug_info at offset", second)

	binary, err := banal.OpenBytes("app", image, banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	procs := analyzeAll(t, binary)
	analyzeAll(t, binary) // counts nothing twice
	requireNote(t, binary, "app: ", "1 damaged unit", where)
	if got := namesIn(named(procs, "measure(grid::Row const&, int)")); len(got) < 5 {
		t.Errorf("the other unit lost its inlined calls: %q", got)
	}
	if twin := named(procs, "twin_b(int const*, int)")[0]; twin.Line != 29 || twin.Tree.NumLoops() != 1 {
		t.Errorf("the broken unit lost its lines or loops: %+v", twin)
	}

	if binary, err = banal.OpenBytes("app", image, banal.Options{Strict: true}); err == nil {
		err = binary.AnalyzeAll(t.Context(), 2, func(*inline.Proc) error { return nil })
	}
	if err == nil || !strings.HasPrefix(err.Error(), "app: "+where) {
		t.Errorf("strict: got %v", err)
	}
}

func TestInflationHasALimit(t *testing.T) {
	image := readFile(t, program("clang-lto"))
	binary.LittleEndian.PutUint64(sectionOf(t, image, ".debug_info")[8:], 1<<40)
	_, err := banal.OpenBytes("app", image, banal.Options{Strict: true})
	if err == nil || !strings.Contains(err.Error(), "past the limit") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatShrinksGivesAnError(t *testing.T) {
	for _, size := range []int64{0, 20_000} {
		w := newWorkshop(t)
		w.write("app", readFile(t, program("gcc")))
		binary := mustOpen(t, w.path("app"), banal.Options{})
		if err := os.Truncate(w.path("app"), size); err != nil {
			t.Fatal(err)
		}
		err := binary.AnalyzeAll(t.Context(), 2, func(*inline.Proc) error { return nil })
		if !errors.Is(err, objfile.ErrChanged) || !strings.HasPrefix(err.Error(), w.path("app")) {
			t.Errorf("cut to %d bytes: got %v", size, err)
		}
	}
}

func TestCancellationStopsAPlan(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := openStrictly(t, program("gcc")).AnalyzeAll(ctx, 1, func(*inline.Proc) error {
		cancel()
		return nil
	})
	if cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestABugIsNoDamage(t *testing.T) {
	b, err := banal.Open(testenv.Fixture("heat", "heat"), banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	bug := objfile.Guard(func() error { panic("ours") })
	if got := banal.Tolerate(b, fmt.Errorf("in a unit: %w", bug)); !errors.Is(got, bug) || len(b.Damage()) > 0 {
		t.Errorf("got %v, and the damage %v", got, b.Damage())
	}
}
