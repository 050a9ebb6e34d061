package remarks

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
)

// documentStart opens each remark of clang and flang, and is followed by its type.
const documentStart = "--- !"

const llvmVectorizer = "loop-vectorize"

// llvmLoopPasses put their remarks on the loop's own line. The others that we read put them on a statement.
var llvmLoopPasses = []string{llvmVectorizer, "loop-unroll", "loop-unroll-and-jam", "loop-interchange", "loop-distribute",
	"loop-fusion", "transform-warning"}

// llvmNoPass stands for the pass in the reasons against a loop that a directive asked to vectorize, as LLVM 19 writes them.
const llvmNoPass = "''"

// llvmLastWords name the vectorizer's reasons that no outcome follows. They stand on the loop's own line.
var llvmLastWords = []string{"AllDisabled", "PotentiallyFaultingLoadsNotSupported", "UncountableEarlyExitLoopsDisabled",
	"UncountableEarlyExitSideEffectLoopsDisabled"}

type llvmRemark struct {
	Pass     string                 `yaml:"Pass"`
	Name     string                 `yaml:"Name"`
	Function string                 `yaml:"Function"`
	Args     []map[string]yaml.Node `yaml:"Args"`
	DebugLoc struct {
		File string `yaml:"File"`
		Line int32  `yaml:"Line"`
	} `yaml:"DebugLoc"`
}

type llvmParser struct {
	decisions []*decision
	reasons   []Remark // the vectorizer gives them, each on its statement, before its outcome
	function  string   // of reasons
}

// parseLLVM reads a YAML record. It decodes only the documents that it wants, which are few among millions.
func parseLLVM(r io.Reader) ([]*decision, error) {
	var p llvmParser
	var kind string
	var document []byte
	lines, number, wanted := text.Lines(r), 0, false
	for lines.Scan() {
		number++
		line := bytes.TrimRight(lines.Bytes(), " \t")
		switch pass, isPass := bytes.CutPrefix(line, []byte("Pass:")); {
		case bytes.HasPrefix(line, []byte(documentStart)):
			kind, document, wanted = string(line[len(documentStart):]), document[:0], false
		case string(line) == "...":
			if wanted {
				if err := p.add(kind, document); err != nil {
					return nil, fmt.Errorf("the remark that ends on line %d: %w", number, err)
				}
			}
			kind, wanted = "", false
		case isPass || wanted:
			wanted = wanted || wantsLLVM(kind, string(bytes.TrimSpace(pass)))
			document = append(append(document, line...), '\n')
		}
	}
	if lines.Err() == nil && kind != "" {
		return nil, fmt.Errorf("is cut short in the remark on line %d", number)
	}
	return p.decisions, lines.Err()
}

func wantsLLVM(kind, pass string) bool {
	return slices.Contains(llvmLoopPasses, pass) || pass == llvmNoPass || kind == "Missed" && (pass == "licm" || pass == "inline")
}

func (p *llvmParser) add(kind string, document []byte) error {
	var in llvmRemark
	if err := yaml.Unmarshal(document, &in); err != nil {
		return err
	}
	if in.Pass == "" {
		if !strings.HasPrefix(in.text(), "loop not vectorized") {
			return nil
		}
		in.Pass = llvmVectorizer
	}
	remark := Remark{Kind: Missed, Pass: in.Pass, Text: in.text(), File: in.DebugLoc.File, Line: in.DebugLoc.Line}
	if kind == "Passed" {
		remark.Kind = Optimized
	}
	if in.Function != p.function {
		p.function, p.reasons = in.Function, nil
	}
	d := &decision{at: inline.Position{File: remark.File, Line: remark.Line}, function: in.Function, remarks: []Remark{remark},
		ofVectorizer: in.Pass == llvmVectorizer, ofStatement: !slices.Contains(llvmLoopPasses, in.Pass)}
	switch {
	case in.Name == "NoDefinition" || in.Name == "FullyUnrolled": // every call of a library; a loop that is gone
		return nil
	case d.ofVectorizer && strings.HasPrefix(kind, "Analysis") && !slices.Contains(llvmLastWords, in.Name):
		p.reasons = append(p.reasons, remark)
		return nil
	case d.ofVectorizer:
		d.remarks, p.reasons = append(d.remarks, p.reasons...), nil
		// An interleaved loop has no vectors, and a remark on interleaving says nothing of them.
		d.ofVectorizer = !strings.HasPrefix(in.Name, "Interleav")
	}
	p.decisions = append(p.decisions, d)
	return nil
}

// text joins the arguments, each of which is one value under a key of its own, and perhaps a position.
func (in *llvmRemark) text() string {
	var words strings.Builder
	for _, arg := range in.Args {
		delete(arg, "DebugLoc")
		for _, value := range arg {
			if len(arg) == 1 {
				words.WriteString(value.Value)
			}
		}
	}
	return oneLine(words.String())
}

func oneLine(s string) string { return strings.Join(strings.Fields(s), " ") }
