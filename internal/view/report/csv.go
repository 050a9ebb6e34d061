package report

import (
	"cmp"
	"encoding/csv"
	"io"
	"strconv"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
	"github.com/loopscope/loopscope/internal/view/nestview"
)

type field struct {
	head  string
	value func(*jsonRow) string
}

// CSV prints a view's rows under one line of heads.
func CSV(w io.Writer, r *attribute.Result, o Options) error {
	if o.View == Timeline {
		return timelineCSV(w, r, o)
	}
	t := o.table(r)
	files, err := o.readSources(r, t)
	if err != nil {
		return err
	}
	fields := append(nameFields(t, o.View), costFields(r, t, o.Ratios)...)
	if r.Hybrid() {
		fields = append(fields, threadFields(r.Events[0].Name)...)
	}
	if o.View == Imbalance {
		fields = append(fields, imbalanceFields()...)
	}
	if o.View != Flat && o.View != Source {
		fields = append(fields, loopFields()...)
	}
	fields = append(fields, changeFields(r, t)...)
	out := csv.NewWriter(w)
	record := make([]string, len(fields))
	for i, f := range fields {
		record[i] = text.Cell(f.head)
	}
	_ = out.Write(record) // Error has the first failure
	for row := range jsonRows(r, t, o, files) {
		for j, f := range fields {
			record[j] = f.value(&row)
		}
		_ = out.Write(record) // as above
	}
	out.Flush()
	return out.Error()
}

func nameFields(t *table.Table, view View) []field {
	name := func(head string, value func(*jsonRow) string) field {
		return field{head, func(row *jsonRow) string { return text.Cell(value(row)) }}
	}
	file := name("file", func(row *jsonRow) string { return row.File })
	line := field{"line", func(row *jsonRow) string { return lineNumber(row.Line) }}
	switch view {
	case Source:
		return []field{file, line, name("text", func(row *jsonRow) string { return row.Text })}
	case Flat:
		var fields []field
		for _, key := range t.Keys {
			fields = append(fields, name(string(key), func(row *jsonRow) string { return cmp.Or(row.Keys[key], row.Name) }))
		}
		return fields
	}
	return []field{
		{"depth", func(row *jsonRow) string { return strconv.Itoa(row.Depth) }},
		name("kind", func(row *jsonRow) string { return row.Kind }),
		name("name", func(row *jsonRow) string { return row.Name }),
		name("procedure", func(row *jsonRow) string { return row.Procedure }),
		name("module", func(row *jsonRow) string { return row.Module }),
		file, line,
		name("call_file", func(row *jsonRow) string { return row.CallFile }),
		{"call_line", func(row *jsonRow) string { return lineNumber(row.CallLine) }},
		name("label", func(row *jsonRow) string { return row.Label }),
		name("vector", func(row *jsonRow) string { return row.Vector }),
	}
}

// loopFields identify a loop and give its static counts, as the CSV of `loops` does.
func loopFields() []field {
	fields := []field{
		{"position", func(row *jsonRow) string { return row.Position }},
		{"address", func(row *jsonRow) string { return row.Address }},
	}
	var cells []string // of the row being written
	for i, head := range nestview.FactHeads() {
		fields = append(fields, field{head, func(row *jsonRow) string {
			if i == 0 {
				cells = nestview.Options{}.FactCells(row.Facts)
			}
			return text.Cell(cells[i])
		}})
	}
	return fields
}

func lineNumber(line int32) string {
	if line == 0 {
		return ""
	}
	return strconv.Itoa(int(line))
}

func costFields(r *attribute.Result, t *table.Table, ratios []Ratio) []field {
	spread := len(r.Members().Names) > 1
	var fields []field
	for e := range r.Events {
		fields = append(fields, measureFields(r, e, "own", spread, func(row *jsonRow) *jsonMeasure { return &row.Costs[e].Own })...)
		if !t.OwnOnly {
			fields = append(fields, measureFields(r, e, "inclusive", spread, func(row *jsonRow) *jsonMeasure { return row.Costs[e].Inclusive })...)
		}
	}
	for i, ratio := range ratios {
		fields = append(fields, field{ratio.Name + " own", func(row *jsonRow) string { return decimal(row.Ratios[i].Own) }})
		if !t.OwnOnly {
			fields = append(fields, field{ratio.Name + " inclusive", func(row *jsonRow) string { return decimal(row.Ratios[i].Inclusive) }})
		}
	}
	return fields
}

func measureFields(r *attribute.Result, e int, name string, spread bool, of func(*jsonRow) *jsonMeasure) []field {
	head := r.Events[e].Name + " " + name
	fields := []field{{head, func(row *jsonRow) string { return decimal(&of(row).Value) }}}
	if r.Events[e].Sampled {
		fields = append(fields, field{head + " samples", func(row *jsonRow) string { return strconv.FormatInt(*of(row).Samples, 10) }})
	}
	if r.Base != nil {
		fields = append(fields, field{head + " base", func(row *jsonRow) string { return decimal(of(row).Base) }})
	}
	if spread {
		fields = append(fields,
			field{head + " min", func(row *jsonRow) string { return decimal(of(row).Min) }},
			field{head + " mean", func(row *jsonRow) string { return decimal(of(row).Mean) }},
			field{head + " max", func(row *jsonRow) string { return decimal(of(row).Max) }})
	}
	return fields
}

func decimal(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'f', -1, 64)
}
