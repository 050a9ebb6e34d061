package callers

import (
	"debug/elf"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/binary/unwind"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/isa/targets"
)

// This file tells how far a chain that the kernel made by following frame pointers can be believed.

// FramePointer says what the frame does with the frame pointer. Code without rules is trusted to keep it.
func (s *Step) FramePointer(interrupted bool) unwind.FramePointerUse {
	if s.framePointer != unwind.JustSaved {
		return s.framePointer
	} else if interrupted {
		return unwind.Untouched
	}
	return unwind.Reused // a prologue makes no call
}

func (t *Table) framePointerUse(s *Step) unwind.FramePointerUse {
	convention, known := unwind.ConventionOf(t.object.Machine)
	switch {
	case known && s.way == asStub:
		return unwind.Untouched
	case !known || s.Rule == nil:
		return unwind.Kept
	}
	use := s.Rule.FramePointer(convention)
	if use == unwind.Untouched && t.isGo && s.Rule.HasLocals(convention) {
		return unwind.Kept // Go's rules do not mention it
	}
	return use
}

// isCLibrary reports whether a binary holds the C library.
func isCLibrary(object *objfile.File) bool {
	name := filepath.Base(object.Path)
	if offset, named := object.Dynamic(elf.DT_SONAME); named { // a saved copy has another file name
		if names, _ := object.Section(".dynstr").Data(); offset < uint64(len(names)) {
			name = string(names[offset:min(offset+16, uint64(len(names)))])
		}
	} else if _, linked := object.Dynamic(elf.DT_NEEDED); !linked {
		return true
	}
	return slices.ContainsFunc([]string{"libc.", "libpthread.", "libc-", "ld-musl"}, func(p string) bool { return strings.HasPrefix(name, p) })
}

// StartsThread reports whether the code at an offset, whose step is s, has no caller or is where the
// C library calls main or a thread's function. A chain that ends there has lost nothing of the user's.
func (t *Table) StartsThread(s *Step, offset uint64) bool {
	if s.Rule == nil || s.Rule.IsOutermost() || !t.isCLibrary {
		return s.Rule != nil && s.Rule.IsOutermost()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// Those procedures call through a pointer, and never return.
	addr, _ := t.object.AddrOfOffset(offset)
	p := t.procedureAt(addr)
	call, found := p.callAt(addr)
	return found && call.Flow == isa.IndirectCall && !p.returns
}

// SkippedCall mends a chain that leads from code without a frame pointer, at the offset inner, straight
// to the call at outer. It returns the last byte of the call between them, if the code allows just one.
func (t *Table) SkippedCall(outer, inner uint64) (offset uint64, found bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	outerAddr, _ := t.object.AddrOfOffset(outer)
	innerAddr, _ := t.object.AddrOfOffset(inner)
	callee, hasRules := t.loaded.Find(innerAddr)
	key := [2]uint64{outerAddr, callee.Start}
	site, known := t.skipped[key]
	if !known && hasRules {
		if call, isCall := t.procedureAt(outerAddr).callAt(outerAddr); isCall && call.Flow == isa.Call {
			site = t.onlyCall(t.procedureAt(call.Target), callee.Start)
		}
		t.skipped[key] = site
	}
	return site - innerAddr + inner, site != 0
}

// onlyCall returns the last byte of the one call by which a procedure can reach callee
// with no frame of another in between, or 0.
func (t *Table) onlyCall(p *procedure, callee uint64) (site uint64) {
	for _, tr := range p.transfers {
		switch {
		case tr.Flow == isa.IndirectCall || tr.Flow == isa.IndirectJump:
		case tr.Target == callee && tr.Flow == isa.Call && site == 0:
			site = tr.last
		case tr.Target == callee || t.procedureAt(tr.Target).mayHide(callee, tr.Flow != isa.Call):
			return 0
		}
	}
	return site
}

// mayHide reports whether a procedure can lead to callee and leave no frame of its own in a chain.
// One that was jumped to has taken the place of its caller, so none of its calls shows it.
func (p *procedure) mayHide(callee uint64, jumpedTo bool) bool {
	leads := func(tr transfer) bool { return tr.Target == callee && (jumpedTo || !tr.Flow.IsCall()) }
	return slices.ContainsFunc(p.transfers, leads) || !jumpedTo && p.callsWithoutFrame()
}

// A procedure is the code of one unwind entry.
type procedure struct {
	transfers []transfer // its calls, and its jumps to other code
	returns   bool
	// callsWithoutFrame reports whether it makes some call with its caller's frame pointer.
	callsWithoutFrame func() bool
}

type transfer struct {
	isa.Inst
	last uint64 // the address of its last byte
}

func (p *procedure) callAt(last uint64) (transfer, bool) {
	i, found := slices.BinarySearchFunc(p.transfers, last, func(tr transfer, last uint64) int { return int(int64(tr.last - last)) })
	if !found {
		return transfer{}, false
	}
	return p.transfers[i], p.transfers[i].Flow.IsCall()
}

// procedureAt decodes a procedure once. That of an address without rules is empty.
func (t *Table) procedureAt(addr uint64) *procedure {
	entry, _ := t.loaded.Find(addr)
	if p := t.procedures[entry.Start]; p != nil {
		return p
	}
	p, section := new(procedure), t.object.CodeSectionAt(entry.Start)
	t.procedures[entry.Start] = p
	p.callsWithoutFrame = sync.OnceValue(func() bool {
		return slices.ContainsFunc(p.transfers, func(tr transfer) bool {
			return tr.Flow.IsCall() && new(t.find(tr.last)).FramePointer(false) == unwind.Untouched
		})
	})
	decoder := targets.For(t.object)
	if section == nil || decoder == nil {
		return p
	}
	code, _ := section.Data()
	for pc := entry.Start; pc < entry.End && pc-section.Addr < uint64(len(code)); {
		inst := decoder.Decode(code[pc-section.Addr:], pc)
		pc += uint64(inst.Len)
		leaves := (inst.Flow == isa.Jump || inst.Flow == isa.Branch) && (inst.Target < entry.Start || inst.Target >= entry.End)
		if p.returns = p.returns || inst.Flow == isa.Return; inst.Flow.IsCall() || leaves {
			p.transfers = append(p.transfers, transfer{inst, pc - 1})
		}
	}
	return p
}
