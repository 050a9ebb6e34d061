package database

// A scope says which descendants' costs a context's value includes.
type scope int

const (
	pointScope     scope = iota // none
	functionScope               // those that no call leads to
	lexicalScope                // the same, but a loop leaves out its inner loops
	executionScope              // all
	scopeCount
)

// scopes gives the format's name, type and propagation bit of each.
var scopes = [scopeCount]struct {
	name      string
	kind, bit uint8
}{{"point", 1, 255}, {"function", 3, 0}, {"lex_aware", 0, 255}, {"execution", 2, 255}}

func (m *Metric) has(s scope) bool {
	return s == pointScope || s == executionScope && m.Inclusive || s != executionScope && m.Exclusive
}

// A summary combines the values of all threads.
type summary int

// The sum comes first, so that its ID is that of the threads' values. Hatchet relies on that.
const (
	sum summary = iota
	count
	sumOfSquares
	minimum
	maximum
	summaryCount
)

// summaries gives what is computed of each thread's value, and how the results are combined.
var summaries = [summaryCount]struct {
	formula, combination string
	code                 uint8
}{{"$$", "sum", 0}, {"1", "sum", 0}, {"($$^2)", "sum", 0}, {"$$", "min", 1}, {"$$", "max", 2}}

func (s Statistics) summaries() []summary {
	list := []summary{sum}
	if s.Normal {
		list = append(list, count, sumOfSquares)
	}
	if s.Extrema {
		list = append(list, minimum, maximum)
	}
	return list
}

func (db *Database) summariesOf(m MetricID) []summary {
	if db.Metrics[m].Internal {
		return []summary{sum}
	}
	return db.Statistics.summaries()
}

func (db *Database) idsPerMetric() int { return len(db.Statistics.summaries()) * int(scopeCount) }

// valueID numbers a metric's values in one scope: the threads' and their sum for nth 0, or else its nth summary.
func valueID(idsPerMetric int, m MetricID, nth int, s scope) uint16 {
	return uint16(int(m)*idsPerMetric + nth*int(scopeCount) + int(s))
}
