package database

import "slices"

// The sizes of meta.db's records.
const (
	metricSize        = 32
	scopeSize         = 16
	scopeInstanceSize = 16
	summarySize       = 24
	moduleSize        = 16
	fileSize          = 16
	functionSize      = 40
	entrySize         = 32
	contextSize       = 32 // without its flexible words
)

const metaFooter = "_meta.db"

var entryNames = [...]string{UnknownEntry: "unknown entry", MainThread: "main thread", OtherThread: "application thread"}

// A metaWriter lays out each section before those that point into it.
type metaWriter struct {
	*Database
	out     record
	strings map[string]uint64
	// Where the first record of each table lies.
	modules, files, functions uint64
}

func (db *Database) meta() record {
	w := metaWriter{Database: db, out: make(record, headerSize(8)), strings: map[string]uint64{}}
	general, kinds, metrics := w.section(w.general), w.section(w.kindNames), w.section(w.metrics)
	strings, modules, files := w.section(w.stringTable), w.section(w.moduleTable), w.section(w.fileTable)
	functions, contexts := w.section(w.functionTable), w.section(w.contextTree)
	copy(w.out, header("meta", general, kinds, metrics, contexts, strings, modules, files, functions))
	return append(w.out.pad(8), metaFooter...)
}

// section calls fill, which appends the section's body and returns its header.
func (w *metaWriter) section(fill func(reserve func(size int)) record) section {
	w.out = w.out.pad(8)
	start := w.out.end()
	head := fill(func(size int) { w.out = append(w.out, make([]byte, size)...) })
	copy(w.out[start:], head)
	return section{start, w.out.end()}
}

func (w *metaWriter) text(s string) (at uint64) {
	at, w.out = w.out.end(), w.out.text(s)
	return at
}

func (w *metaWriter) array(records record) (at uint64) {
	w.out = w.out.pad(8)
	at, w.out = w.out.end(), append(w.out, records...)
	return at
}

func (w *metaWriter) general(reserve func(int)) record {
	reserve(16)
	return record{}.u64(w.text(w.Title)).u64(w.text(w.Description))
}

func (w *metaWriter) kindNames(reserve func(int)) record {
	reserve(16)
	var names record
	for _, name := range w.KindNames {
		names = names.u64(w.text(name))
	}
	return record{}.u64(w.array(names)).u8(uint8(len(w.KindNames)))
}

func (w *metaWriter) metrics(reserve func(int)) record {
	reserve(32)
	var scopeTable, metricTable record
	for _, s := range scopes {
		scopeTable = scopeTable.u64(w.text(s.name)).u8(s.kind).u8(s.bit).pad(8)
	}
	firstScope, ids := w.array(scopeTable), w.idsPerMetric()
	var formulas [summaryCount]uint64
	for i, s := range summaries {
		formulas[i] = w.text(s.formula)
	}
	for m := range MetricID(len(w.Metrics)) {
		var instances, statistics record
		for s := range scopeCount {
			if !w.Metrics[m].has(s) {
				continue
			}
			at := firstScope + uint64(s)*scopeSize
			instances = instances.u64(at).u16(valueID(ids, m, 0, s)).pad(8)
			for nth, which := range w.summariesOf(m) {
				statistics = statistics.u64(at).u64(formulas[which]).u8(summaries[which].code).u8(0).u16(valueID(ids, m, nth, s)).pad(8)
			}
		}
		metricTable = metricTable.u64(w.text(w.Metrics[m].Name)).u64(w.array(instances)).u64(w.array(statistics)).
			u16(uint16(len(instances) / scopeInstanceSize)).u16(uint16(len(statistics) / summarySize)).pad(8)
	}
	return record{}.u64(w.array(metricTable)).u32(uint32(len(w.Metrics))).u8(metricSize).u8(scopeInstanceSize).u8(summarySize).pad(8).
		u64(firstScope).u16(uint16(scopeCount)).u8(scopeSize)
}

func (w *metaWriter) stringTable(func(int)) record {
	add := func(s string) {
		if w.strings[s] == 0 {
			w.strings[s] = w.text(s)
		}
	}
	for _, s := range slices.Concat(entryNames[:], w.Modules[1:]) {
		add(s)
	}
	for _, file := range w.Files[1:] {
		add(file.Path)
	}
	for _, function := range w.Functions[1:] {
		add(function.Name)
	}
	return nil
}

