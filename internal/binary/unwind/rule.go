package unwind

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/go-delve/delve/pkg/dwarf/frame"

	"github.com/loopscope/loopscope/internal/base/cursor"
)

// registerCount bounds the DWARF numbers that are followed: the general
// registers, AArch64's vector length (46) and POWER's link register (65).
const registerCount = 66

// ErrNoEntry is the cause for an address that no frame description entry covers.
var ErrNoEntry = errors.New("no unwind entry")

// A Rule says how to find the caller's registers at one address.
type Rule struct {
	// Signal marks the frame of a signal's return: its caller was interrupted, and made no call.
	Signal bool

	cfa            frame.DWRule // the caller's stack pointer
	saved          []savedRegister
	returnRegister int
	returnRule     frame.Rule
}

type savedRegister struct {
	number int
	frame.DWRule
}

// ReturnsByRegister reports whether the return address is still where the call left it, in the link register.
func (r *Rule) ReturnsByRegister() bool { return r.returnRule == frame.RuleSameVal }

// SavesReturn reports whether the return address is on the stack.
func (r *Rule) SavesReturn() bool { return r.returnRule == frame.RuleOffset }

// HasFrame reports whether the procedure has moved the stack pointer, on a machine whose calls push nothing.
func (r *Rule) HasFrame() bool { return r.cfa.Rule != frame.RuleCFA || r.cfa.Offset != 0 }

// Rule evaluates the call-frame instructions for a link-time address. Most
// procedures begin alike, so addresses whose instructions are the same share one Rule.
func (ix *Index) Rule(addr uint64) (*Rule, error) {
	entry, found := ix.Find(addr)
	if !found {
		return nil, ErrNoEntry
	}
	fde, err := ix.FDE(entry)
	if err != nil {
		return nil, err
	}
	if fde.CIE.ReturnRegister >= registerCount {
		return nil, errors.New("unknown return address register")
	}
	p := program{cie: fde.CIE, code: make([]byte, 0, 64)}
	if err := p.add(cursor.New("CIE", fde.CIE.Instructions, ix.eh.order), math.MaxUint64); err != nil {
		return nil, err
	}
	initial := p
	p.location = fde.Start
	if err := p.add(cursor.New("FDE", fde.Instructions, ix.eh.order), addr); err != nil {
		return nil, err
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if rule := ix.rules[ruleKey{p.cie, string(p.code)}]; rule != nil {
		return rule, nil
	}
	rule, err := newRule(&initial, &p)
	if err == nil {
		ix.rules[ruleKey{p.cie, string(p.code)}] = rule
	}
	return rule, err
}

type ruleKey struct {
	cie  *CIE
	code string
}

func newRule(initial, whole *program) (*Rule, error) {
	start, errStart := initial.evaluate()
	row, errRow := whole.evaluate()
	if err := cmp.Or(errStart, errRow); err != nil {
		return nil, err
	}
	r := &Rule{
		Signal: whole.cie.Signal, cfa: row.CFA,
		returnRegister: int(whole.cie.ReturnRegister), returnRule: frame.RuleSameVal,
		saved: make([]savedRegister, 0, len(row.Regs)),
	}
	for number, rule := range row.Regs {
		if rule.Rule == frame.RuleRegister && rule.Reg == initialRule {
			var set bool
			if rule, set = start.Regs[number]; !set {
				continue
			}
		}
		if int(number) == r.returnRegister {
			r.returnRule = rule.Rule
		}
		if rule.Rule != frame.RuleSameVal {
			r.saved = append(r.saved, savedRegister{int(number), rule})
		}
	}
	slices.SortFunc(r.saved, func(a, b savedRegister) int { return a.number - b.number })
	return r, nil
}
