package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/dataflow"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/isa"
	"github.com/loopscope/loopscope/internal/code/processor"
)

// excess is by how much one limit must exceed the others to be worth a finding.
const excess = 1.25

// exceeds returns by what factor one limit exceeds the others, or 0.
func (s *subject) exceeds(limit processor.Limit) float64 {
	if !s.bounded {
		return 0
	}
	return s.bound.By[limit] / s.bound.Without(limit)
}

// overlappedCycles is how long a chain the processor overlaps with that of the loop's next entry.
const overlappedCycles = 64

// chain finds a recurrence or a serial reduction.
func (s *subject) chain() *Finding {
	latency := s.perIteration(s.bound.By[processor.Dependences])
	if s.exceeds(processor.Dependences) < excess || len(s.bound.Chain) == 0 || s.isShort(overlappedCycles/latency) {
		return nil
	}
	var chain, work []*dataflow.Step
	for _, i := range s.bound.Chain {
		step := s.Body[i]
		if chain = append(chain, step); step.Op >= isa.OpSelect {
			work = append(work, step)
		}
		if step.Memory.Atomic || step.Stream != nil && step.Stream.Pattern == dataflow.Indirect && s.feedsItself(step.Stream) {
			return nil // another rule's
		}
	}
	if len(work) == 0 || !s.isTrueChain(chain) {
		return nil
	}
	float := slices.ContainsFunc(work, func(step *dataflow.Step) bool { return step.Float })
	packed := slices.ContainsFunc(work, func(step *dataflow.Step) bool {
		return step.Lanes() > 1 && step.Op != isa.OpOrderedSum && step.Op >= isa.OpAdd
	})
	operator, used := reductionOperator(chain), s.usesPartialResults(chain)
	var f *Finding
	switch gain := 1 + s.exceeds(processor.Dependences); {
	case operator != "" && float && !packed && !used && operator != selection && s.accumulators() < 4:
		f = s.blame(SerialReduction, gain, append(work, chain...)...)
		s.adviseReduction(f, operator, latency)
	case operator == "" && latency >= 3 || (operator == "+" || operator == "*") && float && !packed && used:
		f = s.blame(Recurrence, min(gain, 3), append(work, chain...)...) // it is seldom easy to remove
		s.adviseRecurrence(f, chain, latency)
	}
	return f
}

// isTrueChain tells a chain of data from one in which an instruction only waits for a register that it partly overwrites.
func (s *subject) isTrueChain(chain []*dataflow.Step) bool {
	for i, step := range chain {
		before := chain[(i+len(chain)-1)%len(chain)]
		if !overlap(before.Writes, step.Reads) && (!before.Memory.Store || !step.Memory.Load) {
			return false
		}
	}
	return true
}

func overlap(a, b isa.Regs) bool { return a.Integer&b.Integer != 0 || a.Vector&b.Vector != 0 }

// selection stands for the operator of a reduction by comparisons, which may be a minimum or a maximum.
const selection = "select"

// reductionOperator returns the one operator of a chain, as OpenMP spells it, or "".
func reductionOperator(chain []*dataflow.Step) (operator string) {
	for i, step := range chain {
		from := chain[(i+len(chain)-1)%len(chain)]
		takes := func(source int) bool {
			o := step.Sources[source]
			return o.Kind == isa.InMemory && from.Memory.Store || o.Kind == isa.InRegister && from.Writes.Has(o.Reg)
		}
		var own string
		switch op := step.Op; {
		case op < isa.OpSelect:
			continue
		case op == isa.OpAdd && takes(0) != takes(1), op == isa.OpSub && !takes(1), op == isa.OpOrderedSum,
			(op == isa.OpMulAdd || op == isa.OpMulSub) && !takes(0) && !takes(1):
			own = "+"
		case op == isa.OpMul && takes(0) != takes(1):
			own = "*"
		case op == isa.OpMinMax:
			own = "max"
		case op == isa.OpSelect, op == isa.OpCompare, op >= isa.OpAnd && op <= isa.OpOtherLogic:
			own = selection
		default:
			return ""
		}
		if operator != "" && own != operator {
			if own == selection && step.Op == isa.OpSelect || operator == selection && from.Op == isa.OpSelect { // a sum under a condition
				return selection
			}
			return ""
		}
		operator = own
	}
	return operator
}

// usesPartialResults reports whether the loop does more with a chain's values than carry them on, or keep them in one place.
func (s *subject) usesPartialResults(chain []*dataflow.Step) bool {
	var partial [isa.NumRegs]bool
	onChain := map[*dataflow.Step]bool{}
	for _, step := range chain {
		onChain[step] = true
	}
	for _, step := range slices.Concat(s.Body, s.Body) { // twice, for what the next pass reads
		reads := false
		for r := range step.Reads.All() {
			reads = reads || partial[r]
		}
		if moves := step.Memory.Store && s.Address(step) != dataflow.Fixed; moves && (reads || onChain[step]) || reads && !onChain[step] && step.Op >= isa.OpSelect {
			return true
		}
		for r := range step.Writes.All() {
			partial[r] = r.IsVector() && (reads || onChain[step])
		}
	}
	return false
}

