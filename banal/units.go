package banal

import (
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/binary/debuginfo"
	"github.com/loopscope/loopscope/internal/binary/objfile"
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

// A cache serves callers who ask for one procedure or one address at a time.
type cache struct {
	units       parallel.Memo[debuginfo.UnitID, *debuginfo.Unit]
	chains      parallel.Memo[procID, described]
	symbolFiles parallel.Memo[int32, string] // by a local symbol's scope
}

func (b *Binary) cachedUnit(p Proc) (*debuginfo.Unit, error) {
	id := p.record().unit
	return b.cache.units.Get(id, func() (*debuginfo.Unit, error) {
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
