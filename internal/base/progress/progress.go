// Package progress shows how far long work has come, on a terminal only.
package progress

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/loopscope/loopscope/internal/base/text"
)

// quietTime keeps short runs free of flicker.
const quietTime = 500 * time.Millisecond

// A Bar is safe for concurrent use. A nil Bar shows nothing.
type Bar struct {
	mu    sync.Mutex
	bar   *progressbar.ProgressBar
	start time.Time
	done  int64
	shown bool
}

// IsTerminal reports whether what is written to w goes straight to a terminal.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// New returns a bar for total steps, or nil if w is not a terminal.
func New(w io.Writer, label string, total int64) *Bar {
	if total <= 0 || !IsTerminal(w) {
		return nil
	}
	return &Bar{start: time.Now(), bar: progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(text.Printable(label)),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())}
}

// Add records n more steps.
func (b *Bar) Add(n int64) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.done += n
	if time.Since(b.start) > quietTime {
		b.shown = true
		_ = b.bar.Set64(b.done) // a bar that cannot be drawn must not fail the work
	}
}

// Close erases the bar.
func (b *Bar) Close() {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shown {
		_ = b.bar.Finish() // as in Add
	}
}
