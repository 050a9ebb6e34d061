package structs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/output"
	"github.com/loopscope/loopscope/internal/base/version"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/costs/modules"
	"github.com/loopscope/loopscope/internal/profile"
	"github.com/loopscope/loopscope/structxml"
)

// A task gives one module its structure file.
type task struct {
	Outcome
	module   *module // nil for a binary that was named by itself
	identity profile.Module
	finder   *modules.Finder
	file     *objfile.File // once it is found
	output   string
	old      []*existing // the files that hpcprof would read for it now
	inputs   inputs

	stdout  io.Writer
	onStart func(codeBytes int64) (advance func(int64))
}

func (t *task) end(status Status, detail string) {
	t.Status, t.Detail = status, detail
	for _, e := range t.old {
		if e.err == nil && t.File == "" {
			t.File = e.path
		}
	}
	if t.File != "" && status > Kept {
		t.Detail += "; " + t.File + " stays"
	}
}

func (t *task) keep(e *existing, why string) {
	t.end(Kept, fmt.Sprintf("kept %s: %s; --force replaces it", e.path, why))
}

// prepare settles what can be without an analysis, and reports whether one is needed.
func (t *task) prepare(o Options) (needed bool) {
	t.finder = o.finder()
	err := t.locate()
	if err == nil {
		t.inputs, err = inspect(t.file, o)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		t.end(Missing, err.Error())
	case errors.Is(err, objfile.ErrPatchTokens):
		t.end(Unsupported, err.Error())
	case err != nil && modules.Reason(err) == modules.NotMeasured:
		t.end(NotMeasured, err.Error())
	case err != nil:
		t.end(Failed, err.Error())
	default:
		needed = o.Force || t.isStale()
	}
	if !needed {
		_ = t.finder.Close() // its files were only read
	}
	return needed
}

// locate finds the binary. An earlier structure file's build ID can vouch for one that was linked again.
func (t *task) locate() (err error) {
	if t.file, err = t.finder.Object(t.identity); err == nil || modules.Reason(err) != modules.NotMeasured {
		return err
	}
	for _, e := range t.old {
		recorded := t.identity
		if recorded.BuildID = e.module.BuildID; recorded.BuildID == "" {
			continue
		}
		if file, _ := t.finder.Object(recorded); file != nil {
			t.file = file
			return nil
		}
	}
	return err
}

// isStale reports whether the files that are there, if any, can and should give way.
func (t *task) isStale() bool {
	for _, e := range t.old {
		if why := e.whyKeep(t.inputs); why != "" {
			t.keep(e, why)
			return false
		}
	}
	if len(t.old) == 1 && t.old[0].path == t.output && t.old[0].module.Path == asRead(t.Module) && t.old[0].isCurrent(t.inputs) {
		t.end(Current, "")
		return false
	}
	return true
}

func (t *task) open(o Options) (*banal.Binary, error) {
	if t.file == nil {
		return banal.Open(t.identity.File, o.Binary)
	}
	return banal.OpenObject(t.file, o.Binary)
}

// analyse takes as many threads as o.Binary.Jobs says.
func (t *task) analyse(ctx context.Context, o Options) {
	if t.finder != nil {
		defer t.finder.Close()
	}
	binary, err := t.open(o)
	if err != nil {
		t.end(Failed, err.Error())
		return
	}
	defer binary.Close()
	o.endPhase("open and index")
	if !t.mayWrite(binary, o) {
		return
	}
	if err := t.write(ctx, binary, o); err != nil {
		t.end(Failed, err.Error())
		return
	}
	t.File, t.Notes, t.Damage, t.NoLines = t.output, notes(binary), binary.Damage(), !binary.HasLines()
	// hpcprof would read a second file for the module too.
	for _, e := range t.old {
		if e.path != t.output {
			if err := os.Remove(e.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
				t.Status, t.Detail = Failed, err.Error()
			}
		}
	}
}

// mayWrite makes the checks that need the binary's code.
func (t *task) mayWrite(binary *banal.Binary, o Options) bool {
	// In a measurement directory, the file would pass for that of the binary, which has the same build ID.
	if binary.IsDebugOnly() && t.inputs != (inputs{}) {
		t.end(Failed, fmt.Sprintf("%s: %v", binary.Path(), banal.ErrDebugOnly))
		return false
	}
	// A GPU binary is the copy that hpcrun saved.
	if t.module != nil && !t.module.isGPU() {
		if err := modules.Measured(binary, t.module.addresses(caller), t.module.addresses(sampled)); err != nil {
			t.end(NotMeasured, err.Error())
			return false
		}
	}
	if o.Force || binary.HasLoops() || binary.IsDecodedGPU() {
		return true
	}
	for _, e := range t.old {
		if e.hasLoops() {
			t.keep(e, "it has loops that loopscope cannot recover for this processor")
			return false
		}
	}
	return true
}

func (t *task) write(ctx context.Context, binary *banal.Binary, o Options) error {
	header := structxml.Module{
		Path: t.Module, HasCalls: binary.HasCalls(), Library: binary.IsSharedLibrary(),
		BuildID: binary.BuildID(), Version: version.String(),
	}
	// In a measurement directory the file may outlive its binary.
	isRecord := t.inputs != (inputs{})
	if isRecord {
		header.Recipe = t.inputs.recipe.String()
	}
	plan := binary.Plan(binary.Procs())
	// A cubin of constants alone, or a library of data, is in load maps too.
	if plan.Len() == 0 && t.module == nil {
		return fmt.Errorf("%s: it holds no code", binary.Path())
	}
	plan.OnProgress = t.onStart(plan.Size())
	fill := func(w io.Writer) error {
		if o.Phase != nil {
			timed := &timedWriter{Writer: w}
			defer func() {
				o.Say(fmt.Sprintf("writing, which one thread does at a time, took %.3f s", timed.spent.Seconds()))
			}()
			w = timed
		}
		return structxml.Write(ctx, w, header, plan, structxml.Options{Jobs: o.Binary.Jobs, Pretty: o.Pretty, Checksum: isRecord})
	}
	switch {
	case t.module != nil:
		return output.Replace(ctx, t.output, fill)
	case isRecord:
		return output.Store(ctx, t.output, fill)
	}
	return output.Write(ctx, t.output, t.stdout, fill)
}

type timedWriter struct {
	io.Writer
	spent time.Duration
}

func (w *timedWriter) Write(p []byte) (int, error) {
	defer func(start time.Time) { w.spent += time.Since(start) }(time.Now())
	return w.Writer.Write(p)
}

func notes(binary *banal.Binary) []string {
	list, procs := binary.Notes(), binary.Procs()
	if binary.IsDebugOnly() {
		list = append(list, fmt.Sprintf("%s: %v", binary.Path(), banal.ErrDebugOnly))
	}
	if len(procs) > 0 && procs[len(procs)-1].Entry() >= 1<<63 {
		list = append(list, binary.Path()+": hpcprof cannot use a kernel's structure file, as it reads addresses as signed numbers; loopscope can")
	}
	return list
}
