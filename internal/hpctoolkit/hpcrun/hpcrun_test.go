package hpcrun

import (
	"bytes"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func heatFiles(t testing.TB) (paths []string, contents [][]byte) {
	t.Helper()
	paths, err := Profiles(testenv.Fixture("heat", "heat.m"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		contents = append(contents, data)
	}
	return paths, contents
}

func TestHpcrunsOwnFilesRoundTrip(t *testing.T) {
	paths, contents := heatFiles(t)
	var r Reader
	total := 0.0
	for i, path := range paths {
		p, err := r.Read(path)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(p.Bytes(), contents[i]) {
			t.Errorf("%s is written back differently", path)
		}
		if p.Text(ProgramPath) != "/demo/heat" || p.Number(ThreadID) != i {
			t.Errorf("%s: header %v", path, p.Header)
		}
		modules, err := r.ReadLoadMap(path)
		if diff := cmp.Diff(p.Modules, modules); err != nil || diff != "" {
			t.Errorf("load map alone: %v %s", err, diff)
		}
		for _, v := range p.Values {
			total += p.Metrics[v.Metric].Cost(v.Bits)
		}
	}
	if math.Abs(total-5.348060) > 1e-9 {
		t.Errorf("total = %v, hpcprof has 5.348060", total)
	}
}

func TestEveryCutIsIncomplete(t *testing.T) {
	_, contents := heatFiles(t)
	for size := range len(contents[0]) {
		if _, err := new(Reader).Parse(contents[0][:size]); !errors.Is(err, ErrIncomplete) {
			t.Fatalf("cut to %d bytes: %v", size, err)
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	_, contents := heatFiles(t)
	for _, c := range []struct {
		offset      int
		patch, want string
	}{
		{0, "X", "not an .hpcrun profile"},
		{18, "02.00", `profile format "02.00" is not supported`},
		{1024, "\xff\xff", "load map at offset 0x4: 4294901773 records do not fit"},
		{2048 + 8 + 19 + 4, "\x7f", "comes before its parent"},
		{len(contents[0]) - footerSize + 24, "\x01", "puts the load map outside the file"},
	} {
		data := bytes.Clone(contents[0])
		copy(data[c.offset:], c.patch)
		path := filepath.Join(t.TempDir(), "a.hpcrun")
		if err := os.WriteFile(path, data, 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := new(Reader).Read(path); err == nil || !strings.Contains(err.Error(), c.want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestModuleNames(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "gpubins"), os.DirFS(t.TempDir())); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "gpubins", "ab.gpubin"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name string
		kind ModuleKind
		file string
	}{
		{"/usr/lib/libm.so.6", CPUBinary, "/usr/lib/libm.so.6"},
		{"/opt/biological/libx.so", CPUBinary, "/opt/biological/libx.so"},
		{"/opt/logical/libx.so", CPUBinary, "/opt/logical/libx.so"},
		{"vdso/12.vdso", VDSO, dir + "/vdso/12.vdso"},
		{"gpubins/ab.gpubin", GPUBinary, dir + "/gpubins/ab.gpubin"},
		{"gpubins/ab.gpubin.cd", GPUBinary, dir + "/gpubins/ab.gpubin"},
		{"/was/here.m/gpubins/ab.gpubin", GPUBinary, dir + "/gpubins/ab.gpubin"},
		{"/was/here.m/gpubins/ef.gpubin", GPUBinary, "/was/here.m/gpubins/ef.gpubin"},
		{"kernel_symbols/vmlinux.7f0100", Kernel, dir + "/kernel_symbols/vmlinux.7f0100"},
		{"logical/python.0000abcd", LogicalTable, dir + "/logical/python.0000abcd"},
	} {
		if kind, file := KindOf(c.name), Locate(dir, c.name); kind != c.kind || file != c.file {
			t.Errorf("%s: kind %d at %s, want %d at %s", c.name, kind, file, c.kind, c.file)
		}
	}
}

func FuzzParse(f *testing.F) {
	_, contents := heatFiles(f)
	f.Add(contents[1])
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := new(Reader).Parse(data)
		if err != nil {
			return
		}
		for i, n := range p.Nodes {
			if int(n.Parent) >= i {
				t.Fatalf("node %d has parent %d", i, n.Parent)
			}
		}
		for _, v := range p.Values {
			if int(v.Node) >= len(p.Nodes) || int(v.Metric) >= len(p.Metrics) {
				t.Fatalf("value %+v is out of range", v)
			}
		}
	})
}

func FuzzTable(f *testing.F) {
	f.Add([]byte(tableMagic + "\x00\x00\x00\x01\x00\x00\x00\x01f\x00\x00\x00\x00\x04a.py\x00\x00\x00\x07"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if table, _ := parseTable(data); 17*len(table) > len(data) {
			t.Fatalf("%d records from %d bytes", len(table), len(data))
		}
	})
}
