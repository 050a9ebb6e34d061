// Package profiletest helps the tests of the profile readers.
package profiletest

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/profile"
)

// Frame writes a frame as "lib+0x10" (an offset), "lib@0x10" (an address), "lib:name" or "lib:<reason>".
func Frame(p *profile.Profile, f profile.Frame) string {
	module := ""
	if f.Module != profile.NoModule {
		module = path.Base(p.Modules[f.Module].Path)
	}
	switch f.Kind {
	case profile.AtOffset:
		return fmt.Sprintf("%s+%#x", module, f.Offset)
	case profile.AtAddress:
		return fmt.Sprintf("%s@%#x", module, f.Address)
	case profile.Missed:
		f.Name = "<" + string(f.Reason) + ">"
	}
	return strings.TrimPrefix(module+":"+f.Name, ":")
}

// Stack writes a stack, outermost frame first.
func Stack(p *profile.Profile, n profile.NodeID) string {
	var frames []string
	for _, f := range slices.Backward(p.Stack(n)) {
		frames = append(frames, Frame(p, f))
	}
	return strings.Join(frames, ";")
}

// WantStacks checks the values of a profile's first event, by stack.
func WantStacks(t testing.TB, p *profile.Profile, want map[string]float64) {
	t.Helper()
	Check(t, p)
	got := map[string]float64{}
	for _, s := range p.Samples {
		if s.Event == 0 {
			got[Stack(p, s.Node)] += s.Value
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("stacks (-want +got):\n%s", diff)
	}
}

// WantWarning checks that a profile has one warning with some words in it, or none for "".
func WantWarning(t testing.TB, p *profile.Profile, words string) {
	t.Helper()
	if words == "" && len(p.Warnings) > 0 || words != "" && (len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], words)) {
		t.Errorf("warnings %q, want %q", p.Warnings, words)
	}
}

// WantError checks that there is an error with some words in it.
func WantError(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("error %v, want %q", err, words)
	}
}

// Check tests what package profile promises of every profile.
func Check(t testing.TB, p *profile.Profile) {
	t.Helper()
	for _, f := range p.Frames {
		if f.Module < profile.NoModule || int(f.Module) >= len(p.Modules) {
			t.Fatalf("frame %+v has no module", f)
		}
	}
	for i, n := range p.Nodes[1:] {
		if int(n.Parent) > i || n.Frame < 0 || int(n.Frame) >= len(p.Frames) {
			t.Fatalf("node %d is %+v", i+1, n)
		}
	}
	seen := map[profile.Sample]bool{}
	for _, s := range p.Samples {
		s.Count, s.Value = 0, 0
		if seen[s] || s.Node == profile.Root || int(s.Node) >= len(p.Nodes) || int(s.Event) >= len(p.Events) || int(s.Context) >= len(p.Contexts) {
			t.Fatalf("sample %+v is repeated or out of range", s)
		}
		seen[s] = true
	}
}

// Tap returns a stage that appends a copy of each sample to a list. It is for one input.
func Tap(list *[]profile.RawSample) profile.Stage {
	return func(_ *profile.Builder, next profile.Consumer) profile.Consumer { return tap{next, list} }
}

type tap struct {
	profile.Consumer
	list *[]profile.RawSample
}

func (t tap) Consume(s *profile.RawSample) {
	kept := *s
	kept.Registers = s.Registers.Clone()
	*t.list = append(*t.list, kept)
	t.Consumer.Consume(s)
}
