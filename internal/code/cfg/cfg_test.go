package cfg

import (
	"encoding/binary"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/arm64"
	"github.com/loopscope/loopscope/internal/code/isa/ppc64"
	"github.com/loopscope/loopscope/internal/code/isa/riscv"
	"github.com/loopscope/loopscope/internal/code/isa/x86"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/loops"
)

const origin = 0x400000

// A toy is a Program of one section, which it also assembles.
type toy struct {
	bytes   []byte
	procs   []Procedure
	detours []Detour
}

func (p *toy) At(addr uint64) []byte {
	if addr-origin >= uint64(len(p.bytes)) {
		return nil
	}
	return slices.Clip(p.bytes[addr-origin:])
}

func (p *toy) Pointer(addr uint64) (uint64, bool) {
	if data := p.At(addr); len(data) >= 8 {
		return binary.LittleEndian.Uint64(data), true
	}
	return 0, false
}

func (p *toy) ProcedureAt(addr uint64) (Procedure, bool) {
	for _, proc := range p.procs {
		if owns(proc, addr) {
			return proc, true
		}
	}
	return Procedure{}, false
}

func (p *toy) Callee(addr uint64) Callee {
	proc, ok := p.ProcedureAt(addr)
	return Callee{proc.Name, ok, addr}
}

func (p *toy) AppendDetours(detours []Detour, r inline.Range) []Detour {
	for _, d := range p.detours {
		if r.Contains(d.From.Start) {
			detours = append(detours, d)
		}
	}
	return detours
}

func (p *toy) RangeEnds() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, proc := range p.procs {
			if !yield(proc.Ranges[0].End) {
				return
			}
		}
	}
}

// x86 instructions, up to a 32-bit distance if they have one.
const (
	dec, ret       = "\xff\xc8", "\xc3"
	jne, jmp, call = "\x0f\x85", "\xe9", "\xe8"
	leaRDX         = "\x48\x8d\x15"
	// movslq (%rdx,%rax,4),%rax; add %rdx,%rax; jmp *%rax
	jumpThroughRDX = "\x48\x63\x04\x82\x48\x01\xd0\xff\xe0"
)

func (p *toy) pc() uint64 { return origin + uint64(len(p.bytes)) }

func (p *toy) emit(code string) { p.bytes = append(p.bytes, code...) }

// refer emits an instruction that refers to target, and returns a function that changes the target.
func (p *toy) refer(opcode string, target uint64) func(uint64) {
	p.emit(opcode + "\x00\x00\x00\x00")
	end := len(p.bytes)
	setTarget := func(target uint64) { binary.LittleEndian.PutUint32(p.bytes[end-4:], uint32(target-origin-uint64(end))) }
	setTarget(target)
	return setTarget
}

// finish makes a procedure of the code from start on.
func (p *toy) finish(name string, start uint64) Procedure {
	p.procs = append(p.procs, Procedure{Entry: start, Name: name, Ranges: []inline.Range{{Start: start, End: p.pc()}}})
	return p.procs[len(p.procs)-1]
}

func (p *toy) table(setTarget func(uint64), cases []uint64) {
	start := p.pc()
	setTarget(start)
	for _, target := range cases {
		p.bytes = binary.LittleEndian.AppendUint32(p.bytes, uint32(target-start))
	}
}

func (p *toy) image() *Image { return NewImage(p, x86.Decoder{}) }

// A shape generates a procedure of size n, and returns the number of its loops.
type shape func(p *toy, n int) int

func branches(p *toy, n int) int {
	for range n {
		p.refer(jne, p.pc()+8)
		p.emit(dec)
	}
	p.refer(jne, origin)
	p.emit(ret)
	p.finish("f", origin)
	return 1
}

func nestedLoops(p *toy, n int) int {
	for range n {
		p.emit(dec)
	}
	for i := range n {
		p.refer(jne, origin+uint64(2*(n-1-i)))
	}
	p.emit(ret)
	p.finish("f", origin)
	return n
}

func wideSwitch(p *toy, n int) int {
	setTarget := p.refer(leaRDX, 0)
	head := p.pc()
	p.emit(jumpThroughRDX)
	var cases []uint64
	for range n {
		cases = append(cases, p.pc())
		p.emit(dec)
		p.refer(jmp, head)
	}
	p.finish("f", origin)
	p.table(setTarget, cases)
	return 1
}

