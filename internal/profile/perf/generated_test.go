package perf

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestInjectedCodeHasLines(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the workload is for x86-64")
	}
	dir := perfDirectory(t)
	testenv.Run(t, "cc", "-O1", "-o", filepath.Join(dir, "jit"), testenv.Fixture("perf", "jit.c"))
	shell(t, dir, "perf record -q -N --no-bpf-event -e cpu-clock:u -k1 -o raw.data ./jit && perf inject -j -i raw.data -o perf.data")
	paths, _ := filepath.Glob(filepath.Join(dir, "jitted-*.so"))
	image, err := os.ReadFile(paths[0])
	if err != nil {
		t.Fatal(err)
	}
	clear(image[72:96]) // the segment starts at 0, as perf 6.3 writes it
	writeFile(t, paths[0], string(image))
	o := fixtureOptions(t)
	p, err := NewReader(o).Read(t.Context(), "", filepath.Join(dir, "perf.data"))
	if err != nil {
		t.Fatal(err)
	}
	var hottest profile.Sample
	for _, s := range p.Samples {
		if s.Count > hottest.Count {
			hottest = s
		}
	}
	leaf := p.Stack(hottest.Node)[0]
	object, err := o.Binaries.Object(p.Modules[leaf.Module])
	if err != nil {
		t.Fatal(err)
	}
	b, err := banal.OpenObject(object, banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = b.Close() }()
	addr, _ := object.AddrOfOffset(uint64(leaf.Offset))
	proc, found := b.ProcAt(addr)
	if !found {
		t.Fatalf("no procedure at %#x of %s", addr, object.Path)
	}
	if err := b.Plan([]banal.Proc{proc}).Run(t.Context(), 1, func(p *inline.Proc) error {
		stmts := p.Tree.Stmts()
		if file := p.Strings.Get(stmts[0].File); p.Name != "jit_kernel" || filepath.Base(file) != "kernel.jl" {
			t.Errorf("%s in %s", p.Name, file)
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
}
