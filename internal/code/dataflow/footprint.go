package dataflow

// Footprint returns the least number of different bytes that the loop touches before it comes back to any,
// given the trips of the loop and of those around it, innermost first.
func (l *Loop) Footprint(trips []float64) (bytes float64) {
	byArray := map[Value]float64{}
	var arrays []Value
	for _, s := range l.Streams {
		if s.Pattern != Unit && s.Pattern != Strided {
			continue
		}
		size, start := float64(s.Bytes)*trips[0], l.first(s.Steps[0].address)
		for outer, level := l.Outer, 1; outer != nil && level < len(trips); outer, level = outer.Outer, level+1 {
			if c := outer.changeOf(start); c.Variation != Linear || c.step.form == 0 && abs(c.step.offset) < int64(s.Bytes) ||
				c.step.form == 0 && s.Pattern == Unit && float64(abs(c.step.offset)) < size/2 {
				break
			}
			size, start = size*trips[level], outer.first(start)
		}
		array := l.procedure.arrayOf(start)
		if _, seen := byArray[array]; !seen {
			arrays = append(arrays, array)
		}
		byArray[array] = max(byArray[array], size)
	}
	for _, array := range arrays {
		bytes += byArray[array]
	}
	return bytes
}

// arrayOf keeps the pointers of an address and drops its subscripts, which are scaled.
func (p *Procedure) arrayOf(address Value) (array Value) {
	const nearBytes = 1 << 18
	for _, t := range p.terms(address) {
		if t.times == 1 {
			array = p.add(array, t.symbol.value())
		}
	}
	if array.form == 0 {
		array.offset = address.offset / nearBytes
	}
	return array
}