// switchChain has switches that only the one before reaches, in a loop.
func switchChain(p *toy, n int) int {
	setTargets, next := make([]func(uint64), n), make([]uint64, n)
	p.emit(dec)
	for i := range n {
		setTargets[i] = p.refer(leaRDX, 0)
		p.emit(jumpThroughRDX)
		next[i] = p.pc()
	}
	p.refer(jmp, origin)
	p.finish("f", origin)
	for i := range n {
		p.table(setTargets[i], next[i:i+1])
	}
	return 1
}

// threaded is an interpreter in which each handler can go to every other.
func threaded(p *toy, n int) int {
	setTarget := p.refer(leaRDX, 0)
	p.emit(jumpThroughRDX)
	var handlers []uint64
	for range n {
		handlers = append(handlers, p.pc())
		p.emit(dec + jumpThroughRDX)
	}
	p.finish("f", origin)
	p.table(setTarget, handlers)
	return n + 1
}

func steps(b *Builder) int { return baseBudget + budgetPerByte*int(b.size) - b.budget }

func TestWorkGrowsLinearly(t *testing.T) {
	for name, test := range map[string]struct {
		shape
		n int
	}{"branches": {branches, 50000}, "nest": {nestedLoops, 200}, "switch": {wideSwitch, 5000}, "chain": {switchChain, 500}} {
		var cost [2]int
		for i, n := range []int{test.n, 10 * test.n} {
			var p toy
			var b Builder
			want := test.shape(&p, n)
			if g := b.Build(p.image(), p.procs[0]); len(g.Loops.Loops) != want || g.Partial {
				t.Errorf("%s of %d: %d loops, want %d; partial is %t", name, n, len(g.Loops.Loops), want, g.Partial)
			}
			cost[i] = steps(&b)
		}
		if cost[1] > 11*cost[0] {
			t.Errorf("%s: ten times the size takes %d steps, not %d", name, cost[1], 10*cost[0])
		}
	}
}

func TestThreadedInterpreterHasLinearlyManyEdges(t *testing.T) {
	var p toy
	var b Builder
	threaded(&p, 20000)
	g := b.Build(p.image(), p.procs[0])
	if len(b.edges) > 2*maxTableLinks || g.Partial || len(g.Loops.Loops) == 0 || len(g.Loops.Blocks(0)) < 20000 {
		t.Errorf("%d edges and %d loops; partial is %t", len(b.edges), len(g.Loops.Loops), g.Partial)
	}
}

func TestBudgetEndsQuadraticWork(t *testing.T) {
	var p toy
	const calls = 20000
	for range calls {
		p.refer(call, 0)
	}
	proc := p.finish("f", origin)
	for i := range uint64(calls) { // a table that gives every call every pad
		p.detours = append(p.detours, Detour{From: proc.Ranges[0], To: origin + 5*i})
	}
	if g := new(Builder).Build(p.image(), proc); !g.OverBudget || g.Len() != 0 {
		t.Errorf("over budget is %t, with %d blocks", g.OverBudget, g.Len())
	}
}

func TestReusedBuilderDoesNotAllocate(t *testing.T) {
	for _, shape := range []shape{branches, nestedLoops, wideSwitch, switchChain, threaded} {
		var p toy
		var b Builder
		shape(&p, 20)
		im := p.image()
		if n := testing.AllocsPerRun(3, func() { b.Build(im, p.procs[0]) }); n != 0 {
			t.Errorf("%v allocations per graph", n)
		}
	}
}

