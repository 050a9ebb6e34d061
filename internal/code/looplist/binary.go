package looplist

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/internal/base/parallel"
	"github.com/loopscope/loopscope/internal/base/progress"
	"github.com/loopscope/loopscope/internal/binary/fatbin"
	"github.com/loopscope/loopscope/internal/binary/objfile"
	"github.com/loopscope/loopscope/internal/code/nest"
)

func (r *run[T]) binary(ctx context.Context) error {
	host, err := objfile.Open(r.path)
	if errors.Is(err, objfile.ErrNotELF) {
		return fmt.Errorf("%w, nor a structure file", err)
	} else if err != nil {
		return err
	}
	r.open = append(r.open, host)
	if host.IsDebugOnly() {
		return fmt.Errorf("%s: %w", r.path, banal.ErrDebugOnly)
	}
	entries, err := fatbin.List(host)
	r.hasGPUCode = host.IsGPU() || len(entries) > 0
	if err == nil {
		err = r.checkTargets(entries)
	}
	if err == nil && r.wants(Host) {
		var b *banal.Binary
		if b, err = banal.Open(r.path, r.Binary); err == nil {
			err = r.module(ctx, b)
		}
	}
	if err != nil {
		return err
	}
	return r.embedded(ctx, entries)
}

func (o *Options) wants(target string) bool {
	return len(o.Targets) == 0 || slices.ContainsFunc(o.Targets, func(t string) bool { return meansTarget(t, target) })
}

// meansTarget reports whether --target means a target. "gfx90a" means "gfx90a:xnack+" and "gfx90a:xnack-" too.
func meansTarget(option, target string) bool {
	processor, _, _ := strings.Cut(target, ":")
	return strings.EqualFold(option, target) || strings.EqualFold(option, processor)
}

func (s *Input) checkTargets(entries []fatbin.Entry) error {
	present := []string{Host}
	for _, entry := range entries {
		if entry.Skip == nil && !slices.Contains(present, entry.Target) {
			present = append(present, entry.Target)
		}
	}
	for _, target := range s.Targets {
		if !slices.ContainsFunc(present, func(t string) bool { return meansTarget(target, t) }) {
			return fmt.Errorf("%s: it has no machine code for %q, only for %s", s.path, target, strings.Join(present, ", "))
		}
	}
	return nil
}

// embedded visits the GPU binaries of the host one at a time, and names those that it cannot.
func (r *run[T]) embedded(ctx context.Context, entries []fatbin.Entry) error {
	var lacks, skipped entryNotes
	for _, entry := range entries {
		if !r.wants(entry.Target) {
			continue
		}
		b, err := r.openEntry(entry)
		if before := len(r.Notes); err == nil {
			err = r.module(ctx, b)
			for _, note := range r.Notes[before:] {
				lacks.add(strings.TrimPrefix(note, r.path+":"+entry.Name()+": "), entry)
			}
			r.Notes = r.Notes[:before]
		} else if !r.Binary.Strict || entry.Intermediate {
			skipped.add(errors.Unwrap(err).Error(), entry)
			err = nil
		}
		if err != nil {
			return err
		}
	}
	for _, cause := range lacks.causes {
		r.Notes = append(r.Notes, r.path+":"+lacks.names(cause)+": "+cause)
	}
	for _, cause := range skipped.causes {
		r.note("skipped " + skipped.names(cause) + ": " + cause)
	}
	return nil
}

// entryNotes says each thing once, since a library can carry thousands of GPU binaries.
type entryNotes struct {
	causes  []string
	entries map[string][]string // their names, by cause
}

func (n *entryNotes) add(cause string, entry fatbin.Entry) {
	if n.entries == nil {
		n.entries = map[string][]string{}
	}
	if n.entries[cause] == nil {
		n.causes = append(n.causes, cause)
	}
	n.entries[cause] = append(n.entries[cause], entry.Name())
}

func (n *entryNotes) names(cause string) string {
	const most = 8
	names := n.entries[cause]
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// openEntry gives an error that wraps its cause.
func (s *Input) openEntry(entry fatbin.Entry) (b *banal.Binary, err error) {
	name := s.path + ":" + entry.Name()
	data, err := entry.Data()
	if err == nil {
		if b, err = banal.OpenBytes(name, data, s.Binary); err != nil {
			err = errors.New(strings.TrimPrefix(err.Error(), name+": "))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return b, nil
}

// module visits one binary, and closes it.
func (r *run[T]) module(ctx context.Context, b *banal.Binary) (err error) {
	if r.KeepOpen {
		r.open = append(r.open, b)
	} else {
		defer func() { err = errors.Join(err, b.Close()) }()
	}
	m := &Module{Name: b.Path(), Binary: b, HasFacts: nest.HasFacts(b), InputHasGPUCode: r.hasGPUCode}
	r.undecoded = r.undecoded || !b.HasLoops()
	procs, err := r.procedures(ctx, b)
	if err != nil || len(procs) == 0 {
		return err
	}
	plan := b.Plan(procs)
	bar := progress.New(r.Progress, filepath.Base(m.Name), plan.Size())
	defer bar.Close()
	plan.OnProgress = bar.Add
	err = parallel.Ordered(ctx, r.Binary.Jobs, plan.Len(), func(_, i int) (*batch[T], error) {
		results := new(batch[T])
		return results, plan.BatchAnalyses(i, func(a banal.Analysis) error {
			if !r.confirms(b, a.Proc) {
				return nil
			}
			return r.visit(m, a, results)
		})
	}, func(_ int, results *batch[T]) error { return r.deliver(m, results) })
	if r.Verbose {
		for _, damage := range b.Damage() {
			r.Notes = append(r.Notes, damage.Error())
		}
	}
	r.Notes = append(r.Notes, b.Notes()...)
	return err
}
