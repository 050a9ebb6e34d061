package database

// totals summarizes the threads. As in hpcprof, a cell's count is of the threads
// that have any cost in its context or below, and its extrema are of the values that are not zero.
type totals struct {
	*grid
	values [summaryCount][][scopeCount]float64 // by cellID; nil for a summary that was not asked for
}

func newTotals(g *grid) *totals {
	t := &totals{grid: g}
	for _, which := range g.Statistics.summaries() {
		t.values[which] = make([][scopeCount]float64, len(g.cells))
	}
	return t
}

func (t *totals) add(rows []row) {
	for i := range rows {
		r := rows[i]
		r.values[lexicalScope] = r.lexical
		for s, value := range r.values {
			t.values[sum][r.cell][s] += value
		}
		for s := 0; s < len(r.values) && t.Statistics.Normal; s++ {
			t.values[count][r.cell][s]++
			t.values[sumOfSquares][r.cell][s] += float64(r.values[s] * r.values[s]) // the conversion forbids a fused multiply-add
		}
		for s := 0; s < len(r.values) && t.Statistics.Extrema; s++ {
			switch least, most, value := &t.values[minimum][r.cell][s], &t.values[maximum][r.cell][s], r.values[s]; {
			case *least == 0:
				*least, *most = value, value
			case value != 0:
				*least, *most = min(*least, value), max(*most, value)
			}
		}
	}
}

func (t *totals) block() *block {
	lists := make([][]summary, len(t.Metrics))
	for m := range lists {
		lists[m] = t.summariesOf(MetricID(m))
	}
	b := &block{values: make(record, 0, 2*profileValueSize*len(t.cells)), index: make(record, 0, profileIndexSize*len(t.Contexts))}
	for id, c := range t.cells {
		for nth, which := range lists[c.metric] {
			for s, value := range t.values[which][id] {
				if value != 0 && t.Metrics[c.metric].has(scope(s)) {
					b.add(c.context, valueID(t.idsPerMetric, c.metric, nth, scope(s)), value)
				}
			}
		}
	}
	return b
}
