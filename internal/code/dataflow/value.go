package dataflow

import (
	"encoding/binary"
	"slices"
)

// A Value is a constant plus a sum of multiples of symbols. Within one Procedure,
// Values that are equal stand for the same number. Nothing is taken to overflow.
type Value struct {
	offset int64
	form   formID
}

func constant(c int64) Value { return Value{offset: c} }

// Constant returns the number, if it is the same in every run.
func (v Value) Constant() (int64, bool) { return v.offset, v.form == 0 }

func (v Value) plus(c int64) Value { return Value{v.offset + c, v.form} }

// A formID names a sum of terms: 0 the empty one, a positive one that symbol alone,
// and a negative one an entry of algebra.forms.
type formID int32

type symbolID int32

type term struct {
	symbol symbolID
	times  int64
}

// maxTerms keeps each operation's cost constant. An address in four dimensions has fewer.
const maxTerms = 16

// A symbolKind says what a symbol stands for.
type symbolKind uint8

const (
	unknown    symbolKind = iota // what a location held at the entry, or what a call left in it
	carried                      // a location at a loop's header: args[0] at first, and then args[1] of the pass before
	joined                       // one of args, by the path that was taken
	loaded                       // the memory at args[0]
	sum                          // args[0] + args[1], which would have too many terms
	product                      // args[0] × args[1]
	masked                       // args[0] & args[1]
	shifted                      // args[0] >> args[1]
	calculated                   // any other function of args
)

// A symbol is a number that is not known until the program runs.
type symbol struct {
	args  []Value
	loop  *Loop // the innermost one around the code that makes it, or nil
	kind  symbolKind
	bytes uint8 // of a load, up to 8; of the lanes of arithmetic
}

// A symbolKey finds a symbol again when the same calculation is repeated.
type symbolKey struct {
	a, b    Value
	loop    *Loop
	version int32 // of the memory, for a load
	kind    symbolKind
	bytes   uint8
}

// An algebra holds the symbols and forms of one procedure's Values.
type algebra struct {
	symbols []symbol // each comes after its args, but for a carried one's second
	known   map[symbolKey]Value
	forms   [][]term // by ^formID; the terms are in order of symbol
	formIDs map[string]formID
	key     []byte
	at      *Loop // where new symbols are made
}

func newAlgebra() algebra {
	return algebra{symbols: make([]symbol, 1), known: map[symbolKey]Value{}, formIDs: map[string]formID{}}
}

func (a *algebra) newSymbol(kind symbolKind, args ...Value) Value {
	id := symbolID(len(a.symbols))
	a.symbols = append(a.symbols, symbol{kind: kind, args: args, loop: a.at})
	if a.at != nil {
		a.at.symbols = append(a.at.symbols, id)
	}
	return id.value()
}

func (s symbolID) value() Value { return Value{form: formID(s)} }

// symbolFor returns the one symbol of a calculation in the current loop.
func (a *algebra) symbolFor(key symbolKey) Value {
	key.loop = a.at
	v, ok := a.known[key]
	if !ok {
		v = a.newSymbol(key.kind, key.a, key.b)
		a.symbols[v.form].bytes, a.known[key] = key.bytes, v
	}
	return v
}

func (a *algebra) terms(v Value) []term {
	switch {
	case v.form > 0:
		return []term{{symbolID(v.form), 1}}
	case v.form < 0:
		return a.forms[^v.form]
	}
	return nil
}

// timesOf returns how many times v holds a symbol.
func (a *algebra) timesOf(v Value, s symbolID) int64 {
	for _, t := range a.terms(v) {
		if t.symbol == s {
			return t.times
		}
	}
	return 0
}

func (a *algebra) formOf(terms []term) formID {
	if len(terms) == 0 {
		return 0
	} else if len(terms) == 1 && terms[0].times == 1 {
		return formID(terms[0].symbol)
	}
	a.key = a.key[:0]
	for _, t := range terms {
		a.key = binary.AppendVarint(binary.AppendUvarint(a.key, uint64(t.symbol)), t.times)
	}
	id, ok := a.formIDs[string(a.key)]
	if !ok {
		id = ^formID(len(a.forms))
		a.forms, a.formIDs[string(a.key)] = append(a.forms, slices.Clone(terms)), id
	}
	return id
}

