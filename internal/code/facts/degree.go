package facts

import "github.com/loopscope/loopscope/internal/code/isa"

// A Degree says how far code is vectorized.
type Degree uint8

// The degrees, in rising order.
const (
	Unvectorized Degree = iota // scalar, or mostly so
	PartlyVectorized
	Vectorized
)

// Degree returns how far the code is vectorized.
func (v Vector) Degree() Degree {
	switch {
	case v.Set == isa.Scalar || v.MostlyScalar:
		return Unvectorized
	case v.Partly:
		return PartlyVectorized
	}
	return Vectorized
}