// Functions that tail-call each other get the same verdicts in any order of asking.
func TestVerdictsDoNotDependOnOrder(t *testing.T) {
	const size = 11
	testenv.Check(t, func(t *rapid.T) {
		var p toy
		n := rapid.IntRange(1, 6).Draw(t, "functions")
		callees := make([][]int, n) // n stands for a return
		for i := range callees {
			start := p.pc()
			callees[i] = rapid.SliceOfN(rapid.IntRange(0, n), 2, 2).Draw(t, "callees")
			p.refer(jne, origin+uint64(size*callees[i][0]))
			p.refer(jmp, origin+uint64(size*callees[i][1]))
			p.finish("f", start)
		}
		p.emit(ret)
		p.finish("returns", p.pc()-1)
		returns := append(make([]bool, n), true)
		for range n {
			for i, c := range callees {
				returns[i] = returns[c[0]] || returns[c[1]]
			}
		}
		im := p.image()
		for _, i := range rapid.SliceOf(rapid.IntRange(0, n)).Draw(t, "order") {
			if got := im.verdictOn(p.procs[i].Entry); (got == mayReturn) != returns[i] {
				t.Fatalf("function %d has verdict %d", i, got)
			}
		}
	})
}

// checkInvariants builds the graphs of arbitrary bytes, cut into two procedures of two ranges.
func checkInvariants(t *testing.T, b *Builder, code []byte, decoder isa.Decoder) {
	p := toy{bytes: code}
	at := func(eighths int) uint64 { return origin + uint64(len(code)*eighths/8) }
	p.procs = []Procedure{
		{Entry: at(2), Name: "f", Ranges: []inline.Range{{Start: at(0), End: at(1)}, {Start: at(2), End: at(6)}}},
		{Entry: at(1), Ranges: []inline.Range{{Start: at(1), End: at(2)}, {Start: at(7), End: at(9)}}},
	}
	p.detours = []Detour{{From: inline.Range{Start: at(3), End: at(5)}, To: at(0) + 3, Unwinds: true}}
	im := NewImage(&p, decoder)
	for _, proc := range p.procs {
		quick := len(b.BuildIfLooping(im, proc).Loops.Loops)
		g := b.Build(im, proc)
		if len(g.Blocks) != g.Len() || g.Len() > 0 && g.Loops.Reached() != g.Len() {
			t.Fatalf("% x: %d blocks, %d nodes, %d reached", code, len(g.Blocks), g.Len(), g.Loops.Reached())
		}
		if quick != len(g.Loops.Loops) {
			t.Fatalf("% x: the quick way finds %d loops of %d", code, quick, len(g.Loops.Loops))
		}
		var end uint64
		for id, blk := range g.Blocks {
			found, ok := g.BlockAt(blk.Last)
			if blk.Start < end || !ok || found != loops.BlockID(id) || !owns(proc, blk.Start) || !owns(proc, blk.End-1) {
				t.Fatalf("% x: block %d is %x", code, id, blk)
			}
			end = blk.End
		}
	}
}

func decoders() []isa.Decoder {
	return []isa.Decoder{x86.Decoder{}, arm64.Decoder{}, ppc64.Decoder{TOC: origin}, riscv.Decoder{}}
}

// branchyCode is random x86 code in which most instructions bear on the flow.
func branchyCode(rng *rand.Rand) []byte {
	var p toy
	for range 1 + rng.IntN(40) {
		near := origin + rng.Uint64N(200)
		switch pieces := []string{dec, ret, "\x90", "\x0f\x0b", "\x06", "\x48\xb8", jumpThroughRDX, "\xff\xe1"}; rng.IntN(4) {
		case 0:
			p.refer([]string{jne, jmp, call, leaRDX}[rng.IntN(4)], near)
		case 1:
			p.bytes = append(p.bytes, 0x75, byte(rng.IntN(40)-20))
		default:
			p.emit(pieces[rng.IntN(len(pieces))])
		}
	}
	return p.bytes
}

func TestAnyBytesGiveAGraph(t *testing.T) {
	var b Builder
	rng := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		checkInvariants(t, &b, branchyCode(rng), x86.Decoder{})
		code := make([]byte, rng.IntN(300))
		for i := range code {
			code[i] = byte(rng.Uint32())
		}
		checkInvariants(t, &b, code, decoders()[rng.IntN(4)])
	}
}

func FuzzBuild(f *testing.F) {
	for _, shape := range []shape{branches, nestedLoops, wideSwitch, switchChain, threaded} {
		var p toy
		shape(&p, 6)
		f.Add(p.bytes, uint8(0))
	}
	var b Builder
	f.Fuzz(func(t *testing.T, code []byte, decoder uint8) { checkInvariants(t, &b, code, decoders()[decoder%4]) })
}
