package factstest

import (
	"regexp"
	"strings"
)

var (
	x86Prefixes = regexp.MustCompile(`^((lock|rep|repne|notrack|data16|addr32|rex64|cs|ds|es|ss|\{e?vex\}) )+`)
	x86Operand  = regexp.MustCompile(`(?:[^,(]|\([^)]*\))+`)
	x86Memory   = matcher(`^[^$]*\(.*%|%[fg]s:|^\*?-?[0-9]+(\{1to.*)?$`)
	x86Branch   = matcher(`^(j|call|loop|xbegin)`)
	x86NoAccess = matcher(`^(lea[wlq]|nop|prefetch|clflush|ud|v(gather|scatter)pf)`)
	x86Reads    = matcher(`^(cmps?[bwlq]$|test|bt[wlq]$|push|call|jmp|i?mul|i?div|v?ldmxcsr|f?xrstor|fi?(ld|add|sub|mul|div|com))`)
	x86Updates  = matcher(`^(ad[dc]|sub|sbb|and|x?or|inc|dec|neg|not|s[ah][lr]d?|r[oc][lr]|bt[crs]|xadd|xchg|cmpxchg(8|16)?)[bwlq]$`)
	x86FP       = regexp.MustCompile(`^v?(add|sub|addsub|mul|div|sqrt|min|max|hadd|hsub|dp|dpbf16|(?:rcp|rsqrt)(?:14|28)?|4?fn?m(?:add|sub)\w*?)([ps])[sdh]$`)
	x87FP       = regexp.MustCompile(`^fi?(add|sub|mul|div|sqrt)`)
)

// X86 reads an instruction in AT&T syntax.
func X86(text string) Effect {
	name, rest, _ := strings.Cut(x86Prefixes.ReplaceAllString(text, ""), " ")
	e := Effect{Call: strings.HasPrefix(name, "call")}
	operands := x86Operand.FindAllString(rest, -1)
	for i, operand := range operands {
		operand = strings.TrimSpace(operand)
		if !x86Memory(operand) || strings.HasPrefix(operand, "%st") || operand == "(%dx)" || x86NoAccess(name) || x86Branch(name) && operand[0] != '*' {
			continue
		}
		written := i == len(operands)-1 && !x86Reads(name) || strings.HasPrefix(name, "xchg")
		e.Store = e.Store || written
		e.Load = e.Load || !written || x86Updates(name)
		e.Base = choose(strings.Contains(operand, "(%rsp"), "sp", choose(strings.Contains(operand, "(%rbp"), "fp", ""))
	}
	switch {
	case strings.HasPrefix(name, "push"):
		e.Store, e.Base = true, "sp"
	case name == "leave" || strings.HasPrefix(name, "pop") && !strings.HasPrefix(name, "popcnt"):
		e.Load, e.Base = true, "sp"
	case strings.Contains(name, "maskmovdqu") || name == "maskmovq":
		e.Store = true
	}
	e.Gather, e.Scatter = e.Load && strings.Contains(name, "gather"), e.Store && strings.Contains(name, "scatter")
	e.Atomic = e.Store && (strings.HasPrefix(text, "lock") || strings.HasPrefix(name, "xchg"))
	if m := x87FP.FindStringSubmatch(name); m != nil {
		e.arithmetic(m[1], false)
	} else if m := x86FP.FindStringSubmatch(name); m != nil {
		if e.arithmetic(m[1], m[2] == "p"); e.PackedFP {
			e.Bits = choose(strings.Contains(rest, "zmm"), 512, choose(strings.Contains(rest, "ymm"), 256, 128))
		}
	}
	return e
}

var fused = matcher(`^(4?fn?m(add|sub)|n?m(ad|s[ub])|n?ml[as]|cmla|tmad|dot|mmla)`)

func (e *Effect) arithmetic(operation string, packed bool) {
	e.ScalarFP, e.PackedFP = !packed, packed
	e.FMA, e.Divide, e.SquareRoot = fused(operation), strings.HasPrefix(operation, "div"), operation == "sqrt"
}

var (
	a64Atomic = matcher(`^(cas|swp|(ld|st)(add|clr|eor|set|[su]max|[su]min))`)
	a64FP     = regexp.MustCompile(`^b?f(add|sub|n?mul|div|sqrt|a?min|a?max|abd|recp[es]|rsqrt|cadd|cmla|n?m(?:ad|sub|sb|l[as])|tmad|dot|mmla)`)
	a64Packed = matcher(`^[vz]\d|, (z\d|v\d+\.\d)`)
	a64Wide   = matcher(`\.(16b|8h|4s|2d)`)
)

// AArch64 reads an instruction.
func AArch64(text string) Effect {
	name, rest, _ := strings.Cut(text, " ")
	e := Effect{Call: name == "bl" || strings.HasPrefix(name, "blr")}
	e.Load = strings.HasPrefix(name, "ld") || a64Atomic(name)
	e.Store = strings.HasPrefix(name, "st") || a64Atomic(name)
	e.Atomic = a64Atomic(name) || strings.HasPrefix(name, "stx") || strings.HasPrefix(name, "stlx")
	if _, address, _ := strings.Cut(rest, ", ["); e.Load || e.Store {
		if strings.HasPrefix(rest, "[") {
			address = rest[1:]
		}
		e.Base = choose(strings.HasPrefix(address, "sp"), "sp", choose(strings.HasPrefix(address, "x29"), "fp", ""))
		indexed := strings.HasPrefix(address, "z") || strings.Contains(address, " z")
		e.Gather, e.Scatter = e.Load && indexed, e.Store && indexed
	}
	if m := a64FP.FindStringSubmatch(name); m != nil {
		if e.arithmetic(m[1], a64Packed(rest)); e.PackedFP && !strings.Contains(rest, "z") {
			e.Bits = choose(a64Wide(rest), 128, 64)
		}
	}
	return e
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