// accumulators counts the registers that only sums write. With several, the sum is already split.
func (s *subject) accumulators() (n int) {
	var summed, other isa.Regs
	for _, step := range s.Body {
		if r := step.Result.Reg; step.IsFloatArithmetic() && step.Reads.Has(r) {
			summed.Add(r)
		} else {
			other = other.Union(step.Writes)
		}
	}
	for r := range summed.All() {
		n += count(!other.Has(r))
	}
	return n
}

func (s *subject) adviseReduction(f *Finding, operator string, latency float64) {
	noun := map[string]string{"+": "sum", "*": "product", "max": "minimum or maximum"}[operator]
	f.Brief = "serial " + noun
	f.Message = fmt.Sprintf("The %s is taken in order, so each iteration waits %s for the last, where the rest of its work needs %s.",
		noun, cycles(latency), cycles(s.perIteration(s.bound.Without(processor.Dependences))))
	f.Advice = "Keep several partial results"
	if operator == "max" {
		operator = "min or max"
	}
	if s.build.cFamily || s.build.fortran {
		f.Advice = fmt.Sprintf("Put `%s` on the loop%s, or keep several partial results",
			s.build.directive("simd reduction("+operator+":...)"), s.openMPOption())
	}
	if slices.ContainsFunc(s.bound.Chain, func(i int) bool { return s.Body[i].Stream != nil && s.Body[i].Memory.Store }) {
		f.Advice += ", in a local variable rather than in memory"
	}
	if f.Advice += ". This changes the rounding."; noun != "sum" && noun != "product" {
		f.Advice = strings.Replace(f.Advice, "changes the rounding", "may change the result if there are NaNs", 1)
	}
}

func (s *subject) openMPOption() string {
	if _, has := s.build.option("-fopenmp"); has {
		return ""
	}
	return s.build.withOptions(" (with -fopenmp-simd)")
}

func (s *subject) adviseRecurrence(f *Finding, chain []*dataflow.Step, latency float64) {
	through := ""
	for _, step := range chain {
		if step.Stream != nil && step.Memory.Store && s.name(step.Stream) != "" {
			through = " in " + s.name(step.Stream)
		}
	}
	f.Brief = "recurrence"
	f.Message = fmt.Sprintf("Each iteration needs an earlier one's result%s and waits %s for it, where the rest of its work needs %s.",
		through, cycles(latency), cycles(s.perIteration(s.bound.Without(processor.Dependences))))
	f.Advice = "Run several independent recurrences in one loop, such as those of neighbouring rows, or move work off the chain, which may change the rounding."
}

func (s *subject) divide() *Finding {
	if s.exceeds(processor.Divider) < excess {
		return nil
	}
	divisions := s.steps(func(step *dataflow.Step) bool { return step.Op == isa.OpDiv && !step.Conditional })
	roots := s.steps(func(step *dataflow.Step) bool { return step.Op == isa.OpSqrt && !step.Conditional })
	invariant := slices.DeleteFunc(slices.Clone(divisions), func(step *dataflow.Step) bool { return s.Source(step, 1) != dataflow.Fixed })
	f := s.blame(Divide, min(s.exceeds(processor.Divider), 2), slices.Concat(invariant, divisions, roots)...)
	what := "Divisions"
	if f.Brief = "divisions"; len(divisions) == 0 {
		what, f.Brief = "Square roots", "square roots"
	} else if len(roots) > 0 {
		what, f.Brief = "Divisions and square roots", "divisions and roots"
	}
	f.Message = fmt.Sprintf("%s hold the divider for %s an iteration, where the rest of its work needs %s",
		what, cycles(s.perIteration(s.bound.By[processor.Divider])), cycles(s.perIteration(s.bound.Without(processor.Divider))))
	var advice []string
	if len(invariant) > 0 {
		f.Gain = min(s.exceeds(processor.Divider), float64(len(divisions)+len(roots))/float64(len(divisions)+len(roots)-len(invariant))+1)
		f.Brief, f.Message = "invariant divisor", f.Message+", and the divisor is invariant"
		if len(invariant) < len(divisions) {
			f.Message += " in some"
		}
		if advice = append(advice, "Divide once before the loop and multiply by the reciprocal, which changes the rounding."); !invariant[0].Float {
			advice[0] = "Make the divisor a constant or a power of two, or work out a multiplier for it once, as libdivide does."
		}
	}
	if s.isScalar() && s.checksErrno() {
		advice = append(advice, s.build.withOptions("Build with -fno-math-errno, so that sqrt can be vectorized; it then no longer sets errno."))
	}
	if len(advice) == 0 {
		advice = append(advice, "Keep results that are used again, or share one division among several terms, which changes the rounding.")
		if len(divisions) == 0 {
			advice[0] = "Keep roots that are used again, or work with the squares where they are only compared."
		}
		if s.isScalar() && s.Facts.ScalarFP > 0 {
			advice = append(advice, "A vectorized loop would do several at once.")
		}
	}
	f.Message, f.Advice = f.Message+".", strings.Join(advice, " ")
	return f
}

// checksErrno reports whether the loop has a call of sqrt beside the instruction.
func (s *subject) checksErrno() bool {
	return s.Facts.SquareRoots > 0 && slices.ContainsFunc(s.Facts.Calls, func(c facts.Call) bool { return strings.HasPrefix(c.LinkName, "sqrt") })
}
