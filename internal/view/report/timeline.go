package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/costs/timeline"
)

// defaultIntervals leaves room for a member's name on a line of 120 columns.
const defaultIntervals = 100

func (o Options) timeline(r *attribute.Result) (t *timeline.Timeline, err error) {
	limit := o.Intervals
	if limit == 0 {
		if limit, err = timeline.Supported(r, defaultIntervals); err != nil {
			return nil, err
		}
	}
	return timeline.Build(r, timeline.NewAxis(r, limit))
}

// window says which part of the run a heading is of, or gives "" for all of it.
func window(times *attribute.Times) string {
	if !times.Windowed() {
		return ""
	}
	end := "the end at " + strconv.FormatFloat(times.To.Seconds(), 'f', 3, 64)
	if times.To < times.Length {
		end = attribute.Seconds(times.To)
	}
	return ", from " + attribute.Seconds(times.From) + " s to " + end + " s"
}

// Work has letters and waits have punctuation, so that the eye tells them apart. The last of each is for all the rest.
const (
	workSymbols = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#"
	waitSymbols = ".-~:=,;^_"
)

// symbols gives one to each activity that held an interval, costliest first, and 0 to the others.
func symbols(t *timeline.Timeline) []byte {
	of := make([]byte, len(t.Activities.Rows))
	for _, cells := range t.Cells {
		for _, cell := range cells {
			if cell.Activity != timeline.NoActivity {
				of[cell.Activity] = 1
			}
		}
	}
	work, waits := workSymbols, waitSymbols
	for i := range of {
		left := &work
		if t.IsWait(int32(i)) {
			left = &waits
		}
		if of[i] != 0 {
			of[i], *left = (*left)[0], (*left)[min(1, len(*left)-1):]
		}
	}
	return of
}

func (p *printer) timeline() error {
	t, err := p.o.timeline(p.r)
	if err != nil {
		return err
	}
	symbolOf, margin := symbols(t), len("seconds")
	for _, name := range t.Members.Names {
		margin = max(margin, len(name))
	}
	p.say("")
	p.say(fmt.Sprintf("Each column is %s s, and shows the loop or wait that took most of it. A blank has no sample.", attribute.Seconds(t.Step)))
	p.say(fmt.Sprintf("%-*s  %s", margin, "seconds", ruler(t.Axis)))
	for member, cells := range t.Cells {
		line := make([]byte, len(cells))
		for i, cell := range cells {
			if line[i] = ' '; cell.Activity != timeline.NoActivity {
				line[i] = symbolOf[cell.Activity]
			}
		}
		p.say(fmt.Sprintf("%-*s |%s|", margin, t.Members.Names[member], line))
	}
	p.say("")
	p.legend(t, symbolOf)
	return nil
}

// ruler labels every tenth edge, or fewer if the labels are long.
func ruler(axis timeline.Axis) string {
	line := ""
	for i := 0; i < axis.Count; i += 10 {
		if i == 0 || len(line) < i {
			line += strings.Repeat(" ", i-len(line)) + attribute.Seconds(axis.Edge(i))
		}
	}
	return line
}

func (p *printer) legend(t *timeline.Timeline, symbolOf []byte) {
	event := &p.r.Events[0]
	g := grid{columns: make([]column, 4)}
	g.columns[3].left = true
	add := func(cells ...string) { g.lines = append(g.lines, gridLine{cells: cells}) }
	addRow := func(symbol string, value float64, name string) {
		add(symbol, brief(event, value, event.Whole()), percent(value, event.Whole()), text.Printable(name))
	}
	add("", unitHead(event), "share", "loop or wait")
	unseen, rest := 0, 0.0
	for i, row := range t.Activities.Rows {
		if value := row.Cells[0].Own.Value; symbolOf[i] != 0 {
			addRow(string(symbolOf[i]), value, p.activity(row))
		} else if value != 0 {
			unseen, rest = unseen+1, rest+value
		}
	}
	if unseen > 0 {
		addRow("", rest, strconv.Itoa(unseen)+" more, of which none held an interval")
	}
	g.writeTo(&p.out)
}

func (p *printer) activity(row table.Row) string {
	switch {
	case row.Name != "":
		return row.Name
	case table.IsLoop(p.r, row):
		return p.clip(p.describe(row)) + " in " + p.holder(row.Scope)
	}
	return p.clip(p.describe(row))
}

type jsonTime struct {
	From     float64 `json:"from"`
	To       float64 `json:"to"`
	Length   float64 `json:"length"`
	OneClock bool    `json:"one_clock"`
}

func inSeconds(t time.Duration) float64 { return float64(t) / 1e9 }

func describeTimes(t *attribute.Times) *jsonTime {
	return &jsonTime{inSeconds(t.From), inSeconds(t.To), inSeconds(t.Length), t.OneClock}
}

type jsonTimeline struct {
	Event   string       `json:"event"`
	Start   float64      `json:"start"`
	Step    float64      `json:"step"`
	Count   int          `json:"count"`
	Members []jsonMember `json:"members"`
}

type jsonMember struct {
	Name      string         `json:"name"`
	Intervals []jsonInterval `json:"intervals"`
}

type jsonInterval struct {
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	Row   int32   `json:"row"`
	Name  string  `json:"name"`
	Value float64 `json:"value"`
	Total float64 `json:"total"`
}

func describeTimeline(r *attribute.Result, t *timeline.Timeline) *jsonTimeline {
	out := &jsonTimeline{Event: r.Events[0].Name, Start: inSeconds(t.Start), Step: inSeconds(t.Step), Count: t.Count}
	names := make([]string, len(t.Activities.Rows))
	for i, row := range t.Activities.Rows {
		names[i] = cmp.Or(row.Name, r.Title(row.Scope))
	}
	for member, cells := range t.Cells {
		intervals := []jsonInterval{}
		for i, cell := range cells {
			if cell.Activity != timeline.NoActivity {
				intervals = append(intervals, jsonInterval{inSeconds(t.Edge(i)), inSeconds(min(t.Edge(i+1), r.Times.To)),
					cell.Activity, names[cell.Activity], rounded(cell.Value), rounded(cell.Total)})
			}
		}
		out.Members = append(out.Members, jsonMember{t.Members.Names[member], intervals})
	}
	return out
}

// timelineCSV writes a line for each interval that has samples.
func timelineCSV(w io.Writer, r *attribute.Result, o Options) error {
	t, err := o.timeline(r)
	if err != nil {
		return err
	}
	activities, doc := slices.Collect(jsonRows(r, t.Activities, o, nil)), describeTimeline(r, t)
	out := csv.NewWriter(w)
	// Error has the first failure of any Write.
	_ = out.Write([]string{"member", "start", "end", "kind", "name", "procedure", "module", "file", "line", text.Cell(doc.Event), text.Cell(doc.Event + " total")})
	for _, member := range doc.Members {
		for _, at := range member.Intervals {
			row := &activities[at.Row]
			_ = out.Write([]string{member.Name, decimal(&at.Start), decimal(&at.End), row.Kind, text.Cell(at.Name), text.Cell(row.Procedure),
				text.Cell(row.Module), text.Cell(row.File), lineNumber(row.Line), decimal(&at.Value), decimal(&at.Total)})
		}
	}
	out.Flush()
	return out.Error()
}
