package structxml

import (
	"context"
	"hash"
	"hash/crc32"
	"io"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/parallel"
)

// Options adjusts Write.
type Options struct {
	Jobs   int  // goroutines; below 1, the CPUs we may use, up to 16
	Pretty bool // indent the elements

	Checksum bool // end with a comment by which IsIntact can tell damage
}

// hpcstruct knows a file's version by this comment.
const prologue = `<?xml version="1.0" encoding="UTF-8"?>
<!-- Version ` + FormatVersion + ` -->
<HPCToolkitStructure i="0" version="` + FormatVersion + `" n="">
`

const rootEnd = "</" + rootTag + ">\n"

// Write writes the structure file of one module. Each goroutine analyses and
// formats a batch by itself, and the batches go out in order.
func Write(ctx context.Context, w io.Writer, module Module, source Source, options Options) error {
	var sum hash.Hash32
	if options.Checksum {
		sum = crc32.NewIEEE()
		w = io.MultiWriter(w, sum)
	}
	if _, err := w.Write(module.appendStart([]byte(prologue))); err != nil {
		return err
	}
	formatters := make([]formatter, parallel.Workers(options.Jobs, source.Len()))
	var free parallel.FreeList[chunk]
	err := parallel.Ordered(ctx, options.Jobs, source.Len(), func(worker, batch int) ([]*chunk, error) {
		f := &formatters[worker]
		if f.module == nil {
			f.module, f.label, f.pretty, f.free = &module, module.Label(), options.Pretty, &free
		}
		f.startBatch(batch)
		err := source.Batch(batch, func(p *inline.Proc) error {
			f.proc(p)
			return nil
		})
		return f.endBatch(), err
	}, func(_ int, chunks []*chunk) error {
		for _, text := range chunks {
			if _, err := w.Write(*text); err != nil {
				return err
			}
			free.Put(text)
		}
		return nil
	})
	if err == nil {
		_, err = io.WriteString(w, "</LM>\n")
	}
	if err == nil && options.Checksum {
		_, err = w.Write(fileEnd(sum))
	} else if err == nil {
		_, err = io.WriteString(w, rootEnd)
	}
	return err
}

func (m *Module) appendStart(out []byte) []byte {
	out = appendEscaped(append(out, `<LM i="1" n="`...), m.Path)
	if m.HasCalls {
		out = append(out, `" has-calls="1`...)
	} else {
		out = append(out, `" has-calls="0`...)
	}
	for _, ours := range [][2]string{{"build-id", m.BuildID}, {"loopscope", m.Version}, {"recipe", m.Recipe}} {
		if name, value := ours[0], ours[1]; value != "" {
			out = appendEscaped(append(out, `" `+name+`="`...), value)
		}
	}
	return append(out, "\" v=\"{}\">\n"...)
}
