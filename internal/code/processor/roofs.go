package processor

import (
	"fmt"

	"github.com/loopscope/loopscope/internal/profile"
)

// A Roof is the most that one core can do in a second: operations, or else bytes loaded and stored.
type Roof struct {
	Name         string
	FLOPs, Bytes float64
}

// Roofs returns the roofs of a roofline plot, and a sentence on where they come from. The model may be nil.
func Roofs(m *Model, p profile.Processor) (roofs []Roof, source string) {
	switch {
	case m == nil:
		source = "There is no model of the processor, so its peaks are not shown; name one with --cpu."
	case p.Hertz == 0:
		source = "The profile does not have the processor's clock, so its peaks are not shown; loopscope record measures it."
	default:
		source = fmt.Sprintf("The peaks are those of one core in the model of %s, at the measured %.2f GHz.", m.Title, p.Hertz/1e9)
		roofs = []Roof{
			{Name: "vector FMA, single precision", FLOPs: p.Hertz * m.peakFLOPs(m.VectorBits, 32)},
			{Name: "vector FMA, double precision", FLOPs: p.Hertz * m.peakFLOPs(m.VectorBits, 64)},
			{Name: "scalar FMA", FLOPs: p.Hertz * m.peakFLOPs(64, 64)},
			{Name: "L1 cache", Bytes: p.Hertz * m.peakBytes()},
		}
	}
	if p.Bandwidths == (profile.Bandwidths{}) {
		return roofs, source + " For those of the other caches and of memory, use loopscope record --roofs."
	}
	for i, bytes := range p.Bandwidths {
		roofs = append(roofs, Roof{Name: profile.BandwidthLevels[i].Name, Bytes: bytes})
	}
	return roofs, source + " The roofs named by a size were measured before the run, by copying so much data on one core."
}

func (m *Model) peakFLOPs(bits, elementBits int) float64 {
	return 2 * float64(bits/elementBits) * m.costs[fma][widthOf(bits)].rate()
}

func (m *Model) peakBytes() float64 {
	width := widthOf(m.VectorBits)
	return float64(m.VectorBits/8) * (m.costs[vectorLoad][width].rate() + m.costs[vectorStore][width].rate())
}
