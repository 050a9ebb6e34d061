package report

import (
	"bytes"
	"io"
	"iter"
	"slices"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/findings"
	"github.com/loopscope/loopscope/internal/code/rates"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// SchemaVersion changes when a field of the JSON goes, or changes its meaning.
const SchemaVersion = 1

type document struct {
	Schema int  `json:"schema"`
	View   View `json:"view"`
	jsonRun
	Base     *jsonRun      `json:"base,omitempty"`
	Gate     *jsonGate     `json:"gate,omitempty"`
	Warnings []string      `json:"warnings"`
	Keys     []table.Key   `json:"keys,omitempty"`
	Timeline *jsonTimeline `json:"timeline,omitempty"`
	HotPath  []jsonRow     `json:"hot_path,omitempty"`
	Rows     []jsonRow     `json:"rows"` // last, and written one by one
}

type jsonRun struct {
	Title        string      `json:"title"`
	Events       []jsonEvent `json:"events"`
	Time         *jsonTime   `json:"time,omitempty"`
	SpreadOver   string      `json:"spread_over"`
	Members      int         `json:"members"`
	Repeats      int         `json:"repeats,omitempty"`
	IdleThreads  int         `json:"idle_threads,omitempty"`
	Runtimes     []jsonPart  `json:"runtimes"`
	Unattributed []jsonPart  `json:"unattributed"`
	States       []jsonPart  `json:"states,omitempty"`
	Split        []jsonPart  `json:"split,omitempty"`
}

type jsonEvent struct {
	Name     string      `json:"name"`
	Unit     string      `json:"unit"`
	Total    float64     `json:"total"`
	Samples  *int64      `json:"samples,omitempty"`
	Filtered float64     `json:"filtered_out,omitempty"`
	Change   *jsonChange `json:"change,omitempty"`
}

type jsonPart struct {
	Name   string       `json:"name"`
	Module string       `json:"module,omitempty"`
	Costs  []jsonAmount `json:"costs"`
}

type jsonAmount struct {
	Event   string  `json:"event"`
	Value   float64 `json:"value"`
	Samples *int64  `json:"samples,omitempty"`
}

// JSON prints a view in the schema that docs/reference/report-json.md gives.
func JSON(w io.Writer, r *attribute.Result, o Options) error {
	doc := document{Schema: SchemaVersion, View: o.View, jsonRun: describeRun(r, &r.Run), Warnings: append([]string{}, r.Warnings...), Rows: []jsonRow{}}
	if o.View == Timeline {
		t, err := o.timeline(r)
		if err != nil {
			return err
		}
		doc.Time, doc.Timeline = describeTimes(r.Times), describeTimeline(r, t)
		return stream(w, doc, jsonRows(r, t.Activities, o, nil))
	}
	t := o.table(r)
	files, err := o.readSources(r, t)
	if err != nil {
		return err
	}
	hot := t.Rows
	if o.View != Diagnosis {
		costly := r.CostlyLoops()
		hot = slices.DeleteFunc(slices.Clone(hot), func(row table.Row) bool { _, is := slices.BinarySearch(costly, row.Scope); return !is })
	}
	if err := o.diagnose(r, hot); err != nil {
		return err
	}
	if o.listsHolders() {
		o.addBypassed(r, t)
	}
	doc.Keys = t.Keys
	if r.Base != nil {
		base := describeRun(r, r.Base)
		doc.Base, doc.Gate = &base, describeGate(r, o.Gate)
		for e := range doc.Events {
			doc.Events[e].Change = describeChange(new(table.TotalChange(r, e)))
		}
	}
	if o.View == Summary {
		doc.HotPath = slices.Collect(jsonRows(r, table.HotPath(r, o.Options), o, nil))
	}
	return stream(w, doc, jsonRows(r, t, o, files))
}

// stream writes a document with its rows on a line each, so that a million of them are never held as text.
func stream(w io.Writer, doc document, rows iter.Seq[jsonRow]) error {
	var pending bytes.Buffer
	encoder := text.JSONEncoder(&pending)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(doc); err != nil {
		return err
	}
	const end = "]\n}\n"
	pending.Truncate(pending.Len() - len(end))
	encoder.SetIndent("", "")
	separator := "\n  "
	for row := range rows {
		pending.WriteString(separator)
		if err := encoder.Encode(row); err != nil {
			return err
		}
		pending.Truncate(pending.Len() - len("\n"))
		if _, err := pending.WriteTo(w); err != nil {
			return err
		}
		separator = ",\n  "
	}
	pending.WriteString("\n " + end)
	_, err := pending.WriteTo(w)
	return err
}

func describeRun(r *attribute.Result, run *attribute.Run) jsonRun {
	parts := func(parts []table.Part) []jsonPart {
		list := make([]jsonPart, len(parts))
		for i, part := range parts {
			list[i] = jsonPart{Name: part.Name, Module: r.Modules[part.Module].Path}
			for e, amount := range part.Amounts {
				list[i].Costs = append(list[i].Costs, jsonAmount{run.Events[e].Name, rounded(amount.Value), samples(&run.Events[e], amount)})
			}
		}
		return list
	}
	account, members := table.Summarize(r, run), run.Members()
	out := jsonRun{Title: run.Title, Repeats: len(run.Events[0].Repeats), SpreadOver: members.Kind, Members: len(members.Names), IdleThreads: run.Helpers(), Runtimes: parts(account.Runtimes),
		Unattributed: parts(account.Unattributed), States: parts(account.States), Split: parts(account.Languages)}
	if run.Times.Windowed() {
		out.Time = describeTimes(run.Times)
	}
	for _, e := range run.Events {
		out.Events = append(out.Events, jsonEvent{e.Name, string(e.Unit), rounded(e.Total.Value), samples(&e, e.Total), rounded(e.Filtered.Value), nil})
	}
	return out
}

func samples(e *attribute.Event, amount attribute.Amount) *int64 {
	if !e.Sampled {
		return nil
	}
	return &amount.Samples
}

// A jsonRow is also what a line of CSV is made from.
type jsonRow struct {
	ID         int                  `json:"id"`
	Parent     *int                 `json:"parent,omitempty"`
	Depth      int                  `json:"depth"`
	Kind       string               `json:"kind"`
	Name       string               `json:"name,omitempty"`
	FullName   string               `json:"full_name,omitempty"`
	Keys       map[table.Key]string `json:"keys,omitempty"`
	Procedure  string               `json:"procedure,omitempty"`
	Function   string               `json:"function,omitempty"`
	Module     string               `json:"module,omitempty"`
	File       string               `json:"file,omitempty"`
	Line       int32                `json:"line,omitempty"`
	Text       string               `json:"text,omitempty"`
	CallFile   string               `json:"call_file,omitempty"`
	CallLine   int32                `json:"call_line,omitempty"`
	Address    string               `json:"address,omitempty"`
	Reason     attribute.Reason     `json:"reason,omitempty"`
	Runtime    string               `json:"runtime,omitempty"`
	BaseOnly   bool                 `json:"base_only,omitempty"`
	Position   string               `json:"position,omitempty"`
	Label      string               `json:"label,omitempty"`
	Vector     string               `json:"vector,omitempty"`
	Work       *rates.Change        `json:"measured_change,omitempty"`
	BaseVector string               `json:"base_vector,omitempty"`
	Note       string               `json:"note,omitempty"`
	Versions   []jsonVersion        `json:"versions,omitempty"`
	Facts      *facts.Facts         `json:"facts,omitempty"`
	Measured   *rates.Measured      `json:"measured,omitempty"`
	Rows       int                  `json:"rows,omitempty"`
	Imbalance  *jsonImbalance       `json:"imbalance,omitempty"`
	Costs      []jsonCost           `json:"costs"`
	Ratios     []jsonRatio          `json:"ratios,omitempty"`
	*findings.Diagnosis
}

type jsonVersion struct {
	Header string  `json:"header"`
	Role   string  `json:"role,omitempty"`
	Vector string  `json:"vector,omitempty"`
	Share  float64 `json:"share"`
}

type jsonCost struct {
	Event     string       `json:"event"`
	Own       jsonMeasure  `json:"own"`
	Inclusive *jsonMeasure `json:"inclusive,omitempty"`
}

type jsonMeasure struct {
	Value   float64      `json:"value"`
	Samples *int64       `json:"samples,omitempty"`
	Base    *float64     `json:"base,omitempty"`
	Change  *jsonChange  `json:"change,omitempty"`
	Min     *float64     `json:"min,omitempty"`
	Mean    *float64     `json:"mean,omitempty"`
	Max     *float64     `json:"max,omitempty"`
	Threads *jsonThreads `json:"threads,omitempty"`
}

type jsonRatio struct {
	Name      string   `json:"name"`
	Own       *float64 `json:"own"`
	Inclusive *float64 `json:"inclusive"`
}

func jsonRows(r *attribute.Result, t *table.Table, o Options, files sourceFiles) iter.Seq[jsonRow] {
	return func(yield func(jsonRow) bool) {
		var above []int // by depth: the latest row
		for i, row := range t.Rows {
			out := jsonRow{ID: i, Depth: row.Depth, Kind: kind(r, row), Name: row.Name, Rows: row.Summed, Imbalance: describeImbalance(row.Imbalance)}
			if above = append(above[:row.Depth], i); row.Depth > 0 {
				out.Parent = new(above[row.Depth-1])
			}
			switch {
			case row.Class == table.OfScope:
				if out.setScope(r, row); o.listsHolders() {
					out.setMatch(r.Matches[row.Scope])
				}
			case row.Class == table.OfRuntime:
				if out.Runtime, out.CallFile, out.CallLine = row.Runtime, row.At.File, row.At.Line; row.Scope != attribute.NoScope {
					out.Procedure, out.Function = r.Scopes[r.Frame(row.Scope)].Name, r.Scopes[row.Scope].Name
				}
			case o.View == Source:
				out.Kind, out.Name = attribute.KindLine.String(), row.Values[0].Short
				out.File, out.Line, out.Text = row.At.File, row.At.Line, files.line(row.At)
			case row.Class == table.OfKeys:
				out.Keys = make(map[table.Key]string, len(t.Keys))
				for k, key := range t.Keys {
					out.Keys[key] = row.Values[k].Full
				}
			}
			if out.setCosts(r, t, row, o.Ratios); !yield(out) {
				return
			}
		}
	}
}

func (out *jsonRow) setScope(r *attribute.Result, row table.Row) {
	scope := &r.Scopes[row.Scope]
	out.Name, out.FullName, out.Module = r.Title(row.Scope), scope.FullName, r.Modules[scope.Module].Path
	out.File, out.Line, out.CallFile, out.CallLine = scope.File, scope.Line, row.At.File, row.At.Line
	out.Reason, out.Runtime, out.BaseOnly = scope.Reason, scope.Runtime, scope.BaseOnly
	out.Position, out.Label, out.Vector = scope.Number, scope.Label, scope.Vector
	if scope.Parent != attribute.NoScope {
		out.Procedure, out.Function = r.Scopes[r.Frame(row.Scope)].Name, r.Scopes[table.Function(r, scope.Parent)].Name
	}
	if scope.Address != 0 {
		out.Address = text.Hex(scope.Address)
	}
	if scope.Kind == attribute.KindLoop {
		out.Facts, out.Measured = scope.MainVersion().Facts, scope.Measured
		out.Facts, out.Diagnosis = scope.MainVersion().Facts, scope.Diagnosis
	}
	for _, v := range scope.Versions {
		out.Versions = append(out.Versions, jsonVersion{text.Hex(v.Header), string(v.Role), v.Vector(), rounded(v.Share)})
	}
}

func (out *jsonRow) setCosts(r *attribute.Result, t *table.Table, row table.Row, ratios []Ratio) {
	for e, cell := range row.Cells {
		cost := jsonCost{Event: r.Events[e].Name, Own: describeMeasure(r, e, cell.Own)}
		if !t.OwnOnly {
			cost.Inclusive = new(describeMeasure(r, e, cell.Inclusive))
		}
		out.Costs = append(out.Costs, cost)
	}
	defined := func(value float64, ok bool) *float64 {
		if !ok {
			return nil
		}
		return new(rounded(value))
	}
	for _, ratio := range ratios {
		out.Ratios = append(out.Ratios, jsonRatio{ratio.Name, defined(ratio.of(row, own)), defined(ratio.of(row, inclusive))})
	}
}

func describeMeasure(r *attribute.Result, e int, m table.Measure) jsonMeasure {
	out := jsonMeasure{Value: rounded(m.Value), Samples: samples(&r.Events[e], m.Amount)}
	if r.Base != nil {
		out.Base, out.Change = new(rounded(m.Base.Value)), describeChange(m.Change)
	}
	if m.Spread != nil {
		out.Min, out.Mean, out.Max = new(rounded(m.Spread.Min)), new(rounded(m.Spread.Mean)), new(rounded(m.Spread.Max))
	}
	if t := m.Threads; t != nil {
		out.Threads = &jsonThreads{t.Rank, rounded(t.Min), rounded(t.Mean), rounded(t.Max)}
	}
	return out
}
