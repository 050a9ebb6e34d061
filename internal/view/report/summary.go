package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/costs/table"
)

// The summary has to fit one screen.
const (
	summaryRows    = 12
	summaryLoops   = 5 // at least, if there are so many
	summaryPath    = 10
	modulesPerNote = 2
)

// heading prints what was measured, and what of it is not attributed.
func (p *printer) heading() {
	p.totals(cmp.Or(p.r.Run.Title, "profile"), &p.r.Run)
	if hidden := len(p.r.Events) - len(p.events); hidden > 0 {
		p.say(fmt.Sprintf("  and %s: choose with --event; JSON and CSV have them all", text.Count(hidden, "more event")))
	}
	account := table.Summarize(p.r, &p.r.Run)
	if mpi := slices.IndexFunc(account.Runtimes, func(part table.Part) bool { return part.Name == attribute.MPI }); mpi >= 0 {
		p.parts("Communication", account.Runtimes[mpi:mpi+1]) // its rows are many
	}
	p.parts("Split", account.Languages)
	p.parts("States", account.States)
	p.unattributed("Unattributed", &p.r.Run, account.Unattributed)
	if base := p.r.Base; base != nil {
		p.totals(strings.TrimSpace("Base "+base.Title), base)
		p.unattributed("Unattributed in the base", base, table.Summarize(p.r, base).Unattributed)
	}
}

func (p *printer) totals(title string, run *attribute.Run) {
	if members := run.Members(); len(members.Names) > 1 {
		title += ", " + text.Count(len(members.Names), members.Kind)
		if run.Hybrid() {
			title += " with " + text.Count(len(run.ThreadMembers().Names), "thread")
		} else if helpers := run.Helpers(); helpers > 0 && members.Kind == "thread" {
			title += " (and " + strconv.Itoa(helpers) + " idle)"
		}
	}
	if runs := len(run.Events[0].Repeats); runs > 0 {
		title += ", mean of " + text.Count(runs, "run")
	}
	if title += window(run.Times); len(p.events) > 1 {
		p.say(title + ":")
	}
	for _, e := range p.events {
		event := &run.Events[e]
		line := exact(event, event.Total.Value) + " " + event.Name
		if _, isTime := seconds(event, 0); isTime {
			line = exact(event, event.Total.Value) + " s of " + event.Name
		}
		if event.Sampled && event.Total.Value != float64(event.Total.Samples) {
			line += " in " + text.Count(int(event.Total.Samples), "sample")
		}
		if event.Filtered.Value > 0 {
			line += " (" + percent(event.Total.Value, event.Total.Value+event.Filtered.Value) + " of all, after filters)"
		}
		if run == &p.r.Run && p.r.Base != nil {
			line += ", " + changeSentence(table.TotalChange(p.r, e))
		}
		if len(p.events) > 1 {
			p.say("  " + line)
		} else {
			p.say(title + ": " + line)
		}
	}
}

func (p *printer) parts(title string, parts []table.Part) {
	event := &p.r.Events[0]
	var phrases []string
	for _, part := range parts {
		value := part.Amounts[0].Value
		phrases = append(phrases, fmt.Sprintf("%s %s (%s)", part.Name, exact(event, value), percent(value, event.Whole())))
	}
	if len(phrases) > 0 {
		p.say(title + ": " + strings.Join(phrases, ", "))
	}
}

// unattributed prints each reason with its greatest share of any event, and its main modules.
func (p *printer) unattributed(title string, run *attribute.Run, parts []table.Part) {
	var phrases []string
	for len(parts) > 0 {
		reason := parts[0].Name
		sums := make([]float64, len(run.Events))
		var modules []string
		parts = slices.DeleteFunc(parts, func(part table.Part) bool {
			if part.Name != reason {
				return false
			}
			for e, amount := range part.Amounts {
				sums[e] += table.Percent(amount.Value, run.Events[e].Whole())
			}
			if part.Module != attribute.NoModule {
				modules = append(modules, p.r.Modules[part.Module].Name)
			}
			return true
		})
		if more := len(modules) - modulesPerNote; more > 0 {
			modules = append(modules[:modulesPerNote], fmt.Sprintf("%d more", more))
		}
		phrase := smallPercent(slices.Max(sums)) + " " + reason
		if len(modules) > 0 {
			phrase += " (" + strings.Join(modules, ", ") + ")"
		}
		phrases = append(phrases, phrase)
	}
	if len(phrases) > 0 {
		p.say(title + ": " + strings.Join(phrases, "; "))
	}
}

