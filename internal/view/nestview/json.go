package nestview

import (
	"bytes"
	"slices"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
)

// jsonStart holds the schema's number, which changes when a field goes or changes its meaning.
const jsonStart = `{"schema":1,"counts":"static","procedures":[`

type jsonPosition struct {
	File string `json:"file"`
	Line int32  `json:"line"`
}

type jsonProcedure struct {
	Module   string `json:"module"`
	Name     string `json:"name"`
	LinkName string `json:"link_name,omitempty"`
	jsonPosition
	Address string     `json:"address"`
	Partial bool       `json:"partial,omitempty"`
	Loops   []jsonLoop `json:"loops"`
}

type jsonLoop struct {
	Number string `json:"position"`
	jsonPosition
	Address     string      `json:"address"`
	Parent      string      `json:"parent,omitempty"`
	Depth       int         `json:"depth"`
	Innermost   bool        `json:"innermost"`
	Irreducible bool        `json:"irreducible"`
	Version     int         `json:"version"`
	Versions    int         `json:"versions"`
	Role        nest.Role   `json:"role,omitempty"`
	Label       *jsonLabel  `json:"label,omitempty"`
	Path        []jsonCall  `json:"inline_path"`
	Inlined     []jsonCall  `json:"inlined"`
	Ranges      [][2]string `json:"ranges"`

	Facts       *facts.Facts      `json:"facts,omitempty"`
	GPUFacts    *facts.GPU        `json:"gpu_facts,omitempty"`
	Rule        string            `json:"rule,omitempty"`
	Explanation string            `json:"explanation,omitempty"`
	Listing     []jsonInstruction `json:"listing,omitempty"`
	*findings.Diagnosis
}

type jsonCall struct {
	Function string `json:"function"`
	jsonPosition
}

type jsonLabel struct {
	jsonCall
	Inside bool `json:"inside"`
}

type jsonInstruction struct {
	Address string `json:"address"`
	Text    string `json:"text"`
	jsonPosition
}

type jsonLayout struct {
	Options
	started bool
}

func (l *jsonLayout) before(*looplist.Module, bool) []byte {
	if l.started {
		return []byte(",\n")
	}
	l.started = true
	return []byte(jsonStart + "\n")
}

func (l *jsonLayout) end(outcome *looplist.Outcome) []byte {
	warnings, _ := marshal(append([]string{}, outcome.Notes...)) // strings cannot fail
	end := "\n],\"warnings\":" + string(warnings) + "}\n"
	if !l.started {
		end = jsonStart + end
	}
	return []byte(end)
}

func marshal[T any](value T) ([]byte, error) {
	var out bytes.Buffer
	err := text.JSONEncoder(&out).Encode(value)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), err
}

func (l *jsonLayout) procedure(m *looplist.Module, n *nest.Nest) ([]byte, error) {
	p := jsonProcedure{Module: m.Name, Name: l.name(n.Proc.Name, n.Proc.LinkName), LinkName: n.Proc.LinkName,
		jsonPosition: jsonPosition(n.Proc.Position(n.Proc.File, n.Proc.Line)), Address: text.Hex(n.Proc.Entry), Partial: n.Proc.Partial}
	diagnoses, err := l.diagnose(n, true)
	if err != nil {
		return nil, err
	}
	for _, loop := range n.Loops {
		if loop.Choice == nest.Chosen {
			j := l.loop(n, loop)
			j.Diagnosis = diagnoses[loop]
			p.Loops = append(p.Loops, j)
		}
	}
	return marshal(p)
}

func (l *jsonLayout) loop(n *nest.Nest, loop *nest.Loop) jsonLoop {
	j := jsonLoop{Number: loop.Number, jsonPosition: jsonPosition(loop.Position), Address: text.Hex(loop.Header), Depth: loop.Depth,
		Innermost: loop.Innermost, Irreducible: loop.Irreducible, Version: loop.Version, Versions: len(loop.Versions),
		Role: loop.Role, Path: l.calls(n, n.Proc.Tree.Path(loop.Node)), Inlined: l.calls(n, n.Inlined(loop.Node)),
		Ranges: [][2]string{}}
	if loop.Facts != nil {
		j.Facts = new(*loop.Facts)
		j.Facts.Calls = l.withNames(j.Facts.Calls)
	} else if loop.GPUFacts != nil {
		j.GPUFacts = new(*loop.GPUFacts)
		j.GPUFacts.Calls = l.withNames(j.GPUFacts.Calls)
	}
	if loop.Parent != nil {
		j.Parent = text.Hex(loop.Parent.Header)
	}
	if label := loop.Label; label != nil {
		j.Label = &jsonLabel{jsonCall{l.name(label.Function, label.LinkName), jsonPosition(label.Position)}, label.Inside}
	}
	for _, r := range loop.Ranges {
		j.Ranges = append(j.Ranges, [2]string{text.Hex(r.Start), text.Hex(r.End)})
	}
	if l.Explain {
		j.Rule, j.Explanation = loop.Rule, banal.RuleMeaning(loop.Rule)
	}
	if l.Asm {
		j.Listing = l.listing(n, loop)
	}
	return j
}

func (l *jsonLayout) listing(n *nest.Nest, loop *nest.Loop) (listing []jsonInstruction) {
	for _, r := range loop.Ranges {
		for _, inst := range l.list(n, r) {
			listing = append(listing, jsonInstruction{text.Hex(inst.addr), inst.text, jsonPosition(inst.at)})
		}
	}
	return listing
}

// calls describes those of the nodes that are calls.
func (o Options) calls(n *nest.Nest, nodes []inline.NodeID) []jsonCall {
	calls := []jsonCall{}
	for _, node := range nodes {
		if step := n.Step(node); step.Loop == nil {
			calls = append(calls, jsonCall{o.name(step.Function, step.LinkName), jsonPosition(step.Position)})
		}
	}
	return calls
}

// withNames gives callees the form of name that was asked for.
func (o Options) withNames(calls []facts.Call) []facts.Call {
	named := slices.Clone(calls)
	for i, call := range named {
		named[i].Name = o.name(call.Name, call.LinkName)
	}
	return named
}
