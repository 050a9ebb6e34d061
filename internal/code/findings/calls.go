package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/binary/names"
	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/nest"
)

func isCall(step *dataflow.Step) bool { return step.Flow.IsCall() }

// callee gives the link name, or "" for a call through a pointer.
func (s *subject) callee(call *dataflow.Step) string {
	if call.Target == 0 {
		return ""
	}
	name, _, _ := strings.Cut(s.Nest.Binary.CalleeName(call.Target), "@")
	return name
}

// A mathKind says what would spare the call of a function of the C library.
type mathKind uint8

const (
	notMath    mathKind = iota
	vectorized          // a vector library has it
	rounding            // an instruction does it, though not on the first x86-64
	extremum            // an instruction does it, but for NaNs
	unaided
)

func mathKindOf(link string) mathKind {
	name := strings.TrimSuffix(strings.TrimPrefix(link, "__"), "_finite")
	for _, name := range []string{name, strings.TrimSuffix(name, "f")} {
		switch name {
		case "exp", "exp2", "exp10", "expm1", "log", "log2", "log10", "log1p", "pow", "cbrt", "hypot", "erf", "erfc",
			"sin", "cos", "sincos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh":
			return vectorized
		case "floor", "ceil", "trunc", "rint", "nearbyint":
			return rounding
		case "fmin", "fmax":
			return extremum
		case "sqrt", "fmod", "remainder", "round", "lround", "tgamma", "lgamma", "cexp", "cabs", "csqrt", "cpow", "clog", "powidf2", "powisf2",
			"divdc3", "divsc3", "muldc3", "mulsc3":
			return unaided
		}
	}
	return notMath
}

// About how many instructions a call of exp runs, and how many any call adds.
const mathSteps, callSteps = 50, 12

func (s *subject) call() *Finding {
	var math, small, opaque []*dataflow.Step
	for i, step := range s.Body {
		if !isCall(step) || step.Conditional {
			continue
		}
		switch link, size := s.callee(step), s.sizeOfCallee(step); {
		case isAtomicRoutine(link), strings.HasPrefix(link, "_ZGV"): // a vector function
		case strings.HasPrefix(link, "sqrt") && s.checksErrno():
		case mathKindOf(link) != notMath:
			math = append(math, step)
		case size == smallCallee:
			small = append(small, step)
		case size == unseenCallee && s.movingStreams() > 0 && usesFloatResult(s.Body[i+1:], s.Body[:i]):
			opaque = append(opaque, step)
		default:
			return nil // the time is likely in the callee's own work
		}
	}
	switch {
	case 4*(mathSteps*len(math)+callSteps*(len(small)+len(opaque))) < len(s.Body):
		return nil // they are a small part of its work
	case len(math) > 0:
		return s.mathCall(math)
	case len(small)+len(opaque) == 0 || !s.Innermost || !s.isScalar():
		return nil
	}
	calls := append(small, opaque...)
	f := s.blame(Call, 2, calls...)
	if s.callee(calls[0]) == "" {
		f.Brief, f.Message = "calls through a pointer", "Each iteration calls a function through a pointer, which keeps the loop from being vectorized."
		f.Advice = "Choose the function outside the loop, or move the loop into it, so that its body can be inlined."
		return f
	}
	f.Brief, f.Message = "calls "+s.callees(calls[:1]), fmt.Sprintf("Each iteration calls %s, which keeps the loop from being vectorized.", s.callees(calls))
	f.Advice = "If it does little work, let the compiler inline it: define it " + s.build.inLanguage("in a header or in this file", "in this file or module") +
		s.build.withOptions(", or build with -flto") + "."
	return f
}

func (s *subject) callees(calls []*dataflow.Step) string {
	var words []string
	for _, call := range calls {
		if name := nest.Brief(names.Readable(s.callee(call))); name != "" && !slices.Contains(words, name) {
			words = append(words, name)
		}
	}
	return list(words)
}

func (s *subject) mathCall(calls []*dataflow.Step) *Finding {
	f := s.blame(Call, min(4, 1.5+float64(mathSteps*len(calls))/float64(len(s.Body))), calls...)
	f.Brief, f.Message = "calls "+s.callees(calls[:1]), fmt.Sprintf("Each iteration calls the scalar %s, which keeps the loop from being vectorized.", s.callees(calls))
	if !s.isScalar() {
		f.Message = fmt.Sprintf("Each iteration calls the scalar %s.", s.callees(calls))
	}
	switch kind := mathKindOf(s.callee(calls[0])); {
	case kind == vectorized && s.build.gnu:
		f.Advice = "Build with -O3 -ffast-math, so that gcc can call glibc's vector functions, if that has them. This changes the rounding, and assumes that there are no NaNs or infinities."
	case kind == vectorized && s.build.llvm:
		library := "libmvec"
		if s.build.arm {
			library = "ArmPL"
		}
		f.Advice = "Build with -fveclib=" + library + s.build.inLanguage(" -fno-math-errno", "") + ", and link that library. This changes the rounding."
	case kind == vectorized:
		f.Advice = "Use a vector math library, which changes the rounding."
	case kind == rounding:
		f.Advice = "Build for a processor with SSE4.1, as with -march=x86-64-v2 or -march=native, which has an instruction for it."
	case kind == extremum:
		f.Advice = "Write the comparison out, which changes the result for NaNs."
	default:
		f.Gain, f.Advice = 2, "Keep results that are used again, or write out the arithmetic for the values that occur, which may change the rounding."
	}
	return f
}

