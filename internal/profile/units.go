package profile

// A Unit says what an event's values measure.
type Unit string

// Units that views know. A reader may pass any other on as it finds it.
const (
	Count       Unit = "count"
	Seconds     Unit = "seconds"
	Nanoseconds Unit = "nanoseconds"
	Bytes       Unit = "bytes"
)

// IsTime reports whether the unit measures time.
func (u Unit) IsTime() bool { return u == Seconds || u == Nanoseconds }

// Convert gives a value in another unit, which must be the same or measure time as u does.
func (u Unit) Convert(value float64, to Unit) float64 {
	switch {
	case u == Seconds && to == Nanoseconds:
		return value * 1e9
	case u == Nanoseconds && to == Seconds:
		return value / 1e9
	}
	return value
}

// ConvertEvent changes the unit of an event and its samples, if both measure time.
func (p *Profile) ConvertEvent(event EventID, to Unit) {
	from := p.Events[event].Unit
	if from == to || !from.IsTime() || !to.IsTime() {
		return
	}
	p.Events[event].Unit = to
	for i := range p.Samples {
		if s := &p.Samples[i]; s.Event == event {
			s.Value = from.Convert(s.Value, to)
		}
	}
}
