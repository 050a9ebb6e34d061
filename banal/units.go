package banal

import (
	"sync"

	"github.com/loopscope/loopscope/internal/debuginfo"
	"github.com/loopscope/loopscope/internal/objfile"
)

// loadUnit leaves in unit whatever can be read, and fails only for what cannot be tolerated.
func (b *Binary) loadUnit(id debuginfo.UnitID, unit *debuginfo.Unit) error {
	if id == noUnit {
		unit.Clear()
		return nil
	}
	finished := false
	err := objfile.Guard(func() error {
		err := b.dwarf.Load(id, unit)
		finished = true
		return err
	})
	if !finished {
		unit.Clear()
	}
	return b.tolerate(damagedUnit, int(id), err)
}

// A onceMap computes each value once, and keeps a failure too.
type onceMap[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]func() (V, error)
}

func (m *onceMap[K, V]) get(key K, compute func() (V, error)) (V, error) {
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

// A cache serves callers who ask for one procedure or one address at a time.
type cache struct {
	units       onceMap[debuginfo.UnitID, *debuginfo.Unit]
	chains      onceMap[procID, described]
	symbolFiles onceMap[int32, string] // by a local symbol's scope
}

func (b *Binary) cachedUnit(p Proc) (*debuginfo.Unit, error) {
	id := p.record().unit
	return b.cache.units.get(id, func() (*debuginfo.Unit, error) {
		unit := new(debuginfo.Unit)
		return unit, b.loadUnit(id, unit)
	})
}

func (b *Binary) analyzeCached(p Proc, depth depth, use func(*analyzer)) error {
	unit, err := b.cachedUnit(p)
	if err != nil {
		return b.wrap(err)
	}
	a := b.analyzers.Get()
	defer b.analyzers.Put(a)
	if err := a.analyze(p, unit, depth); err != nil {
		return b.wrap(err)
	}
	use(a)
	return b.file.CheckUnchanged()
}
