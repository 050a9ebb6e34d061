package nestview

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/match"
	"github.com/loopscope/loopscope/internal/code/nest"
	"github.com/loopscope/loopscope/internal/costs/source"
)

// A Diff is the loops that differ between two builds.
type Diff struct {
	Entries []DiffEntry
	Same    int // loops
	Notes   []string
	// Gate says that devectorized loops are faults.
	Gate bool
	// Unjudged says why such loops could be missed, or is nil.
	Unjudged error
}

// A DiffEntry is one difference, with the position that its first loop has in the new source if it is still there.
type DiffEntry struct {
	match.Difference
	Target string
	Loop   *match.Loop
	At     inline.Position
}

// Compare matches the loops of two inputs, for each processor by itself.
func Compare(ctx context.Context, now, base *looplist.Input, sources source.Finder) (*Diff, error) {
	d, builds := new(Diff), map[string]*[2]match.Build{}
	var targets []string
	for side, input := range []*looplist.Input{now, base} {
		found, outcome, err := input.ReadAll(ctx)
		if d.Notes = append(d.Notes, outcome.Notes...); err != nil {
			return d, err
		}
		for _, target := range found {
			if builds[target.Name] == nil {
				builds[target.Name], targets = new([2]match.Build), append(targets, target.Name)
			}
			build := &builds[target.Name][side]
			build.Text = map[string]match.Source{}
			for _, m := range target.Modules {
				if b := m.Binary; target.Name == looplist.Host && (!m.HasFacts || !b.HasLines()) {
					d.Unjudged = fmt.Errorf("%s is not an x86-64 or AArch64 binary with debug info", m.Name)
				}
				build.Nests = append(build.Nests, target.Nests[m]...)
				if err := sources.Compiled(build.Text, m.Binary, target.Nests[m]); err != nil {
					return d, err
				}
			}
		}
	}
	for _, target := range targets {
		m, err := match.Builds(ctx, now.Binary.Jobs, builds[target][0], builds[target][1])
		if err != nil {
			return d, err
		}
		differences, same := m.Differences()
		start := len(d.Entries)
		for _, difference := range differences {
			loop := slices.Concat(difference.Now, difference.Base)[0]
			d.Entries = append(d.Entries, DiffEntry{difference, target, loop, m.Where(loop)})
		}
		slices.SortStableFunc(d.Entries[start:], func(a, b DiffEntry) int {
			return cmp.Or(strings.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
		})
		d.Same += same
	}
	if d.Unjudged == nil && d.Same == 0 && len(d.Entries) == 0 {
		d.Unjudged = errors.New("no loop of either build was chosen")
	}
	return d, nil
}

// Faults returns the entries that fail the gate.
func (d *Diff) Faults() []DiffEntry {
	return slices.DeleteFunc(slices.Clone(d.Entries), func(e DiffEntry) bool { return !d.Gate || !e.Devectorized })
}

// WriteDiff prints a Diff as text or JSON.
func WriteDiff(w io.Writer, d *Diff, o Options) error {
	if o.Format == JSON {
		return o.writeDiffJSON(w, d)
	}
	counts, lines := map[match.Status]int{}, []string{}
	for _, e := range d.Entries {
		counts[e.Status]++
		lines = append(lines, fmt.Sprintf("%-8s  %s", e.Status, o.diffHeading(e)))
		for _, detail := range o.diffDetails(e) {
			lines = append(lines, strings.Repeat(" ", 12)+detail)
		}
	}
	if len(lines) > 0 {
		lines = append(lines, "")
	}
	lines = append(lines, fmt.Sprintf("%s changed, %d appeared, %d went, %d stayed the same",
		text.Count(counts[match.Changed], "loop"), counts[match.Appeared], counts[match.Went], d.Same))
	if faults := d.FaultLines(); len(faults) > 0 {
		lines = append(append(lines, "", "Gate failed: devectorized"), faults...)
	} else if d.Gate {
		lines = append(lines, "", "Gate passed: devectorized")
	}
	for i, line := range lines {
		lines[i] = text.Printable(line) + "\n"
	}
	_, err := io.WriteString(w, strings.Join(lines, ""))
	return err
}

// FaultLines words the faults. Each starts with the whole path and the line, which editors and CI systems make a link of.
func (d *Diff) FaultLines() (lines []string) {
	for _, e := range d.Faults() {
		function, _ := e.Loop.Nest.Function(e.Loop.Node)
		lines = append(lines, fmt.Sprintf("  %s: loop in %s%s: devectorized; %s, was %s",
			nest.Where(e.At, true), nest.Brief(function), Options{}.labelText(e.Loop.Label), e.Main.Vector(), e.BaseMain.Vector()))
	}
	return lines
}

func (o Options) diffHeading(e DiffEntry) string {
	proc := e.Loop.Nest.Proc
	heading := "loop at " + o.where(e.At) + o.labelText(e.Loop.Label) + " in " + o.name(proc.Name, proc.LinkName)
	if e.Target != looplist.Host {
		heading += " for " + e.Target
	}
	return heading
}

func (o Options) diffDetails(e DiffEntry) []string {
	details := []string{e.Note}
	if e.Status != match.Changed {
		details = append(details, cmp.Or(e.Main, e.BaseMain).Vector())
	} else {
		var phrases []string
		if now, base := e.Main.Facts, e.BaseMain.Facts; now != nil && base != nil {
			if now.Vector != base.Vector {
				phrases = append(phrases, now.Vector.String()+", was "+base.Vector.String())
			}
			if e.OneToOne() { // or the two versions hold different statements
				phrases = append(phrases, now.Differences(base)...)
			}
			if x, y := o.callees(now), o.callees(base); x != y {
				phrases = append(phrases, "calls "+x+", called "+y)
			}
		}
		if now, base := len(e.Now[0].Copies), len(e.Base[0].Copies); e.OneToOne() && now != base {
			phrases = append(phrases, text.Count(now, "version")+", was "+strconv.Itoa(base))
		}
		if len(phrases) == 0 && e.Note == "" {
			phrases = append(phrases, "other instructions")
		}
		details = append(details, strings.Join(phrases, "; "))
	}
	return slices.DeleteFunc(details, func(s string) bool { return s == "" })
}

func (o Options) callees(f *facts.Facts) string {
	var list []string
	for _, call := range f.Calls {
		call.Count = 1
		list = append(list, o.callsText(call))
	}
	slices.Sort(list)
	return cmp.Or(strings.Join(slices.Compact(list), " and "), "nothing")
}

type jsonDiff struct {
	Schema   int              `json:"schema"`
	Changes  []jsonDifference `json:"changes"`
	Same     int              `json:"same"`
	Gate     *jsonDiffGate    `json:"gate,omitempty"`
	Warnings []string         `json:"warnings"`
}

type jsonDiffGate struct {
	FailIf string           `json:"fail_if"`
	Passed bool             `json:"passed"`
	Faults []jsonDifference `json:"faults"`
}

type jsonDifference struct {
	Status match.Status `json:"status"`
	Target string       `json:"target"`
	jsonPosition
	Vector       string           `json:"vector,omitempty"`
	BaseVector   string           `json:"base_vector,omitempty"`
	Devectorized bool             `json:"devectorized"`
	Note         string           `json:"note,omitempty"`
	Loops        []jsonPlacedLoop `json:"loops"`
	BaseLoops    []jsonPlacedLoop `json:"base_loops"`
}

type jsonPlacedLoop struct {
	Procedure string `json:"procedure"`
	jsonLoop
}

func (o Options) writeDiffJSON(w io.Writer, d *Diff) error {
	doc := jsonDiff{Schema: 1, Changes: o.jsonDifferences(d.Entries), Same: d.Same, Warnings: append([]string{}, d.Notes...)}
	if d.Gate {
		doc.Gate = &jsonDiffGate{"devectorized", len(d.Faults()) == 0, o.jsonDifferences(d.Faults())}
	}
	encoder := text.JSONEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(doc)
}

func (o Options) jsonDifferences(entries []DiffEntry) []jsonDifference {
	layout := jsonLayout{Options: o}
	versions := func(loops []*match.Loop) []jsonPlacedLoop {
		list := []jsonPlacedLoop{}
		for _, loop := range loops {
			for _, version := range loop.Copies {
				list = append(list, jsonPlacedLoop{o.name(loop.Nest.Proc.Name, loop.Nest.Proc.LinkName), layout.loop(loop.Nest, version)})
			}
		}
		return list
	}
	list := make([]jsonDifference, len(entries))
	for i, e := range entries {
		list[i] = jsonDifference{Status: e.Status, Target: e.Target, jsonPosition: jsonPosition(e.At),
			Devectorized: e.Devectorized, Note: e.Note, Loops: versions(e.Now), BaseLoops: versions(e.Base)}
		if e.Main != nil {
			list[i].Vector = e.Main.Vector()
		}
		if e.BaseMain != nil {
			list[i].BaseVector = e.BaseMain.Vector()
		}
	}
	return list
}
