package attribute_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func TestLoopsThatOnlyPollAreWaits(t *testing.T) {
	dir := t.TempDir()
	const source = `#include <sched.h>
void spin(volatile long *flag) { while (*flag) {} }
void yield(volatile long *flags, int n) { for (int i = 0; i < n; i++) while (flags[i]) sched_yield(); }
double dot(double *a, double *b, int n) { double s = 0; for (int i = 0; i < n; i++) s += a[i] * b[i]; return s; }
void pack(long *to, long *from, int n) { for (int i = 0; i < n; i++) to[i] = from[3 * i]; }
`
	if err := os.WriteFile(filepath.Join(dir, "lib.c"), []byte(source), 0o644); err != nil {
		t.Fatal(err)
	}
	for name, wait := range map[string]string{"libblis.so.4": attribute.BLIS, "libmine.so": ""} {
		path := filepath.Join(dir, name)
		testenv.Run(t, "gcc", "-O2", "-shared", "-fPIC", "-s", "-o", path, filepath.Join(dir, "lib.c"))
		r := build(t, everyAddress(t, path), attribute.Options{})
		got := map[string]string{}
		for id, scope := range r.Scopes {
			if name := r.Scopes[r.Frame(attribute.ScopeID(id))].Name; scope.Kind == attribute.KindLoop && scope.Reason == "" && name[0] != '<' {
				got[name] = scope.Runtime
			}
		}
		if diff := cmp.Diff(map[string]string{"spin": wait, "yield": wait, "dot": "", "pack": ""}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

// everyAddress returns a profile with a sample on each byte of a binary's procedures.
func everyAddress(t *testing.T, path string) *profile.Profile {
	binary, err := banal.Open(path, banal.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer binary.Close() //nolint:errcheck // it was only read
	b := profile.NewBuilder("test", profile.Plain)
	for address := range uint64(0x2000) {
		if frames, _ := binary.Lookup(address); len(frames) > 0 {
			frame := b.AtAddress(b.Module(profile.Module{Path: path}), profile.Address(address))
			b.Add(profile.Sample{Context: b.Context(profile.Nobody()), Node: b.Child(profile.Root, frame), Event: b.Event(profile.Event{Name: "n"}), Value: 1})
		}
	}
	return b.Profile()
}
