package attribute

import (
	"time"

	"github.com/loopscope/loopscope/internal/profile"
)

// An Origin is the profile that a Result was built from, and says what each of its parts became.
type Origin struct {
	// Profile has the samples as they were summed: within the window, and with OpenMP's workers
	// under their callers. The frames and stacks that were read keep their IDs.
	Profile *profile.Profile

	// Frames has, by profile.FrameID, the scope of each frame on a stack that passes the filters.
	Frames []Location
	// Nodes has, by profile.NodeID, the node that takes a stack's own cost, or if it
	// has none the innermost scope around its line. It is Root for a stack that is not in the tree.
	Nodes   []NodeID
	Threads []ThreadID        // by profile.ContextID; -1 if filtered out
	Events  []profile.EventID // by profile.EventID: an index into Run.Events, or -1
	Modules []ModuleID        // by profile.ModuleID

	replay func(visit func(time.Duration, profile.Sample)) error
}

// A Location is where a frame of the profile lies in the source structure.
type Location struct {
	Scope      ScopeID // the innermost, which is a line if there is one; its parents lead out to the frame
	HasAddress bool    // the frame is an instruction
	Address    uint64  // link-time
	Header     uint64  // of the innermost machine loop around it; 0 outside loops
}

// renumberNodes follows the nodes to the places that treeBuilder.finish gave them.
func (r *Result) renumberNodes(moved []NodeID) {
	r.moveCosts(moved, len(moved))
	if r.Origin != nil {
		for n, node := range r.Origin.Nodes {
			r.Origin.Nodes[n] = moved[node]
		}
	}
}