func smallPercent(share float64) string {
	if share < 0.05 {
		return "<0.1%"
	}
	return percent(share, 100)
}

// screen prints the hottest loops, the hottest code outside them, and the hot path.
func (p *printer) screen() error {
	if p.r.Base != nil {
		p.changes()
	}
	spots := table.HotSpots(p.r, p.o.Options)
	loops, others, all := *spots, *spots, table.Rest(p.r, spots.Rows)
	isLoop := func(row table.Row) bool { return table.IsLoop(p.r, row) }
	spots.Rows = slices.DeleteFunc(spots.Rows, func(row table.Row) bool { return row.Class == table.OfRest })
	loops.Rows = slices.DeleteFunc(slices.Clone(spots.Rows), func(row table.Row) bool { return !isLoop(row) })
	others.Rows = slices.DeleteFunc(slices.Clone(spots.Rows), isLoop)
	hotOthers := len(slices.DeleteFunc(spots.Top(p.r, summaryRows), isLoop))
	loopCount := min(len(loops.Rows), max(summaryLoops, summaryRows-hotOthers))
	topLoops, topOthers := loops.Top(p.r, loopCount), others.Top(p.r, summaryRows-loopCount)
	if err := p.o.diagnose(p.r, topLoops); err != nil {
		return err
	}
	p.say("")
	if loopCount > 0 {
		p.say("Hottest loops")
		finding := p.findingColumn(topLoops)
		p.rows(&loops, topLoops, slices.Concat(p.loopColumns(), p.rateColumn(topLoops), finding)...)
		if finding != nil {
			p.say("See --view diagnosis for the evidence, and for what to try.")
		}
	} else {
		p.say(fmt.Sprintf("No loop has %g%% or more of the cost as its own.", p.o.Threshold))
	}
	if len(topOthers) > 0 {
		p.say("")
		p.say("Other hot code")
		p.rows(&others, topOthers, append([]column{{head: "code", left: true, cell: p.shortly}}, p.findingColumn(topOthers)...)...)
	}
	p.leftOut(all, table.Rest(p.r, slices.Concat(topLoops, topOthers)))
	p.hotPath()
	return nil
}

// leftOut says how many rows the summary has no room for, and what they cost.
func (p *printer) leftOut(all, shown table.Row) {
	if count := all.Summed - shown.Summed; count > 0 {
		event := &p.r.Events[0]
		value := all.Cells[0].Own.Value - shown.Cells[0].Own.Value
		p.say("")
		rows := text.Count(count, "more row")
		if p.r.Abridged {
			rows = "at least " + rows
		}
		p.say(fmt.Sprintf("Not shown: %s with %s %s (%s); see --view loops and --sort symbol",
			rows, brief(event, value, event.Whole()), unitHead(event), percent(value, event.Whole())))
	}
}

func (p *printer) shortly(row table.Row) string {
	if row.Name != "" {
		return row.Name
	}
	return text.Clip(p.describe(row), 2*summaryNameWidth)
}

func (p *printer) hotPath() {
	rows := table.HotPath(p.r, p.o.Options).Rows
	if len(rows) == 0 {
		return
	}
	event := &p.r.Events[0]
	g := grid{columns: []column{
		{cell: func(row table.Row) string { return " " + percent(row.Cells[0].Inclusive.Value, event.Whole()) }},
		{left: true, cell: p.shortly},
	}}
	// Stacks start alike, so it is the start that is left out.
	if skipped := len(rows) - summaryPath; skipped > 0 {
		g.addPlain(fmt.Sprintf("    ...  %s; see --view top-down", text.Count(skipped+1, "outer scope")))
		rows = rows[skipped+1:]
	}
	g.addRows(rows...)
	p.say("")
	p.say("Hot path")
	g.writeTo(&p.out)
}
