// Package html writes the explorer: one HTML file that needs no server and no network.
//
// A page holds source text and instructions only if Options.Source is set, and
// then only those of its scopes. It stays under 10 MB: the least costly scopes
// of a larger tree are summed into remainders. Its bytes depend only on its inputs.
package html

import (
	"context"
	"io"

	"github.com/loopscope/loopscope/internal/attribute"
	"github.com/loopscope/loopscope/internal/nest"
	"github.com/loopscope/loopscope/internal/source"
)

// Options say what goes into a page.
type Options struct {
	Source bool // source text and instructions
	Finder source.Finder
}

// Limits that keep a page under 10 MB, and quick to open.
const (
	maxNodes    = 250_000
	maxContent  = 9_500_000 // the packed data and the source text
	forSources  = 2_500_000 // of that, at least
	maxUnpacked = 40_000_000
)

// A subject is what a page is about, however much of it will fit.
type subject struct {
	r        *attribute.Result
	measured bool
	nestOf   func(frame attribute.ScopeID) *nest.Nest // measured; nil if the code is not at hand

	members      attribute.Members
	ranks        []int                                // by node; see rank
	scopeWeights []float64                            // by scope: the sum of its nodes' weights
	procedures   map[attribute.ScopeID]procedureLoops // by frame
}

// WriteReport writes the page of a profile.
func WriteReport(ctx context.Context, w io.Writer, r *attribute.Result, o Options) error {
	s := newSubject(r, func(frame attribute.ScopeID) *nest.Nest { return analyse(r, frame) })
	s.measured = true
	return s.write(ctx, w, o, maxNodes)
}

func newSubject(r *attribute.Result, nestOf func(attribute.ScopeID) *nest.Nest) *subject {
	weights := weigh(r)
	s := &subject{r: r, nestOf: nestOf, members: r.Members(), ranks: rank(weights),
		scopeWeights: make([]float64, len(r.Scopes)), procedures: map[attribute.ScopeID]procedureLoops{}}
	for n, node := range r.Nodes {
		s.scopeWeights[node.Scope] += weights[n]
	}
	return s
}

// write lowers the limit on nodes until the page is small enough.
func (s *subject) write(ctx context.Context, w io.Writer, o Options, limit int) error {
	room := float64(maxContent)
	if o.Source {
		room -= forSources
	}
	for {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		e := newEncoder(s, limit)
		cover := e.cover()
		packed, size, err := pack(e.finish(cover, o.Source))
		if err != nil {
			return err
		}
		if excess := max(float64(len(packed))/room, float64(size)/maxUnpacked); excess > 1 && limit > 1 {
			// Listings and costs by rank follow the limit too, so it may have to fall far below the nodes.
			limit = max(1, int(0.9*float64(min(limit, max(len(s.r.Nodes), limit/2)))/excess))
			continue
		}
		var files []sourceFile
		if o.Source {
			if files, err = s.sources(cover, o.Finder, maxContent-len(packed)); err != nil {
				return err
			}
		}
		return render(w, s.r.Run.Title, packed, files)
	}
}
