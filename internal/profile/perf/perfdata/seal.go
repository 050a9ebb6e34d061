package perfdata

import (
	"bytes"
	"maps"
	"slices"
)

// Seal turns a recording in pipe mode, which can be read wherever it is cut, into an ordinary file, which
// more of perf's commands read. The recording is size bytes long and begins with head: the records that
// describe it. Features in later replace or add to those. Append tail, and then write start over head.
func Seal(head, later Buffer, size uint64) (start, tail Buffer) {
	const idSize, beforeName = 8, 16
	var attrs, names [][]byte
	features := map[uint64]Buffer{}
	_ = Walk(Buffered(bytes.NewReader(slices.Concat(head[PipeHeaderSize:], later))), func(r Record) { // they are our own
		switch body := slices.Clone(r.Body); r.Kind {
		case RecordFeature:
			features[Words(body).At(0)] = Buffer(Words(body).From(1))
		case RecordAttr:
			attrs = append(attrs, body)
		case RecordEventUpdate:
			names = append(names, body[beforeName:])
		}
	})

	var events, ids, list Buffer
	events.U32(uint32(len(attrs)), attrSize)
	for i, attr := range attrs {
		description, id := attr[:attrSize], attr[attrSize:]
		list = append(list, description...)
		list.U64(FileHeaderSize+uint64(len(ids)), idSize)
		ids, events = append(ids, id...), append(events, description...)
		events.U32(1)
		events.sized(untilNUL(names[i]))
		events = append(events, id...)
	}
	features[FeatureEvents] = events

	var present uint64
	var contents Buffer
	for _, number := range slices.Sorted(maps.Keys(features)) {
		tail.U64(size+uint64(sectionSize*len(features)+len(contents)), uint64(len(features[number])))
		present, contents = present|1<<number, append(contents, features[number]...)
	}
	start = append(start, Magic...)
	start.U64(FileHeaderSize, attrSize+sectionSize)
	start.U64(FileHeaderSize+uint64(len(ids)), uint64(len(list)))
	start.U64(uint64(len(head)), size-uint64(len(head)))
	start.U64(0, 0, present, 0, 0, 0)
	return slices.Concat(start, ids, list), append(tail, contents...)
}
