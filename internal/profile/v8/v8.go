// Package v8 reads the tick logs that node --prof and d8 --prof write.
//
// Generated code is named as V8's tick processor names it, and is in the one
// Generated module. Native frames are file offsets in their libraries. Each
// context has the state of the virtual machine.
package v8

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/profile/addrspace"
)

// ScriptPath is the module of all generated code.
const ScriptPath = "[JavaScript]"

// States lists the states of the virtual machine, by the number that a tick has.
func States() []string {
	return []string{"js", "gc", "parser", "bytecode-compiler", "compiler", "other", "external", "atomics-wait", "idle", "logging"}
}

// Is reports whether a file that begins with head is a tick log.
func Is(head []byte) bool {
	for lines := text.Lines(bytes.NewReader(head)); lines.Scan(); {
		switch kind, _, _ := strings.Cut(strings.TrimSpace(lines.Text()), ","); kind {
		case "v8-version", "shared-library", "code-creation", "tick":
			return true
		}
	}
	return false
}

type reader struct {
	b         *profile.Builder
	options   profile.Options
	states    []string
	event     profile.EventID
	comm      string
	macOS     bool
	libraries addrspace.Space[profile.Module]
	code      codeMap
	recent    [1 << 12]recentAddress
	stack     []profile.FrameID
	sample    profile.RawSample
	ticks     int
	running   bool // the profiler has begun and not ended
}

// Read reads a log from in. Errors and the profile call it name.
func Read(ctx context.Context, name string, in io.Reader, o profile.Options) (*profile.Profile, error) {
	r := &reader{b: profile.NewStream(name, profile.V8, o), options: o, states: States(), code: newCodeMap()}
	if o.State != "" && !slices.Contains(r.states, o.State) {
		return nil, fmt.Errorf("no V8 state %q: want one of %s", o.State, strings.Join(r.states, ", "))
	}
	r.event = r.b.Event(profile.Event{Name: "ticks", Unit: profile.Count, Counted: true})
	r.b.SetClock(profile.Clock{Start: 1}, 0) // a log counts from its own start, and is in order
	var faulty, firstFaulty int
	lines := text.Lines(in)
	lines.Split(r.wholeLines)
	for number := 1; lines.Scan() && ctx.Err() == nil; number++ {
		if row := newRow(lines.Bytes()); !r.apply(&row) {
			if faulty++; faulty == 1 {
				firstFaulty = number
			}
		}
	}
	if err := errors.Join(lines.Err(), ctx.Err()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	switch {
	case faulty > r.ticks:
		return nil, fmt.Errorf("%s:%d: not a row of a V8 tick log as node --prof writes it", name, firstFaulty)
	case faulty > 0:
		r.b.Warn("left out %s that cannot be read, from line %d on", text.Count(faulty, "row"), firstFaulty)
	}
	return r.b.Finish()
}

// wholeLines drops the row in which a log was cut. A missing "profiler,end" does not show that: process.exit leaves none.
func (r *reader) wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	if atEOF && r.running && len(data) > 0 && !bytes.ContainsAny(data, "\r\n") && !bytes.HasPrefix(data, []byte("profiler,")) {
		r.b.Warn("the log is cut short: these are the %s that it has", text.Count(r.ticks, "tick"))
		return len(data), nil, nil
	}
	return text.SplitLines(data, atEOF)
}

// apply acts on one row, and reports whether it was well formed. Most kinds do not concern a profile.
func (r *reader) apply(row *row) bool {
	switch string(row.field()) {
	case "tick":
		r.tick(row)
	case "code-creation":
		r.code.create(row)
	case "code-move":
		r.code.move(row)
	case "code-delete":
		r.code.delete(row)
	case "sfi-move":
		r.code.moveFunction(row)
	case "shared-library":
		r.addLibrary(row)
	case "v8-platform":
		r.macOS = row.text() == "macos"
	case "profiler":
		r.running = strings.Trim(row.text(), `"`) != "end"
	}
	return !row.faulty
}
