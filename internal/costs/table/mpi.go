package table

import (
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
)

// An mpiCall is one place where the program enters MPI. What the stack does not show is zero.
type mpiCall struct {
	function string
	caller   attribute.ScopeID // the function that calls it, inlined or not
	site     attribute.Position
}

// mpiCalls returns, by NodeID, the call that led to each node inside MPI.
func mpiCalls(r *attribute.Result, runtimes []string) map[attribute.NodeID]mpiCall {
	calls := map[attribute.NodeID]mpiCall{}
	for n, runtime := range runtimes {
		if runtime != attribute.MPI {
			continue
		}
		node := r.Nodes[n]
		call, inside := calls[node.Parent]
		// MPI's progress threads start in the C library, which is no caller to show.
		if caller := r.Nodes[node.Parent].Scope; !inside && isCode(r, caller) && node.Parent != attribute.Root && !r.Modules[r.Scopes[caller].Module].IsSystem() {
			call.caller, call.site = Function(r, caller), r.Scopes[node.Site].Position
		}
		if call.function == "" {
			call.function = mpiFunction(r.Scopes[node.Scope].Name)
		}
		calls[attribute.NodeID(n)] = call
	}
	return calls
}

// mpiFunction gives the standard's name for an entry point, such as MPI_Allreduce for
// PMPI_Allreduce, mpi_allreduce_ and ompi_allreduce_f; and "" for any other function.
func mpiFunction(name string) string {
	prefix, rest, _ := strings.Cut(strings.ToLower(name), "_")
	rest = strings.TrimRight(rest, "_")
	plain := strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(rest, "_f08ts"), "_f08"), "_f")
	if plain == "" || prefix != "mpi" && prefix != "pmpi" && (prefix != "ompi" || plain == rest) {
		return ""
	}
	return "MPI_" + strings.ToUpper(plain[:1]) + plain[1:]
}

// describe names the row of a call.
func (c mpiCall) describe(r *attribute.Result, row *Row) {
	if c.function != "" {
		row.Name = c.function
	}
	if row.Scope, row.At = c.caller, c.site; c.site.Line != 0 {
		row.Name += " at " + c.site.String()
	} else if c.caller != attribute.NoScope {
		row.Name += " from " + r.Scopes[c.caller].Name
	}
}
