package parallel

import "sync"

// A Memo computes each key's value once, whoever asks, and keeps a failure too.
// It holds no lock while it computes. The zero value is empty.
type Memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

// Get returns what compute returned the first time that key was asked for.
func (m *Memo[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	value, ok := m.values[key]
	if !ok {
		if m.values == nil {
			m.values = map[K]func() (V, error){}
		}
		value = sync.OnceValues(compute)
		m.values[key] = value
	}
	m.mu.Unlock()
	return value()
}

// Value is Get for a computation that cannot fail.
func (m *Memo[K, V]) Value(key K, compute func() V) V {
	value, _ := m.Get(key, func() (V, error) { return compute(), nil })
	return value
}
