package rates

import (
	"fmt"
	"math"
	"strconv"
)

// A Figure is one measurement in words.
type Figure struct{ Term, Text string }

// Figures words what is known, and why a rate is not. The measurement may be nil.
func (m *Measured) Figures() (figures []Figure) {
	if m == nil {
		return nil
	}
	if t := m.Trips; t != nil && t.Least != t.Most {
		figures = append(figures, Figure{"trips", fmt.Sprintf("%s on average, from %.0f to %.0f", t.Estimate, t.Least, t.Most)})
	} else if t != nil {
		figures = append(figures, Figure{"trips", t.String()})
	}
	if cycles, ok := m.Cycles(); ok {
		figures = append(figures, Figure{"iteration", cycles.String() + " cycles"})
	} else if m.Iterations != nil {
		figures = append(figures, Figure{"iteration", m.Iterations.inverse().scaled(1e9).String() + " ns"})
	}
	if m.FLOPs != nil {
		figures = append(figures, Figure{"arithmetic", m.FLOPs.scaled(1e-9).String() + " GFLOP/s"})
	}
	if m.Bytes != nil {
		figures = append(figures, Figure{"loads and stores", m.Bytes.scaled(1e-9).String() + " GB/s"})
	}
	if m.FLOPs != nil && m.Bytes != nil {
		figures = append(figures, Figure{"intensity", fmt.Sprintf("%.2g FLOP a byte", m.FLOPs.Value/m.Bytes.Value)})
	}
	if m.Unknown != "" {
		figures = append(figures, Figure{"not measured", m.Unknown})
	}
	return figures
}

// String gives "2100", or "3.21 ± 0.15" with the digits that the margin leaves.
func (e Estimate) String() string {
	if e.Margin == 0 {
		return strconv.FormatFloat(math.Round(10*e.Value)/10, 'f', -1, 64)
	}
	decimals := max(0, 1-int(math.Floor(math.Log10(e.Margin))))
	if e.Margin == math.Trunc(e.Margin) {
		decimals = 0
	}
	return fmt.Sprintf("%.*f ± %.*f", decimals, e.Value, decimals, e.Margin)
}
