package symbolize

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/loopscope/loopscope/internal/base/text"
)

const (
	chunkSize = 64 << 10
	maxBatch  = 8 << 20 // bytes of input answered at once, which bounds the memory for answers
	maxLine   = 1 << 20

	// A writer that has sent this much without waiting for an answer is pouring a
	// list in. One large batch reads each unit once, so the rest is worth a pause.
	pouring = 4096
	pause   = 10 * time.Millisecond
)

// An Input hands out the lines of a stream in batches: all that have arrived.
// So a file is answered at once, and a program that waits for each answer gets it.
type Input struct {
	args    []string
	chunks  chan []byte
	err     error  // set before chunks is closed
	partial string // the start of a line
}

// NewInput yields a command's arguments or, if there are none, starts to read r.
func NewInput(ctx context.Context, args []string, r io.Reader) *Input {
	if len(args) > 0 {
		return &Input{args: args}
	}
	in := &Input{chunks: make(chan []byte, maxBatch/pouring)}
	go in.read(ctx, r)
	return in
}

func (in *Input) read(ctx context.Context, source io.Reader) {
	defer close(in.chunks)
	buffered := bufio.NewReader(source)
	r := io.Reader(buffered)
	// The decoder waits for three bytes, and perf opens with two: ",\n".
	if first, err := buffered.Peek(1); err == nil && first[0] >= 0xef {
		r = text.Decode(r)
	}
	buffer := make([]byte, chunkSize)
	for in.err == nil {
		var n int
		n, in.err = r.Read(buffer)
		select {
		case in.chunks <- append([]byte(nil), buffer[:n]...):
		case <-ctx.Done():
			in.err = ctx.Err()
		}
	}
}

// Each calls answer with each batch, until the input ends.
func (in *Input) Each(answer func(lines []string) error) error {
	if in.args != nil {
		return answer(in.args)
	}
	for {
		batch, open := in.gather()
		end := len(batch)
		if open {
			end = strings.LastIndexByte(batch, '\n') + 1
		}
		if end > 0 {
			if err := answer(splitLines(batch[:end])); err != nil {
				return err
			}
		}
		switch in.partial = batch[end:]; {
		case len(in.partial) > maxLine:
			return errors.New("standard input: a line is longer than 1 MiB: want one address on each")
		case !open && errors.Is(in.err, io.EOF):
			return nil
		case !open:
			return fmt.Errorf("standard input: %w", in.err)
		}
	}
}

func splitLines(s string) []string {
	s = strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
	return strings.Split(strings.TrimSuffix(s, "\n"), "\n")
}

// gather waits for some input, and takes whatever else there is.
func (in *Input) gather() (batch string, open bool) {
	var all strings.Builder
	all.WriteString(in.partial)
	chunk, open := <-in.chunks
	for all.Write(chunk); open && all.Len() < maxBatch; all.Write(chunk) {
		if len(in.chunks) == 0 && all.Len() < pouring {
			break
		}
		select {
		case chunk, open = <-in.chunks:
		case <-time.After(pause):
			return all.String(), true
		}
	}
	return all.String(), open
}

// ParseAddress reads the hexadecimal number that a line starts with. Like other
// symbolizers it ignores what follows a space, a comma or a colon.
func ParseAddress(line string) (uint64, bool) {
	if addr, ok := text.ParseHex(line); ok {
		return addr, true
	}
	word := strings.TrimSpace(line)
	if end := strings.IndexAny(word, " \t,:;"); end >= 0 {
		word = word[:end]
	}
	return text.ParseHex(word)
}
