package hpcrun

import "encoding/binary"

// A Placeholder is the code of a node that stands for no instruction: eight ASCII bytes.
type Placeholder string

// The placeholders that shape the tree.
const (
	Primary      Placeholder = "^Primary" // the root
	Partial      Placeholder = "^Partial" // holds stacks that were not fully unwound
	NoActivity   Placeholder = "NoActvty"
	Unnormalized Placeholder = "*Unnorm " // an address outside every module
	MainBase     Placeholder = "| Main  "
	ThreadBase   Placeholder = "| Thread"
	GPUKernel    Placeholder = "GPUKernl"
)

// PlaceholderAt decodes the address of a node whose module is NoModule.
func PlaceholderAt(addr uint64) Placeholder {
	return Placeholder(binary.BigEndian.AppendUint64(nil, addr))
}

// Addr is the inverse of PlaceholderAt.
func (p Placeholder) Addr() uint64 {
	var code [8]byte
	copy(code[:], p)
	return binary.BigEndian.Uint64(code[:])
}

// Label returns the name by which hpcviewer shows a state or an operation. It
// is "" for a placeholder that is no frame, and false for an unknown code.
func (p Placeholder) Label() (string, bool) {
	for _, known := range placeholderLabels {
		if known.code == p {
			return known.label, true
		}
	}
	return "", false
}

var placeholderLabels = [...]struct {
	code  Placeholder
	label string
}{
	{Primary, ""}, {Partial, ""}, {Unnormalized, ""}, {"OMT None", ""},
	{NoActivity, "<no activity>"},
	{MainBase, "<program root>"},
	{ThreadBase, "<thread root>"},
	{"OMP Idle", "<omp idle>"},
	{"OMPOvrHd", "<omp overhead>"},
	{"OMPBarrW", "<omp barrier wait>"},
	{"OMPTaskW", "<omp task wait>"},
	{"OMPMtexW", "<omp mutex wait>"},
	{"OMP Work", "<omp work>"},
	{"OMPETask", "<omp expl task>"},
	{"OMPITask", "<omp impl task>"},
	{"OMPUresv", "<omp region unresolved>"},
	{"OMTAlloc", "<omp tgt alloc>"},
	{"OMTDelte", "<omp tgt delete>"},
	{"OMTCpIn ", "<omp tgt copyin>"},
	{"OMTCpOut", "<omp tgt copyout>"},
	{"OMTKernl", "<omp tgt kernel>"},
	{"GPUCp?2?", "<gpu copy>"},
	{"GPUCpH2D", "<gpu copyin>"},
	{"GPUCpD2H", "<gpu copyout>"},
	{"GPUAlloc", "<gpu alloc>"},
	{"GPUDelte", "<gpu delete>"},
	{"GPUMemst", "<gpu memset>"},
	{"GPU Sync", "<gpu sync>"},
	{GPUKernel, "<gpu kernel>"},
	{"GPUTrace", "<gpu kernel>"},
}
