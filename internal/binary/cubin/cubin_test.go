package cubin

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/internal/binary/cubin/cubintest"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func successors(d *Decoder, inst isa.Inst, pc uint64) []uint64 {
	next := slices.Clone(d.Targets(pc))
	if inst.Flow == isa.Jump || inst.Flow == isa.Branch {
		next = append(next, inst.Target)
	}
	if inst.FallsThrough() {
		next = append(next, pc+uint64(inst.Len))
	}
	slices.Sort(next)
	return slices.Compact(next)
}

func listedSuccessors(b *cubintest.Block, i int) []uint64 {
	if strings.HasPrefix(b.Instructions[i].Text, "BPT.TRAP") {
		return nil
	}
	if i+1 < len(b.Instructions) {
		return []uint64{b.Instructions[i+1].Addr}
	}
	var next []uint64
	for _, s := range b.Successors {
		if len(s.Instructions) > 0 {
			next = append(next, s.Start())
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

func TestEveryEdgeAndCallIsNvdisasms(t *testing.T) {
	cubintest.Each(t, func(t *testing.T, c *cubintest.Cubin) {
		file, err := objfile.Open(c.Path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		d := NewDecoder(file)
		if old := strings.Contains(c.Path, "sm_61"); old != (d == nil) {
			t.Fatalf("generation %d has decoder %v", Generation(file), d)
		} else if old {
			return
		}
		checked := 0
		for _, g := range c.Graphs() {
			for _, b := range g.Blocks {
				for i, listed := range b.Instructions {
					inst := d.Decode(file.At(listed.Addr), listed.Addr)
					if got, want := successors(d, inst, listed.Addr), listedSuccessors(b, i); !slices.Equal(got, want) {
						t.Errorf("%#x %s goes to %#x, want %#x", listed.Addr, listed.Text, got, want)
					}
					if entry, isCall := c.Callee(listed); isCall != inst.Flow.IsCall() || isCall && entry != inst.Target {
						t.Errorf("%#x %s is %+v, want callee %#x", listed.Addr, listed.Text, inst, entry)
					}
					checked++
				}
			}
		}
		if checked < len(c.Functions) {
			t.Errorf("%d instructions in %d functions", checked, len(c.Functions))
		}
		t.Logf("%d instructions", checked)
	})
}

func FuzzDecoder(f *testing.F) {
	seed, err := os.ReadFile(testenv.Fixture("cubins", "flow-rdc-sm_90.cubin"))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := objfile.FromBytes("fuzz", data)
		if err != nil {
			return
		}
		d := NewDecoder(file)
		for code := data; d != nil && len(code) > 0; {
			inst := d.Decode(code, uint64(len(data)-len(code)))
			if inst.Len == 0 || inst.Flow == isa.Call && !d.entries[inst.Target] {
				t.Fatalf("%+v", inst)
			}
			code = code[inst.Len:]
		}
	})
}
