package looplist

import (
	"context"
	"slices"
	"strings"

	"github.com/loopscope/loopscope/internal/code/nest"
)

// A Target is all the procedures that an input has for one processor.
type Target struct {
	Name    string // Host, or a GPU architecture
	Modules []*Module
	Nests   map[*Module][]*nest.Nest
}

// ReadAll returns every procedure that is asked for, with or without loops. They last until the input is closed.
func (s *Input) ReadAll(ctx context.Context) ([]Target, *Outcome, error) {
	s.KeepOpen, s.everything = true, true
	var targets []Target
	outcome, err := Run(ctx, s, func(_ *Module, n *nest.Nest) (*nest.Nest, error) { return n, nil }, func(m *Module, n *nest.Nest) error {
		name := Host
		if entry, embedded := strings.CutPrefix(m.Name, s.path+":"); embedded {
			name, _, _ = strings.Cut(entry, "#")
		}
		i := slices.IndexFunc(targets, func(t Target) bool { return t.Name == name })
		if i < 0 {
			i, targets = len(targets), append(targets, Target{Name: name, Nests: map[*Module][]*nest.Nest{}})
		}
		if targets[i].Nests[m] == nil {
			targets[i].Modules = append(targets[i].Modules, m)
		}
		targets[i].Nests[m] = append(targets[i].Nests[m], n)
		return nil
	})
	return targets, outcome, err
}
