package remarks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
)

const (
	gccVectorizer    = "vect"
	gccNotVectorized = "couldn't vectorize loop"
)

// gccLoopPasses are the other passes whose successes are about a loop.
var gccLoopPasses = []string{"unswitch", "ldist", "linterchange", "unrolljam", "lsplit", "lversion", "loop2_unroll"}

type gccPass struct {
	ID       string    `json:"id"`
	Name     string    `json:"name"`
	Children []gccPass `json:"children"`
}

type gccLocation struct {
	File string `json:"file"`
	Line int32  `json:"line"`
}

type gccRemark struct {
	Kind     string      `json:"kind"`
	Pass     string      `json:"pass"`
	Function string      `json:"function"`
	Location gccLocation `json:"location"`
	Message  []gccWords  `json:"message"`
	Chain    []struct {
		Site *gccLocation `json:"site"`
	} `json:"inlining_chain"` // innermost first
	Children []gccRemark `json:"children"`
}

// gccWords is a piece of a message: a string, or an object that quotes code.
type gccWords string

func (w *gccWords) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(w))
	}
	var quoted struct {
		Stmt, Expr string
		Symbol     string `json:"symtab_node"`
	}
	err := json.Unmarshal(data, &quoted)
	*w = gccWords(cmp.Or(quoted.Stmt, quoted.Expr, quoted.Symbol))
	return err
}

func (in *gccRemark) remark(pass string) Remark {
	var words strings.Builder
	for _, piece := range in.Message {
		words.WriteString(string(piece))
	}
	first, _, _ := strings.Cut(words.String(), "\n") // gcc appends unrelated notes to the last message
	remark := Remark{Kind: Missed, Pass: pass, Text: oneLine(first), File: in.Location.File, Line: in.Location.Line}
	if in.Kind == "success" {
		remark.Kind = Optimized
	}
	return remark
}

func (in *gccRemark) decision(remarks ...Remark) *decision {
	d := &decision{at: inline.Position(in.Location), function: in.Function, hasSites: len(in.Chain) > 0, remarks: remarks}
	for _, link := range slices.Backward(in.Chain) {
		if link.Site != nil {
			d.sites = append(d.sites, inline.Position(*link.Site))
		}
	}
	return d
}

// parseGCCRecord reads the JSON of -fsave-optimization-record: a header, the passes, and the remarks.
func parseGCCRecord(r io.Reader) ([]*decision, error) {
	var header struct{ Format string }
	var passes []gccPass
	in := json.NewDecoder(r)
	_, err := in.Token()
	if err = cmp.Or(err, in.Decode(&header), in.Decode(&passes)); err != nil || header.Format != "1" {
		return nil, fmt.Errorf("is no optimization record of gcc in format 1: %w", cmp.Or(err, fmt.Errorf("its format is %q", header.Format)))
	}
	p := gccParser{passes: map[string]string{}}
	for i := 0; i < len(passes); i++ {
		p.passes[passes[i].ID], passes = passes[i].Name, append(passes, passes[i].Children...)
	}
	for _, err = in.Token(); err == nil && in.More(); {
		var remark gccRemark
		if err = in.Decode(&remark); err == nil {
			p.add(&remark)
		}
	}
	if err == nil {
		_, err = in.Token()
	}
	if err != nil {
		return nil, fmt.Errorf("is damaged or cut short: %w", err)
	}
	return p.decisions, nil
}

type gccParser struct {
	passes    map[string]string // names by ID
	decisions []*decision
	reasons   []Remark // against the loop that the vectorizer is at
}

func (p *gccParser) add(in *gccRemark) {
	pass := p.passes[in.Pass]
	remark := in.remark(pass)
	switch {
	case pass != gccVectorizer:
		if in.Kind == "success" && slices.Contains(gccLoopPasses, pass) {
			p.decisions = append(p.decisions, in.decision(remark))
		}
	case in.Kind == "scope" && strings.Contains(remark.Text, "analyze_loop_nest"):
		// gcc tries ever narrower vectors, and reports why the last failed. Why the first did says more.
		p.reasons = nil
		if i := slices.IndexFunc(in.Children, func(c gccRemark) bool { return c.Kind == "failure" && c.remark(pass).Text != "" }); i >= 0 {
			p.reasons = append(p.reasons, in.Children[i].remark(pass))
		}
	case in.Kind == "scope":
		for i := range in.Children {
			if child := &in.Children[i]; child.Kind != "failure" {
				p.add(child)
			}
		}
	case in.Kind == "success" || remark.Text == gccNotVectorized:
		d := in.decision(remark)
		if d.ofVectorizer = true; remark.Kind == Missed {
			d.remarks = append(d.remarks, p.reasons...)
		}
		p.decisions, p.reasons = append(p.decisions, d), nil
	case in.Kind == "failure" && remark.Text != "":
		p.reasons = append(p.reasons, remark)
	}
}

var gccLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*(.+?):(\d{1,9}):\d+:\s+(optimized|missed|note):\s+(.*)`)
})

// parseGCCText reads the output of -fopt-info, which may stand among a build's other messages.
func parseGCCText(r io.Reader) ([]*decision, error) {
	var decisions []*decision
	var awaitsReason *decision // the line after a failure to vectorize says why
	lines, blank, recognized, ofClang := text.Lines(r), true, false, false
	for lines.Scan() {
		blank = blank && strings.TrimSpace(lines.Text()) == ""
		fields := gccLine().FindStringSubmatch(lines.Text())
		if fields == nil {
			ofClang = ofClang || strings.Contains(lines.Text(), "[-Rpass")
			continue
		}
		line, _ := strconv.Atoi(fields[2]) // it is digits
		remark := Remark{Kind: Kind(strings.ToLower(fields[3])), Text: oneLine(fields[4]), File: fields[1], Line: int32(line)}
		d := &decision{at: inline.Position{File: remark.File, Line: remark.Line}, remarks: []Remark{remark}}
		words := strings.ToLower(remark.Text)
		switch recognized = true; {
		case remark.Kind == Missed && words == gccNotVectorized:
			d.ofVectorizer, decisions, awaitsReason = true, append(decisions, d), d
		case remark.Kind == Missed && awaitsReason != nil:
			awaitsReason.remarks, awaitsReason = append(awaitsReason.remarks, remark), nil
		case remark.Kind == Optimized && strings.Contains(words, "loop") && !isAboutNoLoop(words):
			d.ofVectorizer, decisions, awaitsReason = strings.Contains(words, "vectoriz"), append(decisions, d), nil
		}
	}
	if ofClang && len(decisions) == 0 {
		return nil, errors.New("holds the messages of -Rpass, which name no function; build with -fsave-optimization-record")
	}
	if lines.Err() == nil && !blank && !recognized {
		return nil, errors.New("holds no remark of clang, flang or gcc")
	}
	return decisions, lines.Err()
}

// isAboutNoLoop tells the remarks on a function with "loop" in its name, and on a loop that is gone.
func isAboutNoLoop(words string) bool {
	return strings.HasPrefix(words, "inlin") || strings.Contains(words, "completely unrolled") || strings.Contains(words, "non-loop")
}
