package merge

import (
	"encoding/gob"
	"errors"
	"time"

	"github.com/loopscope/loopscope/internal/base/spool"
	"github.com/loopscope/loopscope/internal/profile"
)

// A storedTrace is pinned like the types in stored.go. The blocks of all traces
// follow the storedPart in its gob stream, each as a []byte, so that none need be held.
type storedTrace struct {
	Start, End           int64
	Dated                bool
	Epoch                int64 // nanoseconds since 1970, if Dated
	Host                 string
	Context, FirstSample int32
	Blocks               int
}

func storeTrace(t profile.Trace) storedTrace {
	stored := storedTrace{Start: int64(t.Clock.Start), End: int64(t.Clock.End), Host: t.Clock.Host,
		Context: int32(t.Context), FirstSample: t.FirstSample, Blocks: len(t.Blocks)}
	if !t.Clock.Epoch.IsZero() {
		stored.Dated, stored.Epoch = true, t.Clock.Epoch.UnixNano()
	}
	return stored
}

func writeBlocks(to *gob.Encoder, traces []profile.Trace) (err error) {
	var data []byte
	for _, trace := range traces {
		for _, block := range trace.Blocks {
			if data, err = block.Data.Read(data); err == nil {
				err = to.Encode(data)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// readTraces checks each tick against the profile, and moves the blocks into a spool.
func readTraces(from *gob.Decoder, stored []storedTrace, p *profile.Profile, to *spool.Spool) (err error) {
	var data []byte
	var ticks []profile.Tick
	for _, s := range stored {
		trace := profile.Trace{Clock: profile.Clock{Start: profile.Time(s.Start), End: profile.Time(s.End), Host: s.Host},
			Context: profile.ContextID(s.Context), FirstSample: s.FirstSample}
		if s.Dated {
			trace.Clock.Epoch = time.Unix(0, s.Epoch)
		}
		if !within(s.Context, len(p.Contexts)) || !within(s.FirstSample, len(p.Samples)) {
			return errOutOfRange
		}
		for range s.Blocks {
			if err = from.Decode(&data); err != nil {
				return err
			}
			if ticks, err = profile.DecodeBlock(ticks[:0], data); err != nil {
				return err
			}
			earliest := trace.Clock.End
			for _, tick := range ticks {
				if earliest = min(earliest, tick.Time); !within(tick.Sample, len(p.Samples)-int(s.FirstSample)) || tick.Time > trace.Clock.End {
					return errOutOfRange
				}
			}
			trace.Blocks = append(trace.Blocks, profile.Block{Earliest: earliest, Data: to.Add(data)})
		}
		p.Traces = append(p.Traces, trace)
	}
	return nil
}

var errOutOfRange = errors.New("an index is out of range")