// table reserves a section's header, and returns it with the place of the first record.
func (w *metaWriter) table(reserve func(int), count int, size uint16) (head record, first uint64) {
	reserve(16)
	return record{}.u64(w.out.end()).u32(uint32(count)).u16(size), w.out.end()
}

func pointer[ID ~int32](first uint64, id ID, size uint64) uint64 {
	if id == 0 {
		return 0
	}
	return first + uint64(id-1)*size
}

func (w *metaWriter) moduleTable(reserve func(int)) (head record) {
	head, w.modules = w.table(reserve, len(w.Modules)-1, moduleSize)
	for _, path := range w.Modules[1:] {
		w.out = w.out.u64(0).u64(w.strings[path])
	}
	return head
}

func (w *metaWriter) fileTable(reserve func(int)) (head record) {
	head, w.files = w.table(reserve, len(w.Files)-1, fileSize)
	for _, file := range w.Files[1:] {
		w.out = w.out.u8(bit(file.Copied)).pad(8).u64(w.strings[file.Path])
	}
	return head
}

func (w *metaWriter) functionTable(reserve func(int)) (head record) {
	head, w.functions = w.table(reserve, len(w.Functions)-1, functionSize)
	for _, f := range w.Functions[1:] {
		w.out = w.out.u64(w.strings[f.Name]).u64(pointer(w.modules, f.Module, moduleSize)).u64(f.Entry).
			u64(pointer(w.files, f.File, fileSize)).u32(uint32(f.Line)).u32(0)
	}
	return head
}

// Which flexible words a context has.
const (
	hasFunction = 1 << iota
	hasLine
	hasAddress
)

func (c *Context) flexibleWords() (flags, words uint8) {
	switch {
	case c.Parent == Global:
	case c.Kind == InFunction && c.Function != 0:
		return hasFunction, 1
	case c.Kind == InLoop:
		return hasLine | hasAddress, 4
	case c.Kind == AtLine:
		return hasLine, 2
	case c.Kind == AtInstruction:
		return hasAddress, 2
	}
	return 0, 0
}

// contextTree puts the children of each context side by side, those of Global first.
func (w *metaWriter) contextTree(reserve func(int)) record {
	reserve(16)
	starts := make([]uint64, len(w.Contexts)+1) // by parent
	starts[0] = w.out.end()
	for _, c := range w.Contexts[1:] {
		_, words := c.flexibleWords()
		starts[c.Parent+1] += contextSize + 8*uint64(words)
	}
	for id := range w.Contexts {
		starts[id+1] += starts[id]
	}
	size := int(starts[len(w.Contexts)] - starts[0])
	w.out = slices.Grow(w.out, size+len(metaFooter))
	reserve(size)
	next := slices.Clone(starts)
	for id := 1; id < len(w.Contexts); id++ {
		c := &w.Contexts[id]
		size, children := starts[id+1]-starts[id], starts[id]
		if size == 0 {
			children = 0
		}
		at := next[c.Parent]
		next[c.Parent] += w.appendContext(w.out[at:at].u64(size).u64(children).u32(uint32(id)), c).end()
	}
	return record{}.u64(starts[0]).u16(uint16((starts[1] - starts[0]) / entrySize)).u8(entrySize)
}

func (w *metaWriter) appendContext(r record, c *Context) record {
	if c.Parent == Global {
		return r.u16(uint16(c.Entry)).pad(8).u64(w.strings[entryNames[c.Entry]])
	}
	flags, words := c.flexibleWords()
	r = r.u8(flags).u8(uint8(c.Relation)).u8(uint8(c.Kind)).u8(words).u8(bit(c.Relation == Within)).pad(8)
	if flags&hasFunction != 0 {
		r = r.u64(pointer(w.functions, c.Function, functionSize))
	}
	if flags&hasLine != 0 {
		r = r.u64(pointer(w.files, c.File, fileSize)).u32(uint32(c.Line)).pad(8)
	}
	if flags&hasAddress != 0 {
		r = r.u64(pointer(w.modules, c.Module, moduleSize)).u64(c.Address)
	}
	return r
}
