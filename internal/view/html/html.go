// Package html writes the explorer: one HTML file that needs no server and no network.
//
// A page holds source text and instructions only if Options.Source is set, and
// then only those of its scopes. It stays under 10 MB: the least costly scopes
// of a larger tree are summed into remainders. Its bytes depend only on its inputs.
package html

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/code/processor"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/source"
	"github.com/loopscope/loopscope/internal/costs/timeline"
)

// Options say what goes into a page.
type Options struct {
	Diagnoser *findings.Diagnoser // WriteLoops diagnoses with it, and its processor gives the roofs; may be nil
	// DiagnoseAll has WriteLoops diagnose more than maxDiagnosed loops too, which takes several times as long.
	DiagnoseAll bool
	Source      bool // source text and instructions; give attribute.Options.KeepNests too
	Finder      source.Finder
	Note        func(string) // told what became of the source files; may be nil
}

// Limits that keep a page under 10 MB, and quick to open.
const (
	maxNodes    = 250_000
	maxContent  = 9_500_000 // the packed data and the source text
	forSources  = 2_500_000 // of that, at least
	maxUnpacked = 40_000_000
)

// maxDiagnosed is how many loops a page with no profile diagnoses unasked.
const maxDiagnosed = 1000

// A subject is what a page is about, however much of it will fit.
type subject struct {
	r         *attribute.Result
	measured  bool
	processor *processor.Model // nil if it is not known

	timeline     *timeline.Timeline // nil if the samples have no times
	members      attribute.Members
	ranks        []int     // by node; see rank
	scopeWeights []float64 // by scope: the sum of its nodes' weights
}

// WriteReport writes the page of a profile. For a timeline, the result must have kept its Origin.
func WriteReport(ctx context.Context, w io.Writer, r *attribute.Result, o Options) error {
	s := newSubject(r, true)
	if o.Diagnoser != nil {
		s.processor = o.Diagnoser.Processor
	}
	return s.write(ctx, w, o, maxNodes)
}

// WriteLoops writes the page of the chosen loops of an input, with no costs.
func WriteLoops(ctx context.Context, w io.Writer, title string, input *looplist.Input, o Options) (*looplist.Outcome, error) {
	input.KeepOpen = true
	nests := attribute.NewNests(attribute.Options{Own: input.Own, NoDemangle: input.Binary.NoDemangle})
	var current *looplist.Module
	outcome, err := looplist.Run(ctx, input, func(_ *looplist.Module, n *nest.Nest) (*nest.Nest, error) { return n, nil },
		func(m *looplist.Module, n *nest.Nest) error {
			if m != current {
				current = m
				nests.AddModule(attribute.Module{Path: m.Name, Name: path.Base(m.Name), Binary: m.Binary})
			}
			nests.Add(n)
			return nil
		})
	if err != nil {
		return outcome, err
	}
	r := nests.Result(title)
	r.Warnings = outcome.Notes
	switch loops := r.Loops(); {
	case o.Diagnoser == nil:
	case len(loops) > maxDiagnosed && !o.DiagnoseAll:
		r.Warnings = append(slices.Clip(r.Warnings), fmt.Sprintf("A page of over %d loops has their findings only with --diagnose.", maxDiagnosed))
	default:
		if err := r.Diagnose(ctx, input.Binary.Jobs, o.Diagnoser, loops); err != nil {
			return outcome, err
		}
	}
	return outcome, newSubject(r, false).write(ctx, w, o, maxNodes)
}

func newSubject(r *attribute.Result, measured bool) *subject {
	weights := weigh(r)
	s := &subject{r: r, measured: measured, members: r.Members(), ranks: rank(weights),
		scopeWeights: make([]float64, len(r.Scopes))}
	for n, node := range r.Nodes {
		s.scopeWeights[node.Scope] += weights[n]
	}
	return s
}

// write lowers the limit on nodes until the page is small enough.
func (s *subject) write(ctx context.Context, w io.Writer, o Options, limit int) error {
	if err := s.buildTimeline(); err != nil {
		return err
	}
	room := float64(maxContent)
	if o.Source {
		room -= forSources
	}
	for {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		e := newEncoder(s, limit)
		if err := e.addTimeline(); err != nil {
			return err
		}
		cover := e.cover()
		packed, size, err := pack(e.finish(cover, o.Source))
		if err != nil {
			return err
		}
		if excess := max(float64(len(packed))/room, float64(size)/maxUnpacked); excess > 1 && limit > 1 {
			// Listings and costs by rank and by time follow the limit too, so it may have to fall far below the nodes.
			limit = max(1, int(0.9*float64(min(limit, max(len(s.r.Nodes), limit/2)))/excess))
			continue
		}
		var files []sourceFile
		if o.Source {
			if files, err = s.sources(cover, o.Finder, maxContent-len(packed)); err != nil {
				return err
			}
		}
		if o.Source && o.Note != nil {
			noteSources(files, o.Note)
		}
		return render(w, s.r.Run.Title, packed, files)
	}
}