// usesFloatResult reports whether the steps after a call read the register in which a floating-point number is returned.
func usesFloatResult(after ...[]*dataflow.Step) bool {
	for _, steps := range after {
		for _, step := range steps {
			if result := isa.VectorReg(0); step.Reads.Has(result) || step.Writes.Has(result) {
				return step.Reads.Has(result)
			}
		}
	}
	return false
}

type calleeSize uint8

const (
	unseenCallee calleeSize = iota // it is in another binary, or chosen at run time
	smallCallee                    // the call costs about as much as its work
	largeCallee
)

func (s *subject) sizeOfCallee(call *dataflow.Step) calleeSize {
	const mostBytes = 128
	binary := s.Nest.Binary
	proc, ok := binary.ProcAt(call.Target)
	if !ok || proc.IsStub() || call.Flow == isa.IndirectCall {
		return unseenCallee
	} else if proc.Size() > mostBytes {
		return largeCallee
	}
	for _, r := range proc.Ranges() {
		code, _ := binary.Code(r) // what cannot be read has no calls
		for addr := r.Start; len(code) > 0; {
			inst := binary.Decoder().Decode(code, addr)
			if jumps := inst.Flow == isa.Branch || inst.Flow == isa.Jump; inst.Flow.IsCall() || inst.Flow == isa.IndirectJump || jumps && (inst.Target <= addr || inst.Target >= r.End) {
				return largeCallee // it may loop, or go on elsewhere
			}
			addr, code = addr+uint64(inst.Len), code[inst.Len:]
		}
	}
	return smallCallee
}

// isAtomicRoutine tells the functions that compilers call for an atomic update, or for the lock of a critical section.
func isAtomicRoutine(link string) bool {
	return slices.ContainsFunc([]string{"__aarch64_cas", "__aarch64_ld", "__aarch64_swp", "__atomic_fetch", "__atomic_compare_exchange",
		"__kmpc_atomic_", "__kmpc_critical", "__kmpc_end_critical", "GOMP_atomic_", "GOMP_critical_"}, func(prefix string) bool { return strings.HasPrefix(link, prefix) })
}

func (s *subject) isAtomic(step *dataflow.Step) bool {
	return step.Memory.Atomic && !step.InFrame() || isCall(step) && isAtomicRoutine(s.callee(step))
}

// retries reports whether a loop only repeats an atomic update until it succeeds.
func (s *subject) retries(l *dataflow.Loop) bool {
	const mostSteps = 20
	return l != nil && l.Innermost && l.Counter == nil && len(l.Body) <= mostSteps && slices.ContainsFunc(l.Body, s.isAtomic) &&
		!slices.ContainsFunc(l.Body, func(step *dataflow.Step) bool { return step.Memory.Accessed() && l.Address(step) != dataflow.Fixed })
}

func (s *subject) onlyRetriesInside() bool {
	return !slices.ContainsFunc(s.Inner(), func(l *dataflow.Loop) bool { return !s.retries(s.Flow.Loop(l.Loop)) })
}

func (s *subject) atomic() *Finding {
	updates := s.steps(func(step *dataflow.Step) bool { return s.isAtomic(step) && !step.Conditional })
	if s.retries(s.Loop) && (s.Outer == nil || s.run == nil) {
		return nil // it runs once, or the loop around it has the finding
	}
	for _, inner := range s.Inner() {
		if l := s.Flow.Loop(inner.Loop); s.retries(l) && s.AlwaysEnters(l) {
			updates = append(updates, slices.DeleteFunc(slices.Clone(l.Body), func(step *dataflow.Step) bool { return !s.isAtomic(step) })...)
		}
	}
	if len(updates) == 0 || !s.Innermost && !s.onlyRetriesInside() && s.run == nil {
		return nil
	}
	f := s.blame(Atomic, 8, updates...)
	what := "makes an atomic update"
	if f.Brief = "atomic update"; strings.Contains(s.callee(updates[0]), "critical") && isCall(updates[0]) {
		f.Brief, what = "critical section", "enters a critical section"
	} else if stream := updates[0].Stream; stream != nil && s.name(stream) != "" {
		what += " of " + s.name(stream)
	}
	f.Message = "Each iteration " + what + ", which takes tens of cycles, and far more when threads contend."
	f.Advice = "Let each thread update a copy of its own, as OpenMP's reduction clause does, and combine them after the loop. A floating-point sum then rounds differently."
	return f
}
