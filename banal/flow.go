package banal

import "github.com/loopscope/loopscope/internal/cfg"

// loopGraph returns the graph of the procedure at hand, or nil if its processor has no decoder.
func (a *analyzer) loopGraph() (*cfg.Graph, error) { return nil, nil }

// flow is what all analyzers share about the binary's machine code.
type flow struct{}

func (f *flow) open(*Binary) {}
