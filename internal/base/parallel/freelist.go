package parallel

import "sync"

// A FreeList keeps scratch space for reuse; a sync.Pool would drop it at each
// collection. It hands out what came back last, the likeliest to be in a cache.
type FreeList[T any] struct {
	mu    sync.Mutex
	items []*T
}

// Get returns an item that was put back, or a new one.
func (l *FreeList[T]) Get() *T {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.items) == 0 {
		return new(T)
	}
	item := l.items[len(l.items)-1]
	l.items = l.items[:len(l.items)-1]
	return item
}

// Put takes back an item that its user is done with.
func (l *FreeList[T]) Put(item *T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}