// addTimes returns v + times×w.
func (a *algebra) addTimes(v, w Value, times int64) Value {
	if w.form == 0 || times == 0 {
		return v.plus(times * w.offset)
	}
	terms := mergeTerms(make([]term, 0, 2*maxTerms), a.terms(v), a.terms(w), times)
	if len(terms) > maxTerms {
		return a.symbolFor(symbolKey{kind: sum, a: Value{form: v.form}, b: a.scale(Value{form: w.form}, times)}).plus(v.offset + times*w.offset)
	}
	return Value{v.offset + times*w.offset, a.formOf(terms)}
}

// mergeTerms appends the terms of left + times×right.
func mergeTerms(terms, left, right []term, times int64) []term {
	for _, t := range right {
		for len(left) > 0 && left[0].symbol < t.symbol {
			terms, left = append(terms, left[0]), left[1:]
		}
		if t.times *= times; len(left) > 0 && left[0].symbol == t.symbol {
			t.times, left = t.times+left[0].times, left[1:]
		}
		if t.times != 0 {
			terms = append(terms, t)
		}
	}
	return append(terms, left...)
}

func (a *algebra) add(v, w Value) Value             { return a.addTimes(v, w, 1) }
func (a *algebra) subtract(v, w Value) Value        { return a.addTimes(v, w, -1) }
func (a *algebra) scale(v Value, times int64) Value { return a.addTimes(Value{}, v, times) }

// divide returns v ÷ by, if each of its parts is a multiple.
func (a *algebra) divide(v Value, by int64) (Value, bool) {
	terms := slices.Clone(a.terms(v))
	for i := range terms {
		if terms[i].times%by != 0 {
			return Value{}, false
		}
		terms[i].times /= by
	}
	return Value{v.offset / by, a.formOf(terms)}, v.offset%by == 0
}

// multiply expands the constants and common factors, so that (j+1)×8n is 8×jn + 8n.
func (a *algebra) multiply(v, w Value) Value {
	result := a.addTimes(a.scale(v, w.offset), Value{form: w.form}, v.offset)
	if v.form == 0 || w.form == 0 {
		return result
	}
	x, xTimes := a.primitive(v)
	y, yTimes := a.primitive(w)
	if x.form > y.form {
		x, y = y, x
	}
	return a.addTimes(result, a.symbolFor(symbolKey{kind: product, a: x, b: y}), xTimes*yTimes)
}

// primitive splits the terms of v into their greatest common factor and the rest.
func (a *algebra) primitive(v Value) (rest Value, factor int64) {
	for _, t := range a.terms(v) {
		factor = gcd(factor, t.times)
	}
	rest, _ = a.divide(Value{form: v.form}, factor)
	return rest, factor
}

func (a *algebra) and(v, mask Value) Value {
	if v.form == 0 && mask.form == 0 {
		return constant(v.offset & mask.offset)
	} else if v == mask {
		return v
	} else if v.form == 0 {
		v, mask = mask, v
	}
	if m, ok := mask.Constant(); ok && m >= 1<<24 && m&(m+1) == 0 {
		return v // it only cuts the high bits of a count
	}
	return a.symbolFor(symbolKey{kind: masked, a: v, b: mask})
}

// substitute replaces the symbols for which replacement gives a Value.
func (a *algebra) substitute(v Value, replacement func(symbolID) (Value, bool)) Value {
	for _, t := range a.terms(v) {
		if w, ok := replacement(t.symbol); ok {
			v = a.addTimes(a.addTimes(v, t.symbol.value(), -t.times), w, t.times)
		}
	}
	return v
}

func gcd(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return abs(a)
}

func abs(x int64) int64 { return max(x, -x) }
