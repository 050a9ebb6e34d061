package change

// maxDrift is the most that a machine's speed is taken to differ between two runs.
const maxDrift = 1.5

// A Drift has a factor for each run of each side, by which all its costs are too high. The zero value is no drift.
type Drift struct{ Now, Base []float64 }

// Ratio returns the factor between the sides' means.
func (d Drift) Ratio() float64 {
	if len(d.Now) == 0 {
		return 1
	}
	return mean(d.Now) / mean(d.Base)
}

// Plausible limits a drift to what a machine's speed can explain.
func (d Drift) Plausible() Drift {
	limit := func(factors []float64) (limited []float64) {
		for _, factor := range factors {
			limited = append(limited, min(max(factor, 1/maxDrift), maxDrift))
		}
		return limited
	}
	return Drift{limit(d.Now), limit(d.Base)}
}

// Without judges a change again, with a plausible drift taken out of each run.
func (c Change) Without(d Drift) Change {
	if len(d.Now) == 0 {
		return c
	}
	return Between(c.Now.dividedBy(d.Now), c.Base.dividedBy(d.Base))
}

func (c Cost) dividedBy(factors []float64) Cost {
	values := make([]float64, len(factors))
	for run, value := range c.Runs() {
		values[run] = value / factors[run]
	}
	if c.Value, c.Period = mean(values), c.Period/mean(factors); len(c.Repeats) > 0 {
		c.Repeats = values
	}
	return c
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}
