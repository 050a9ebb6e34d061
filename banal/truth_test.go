package banal_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/structxml"
)

func program(name string) string { return testenv.Fixture("program", name) }

func mustOpen(t testing.TB, path string, options banal.Options) *banal.Binary {
	t.Helper()
	binary, err := banal.Open(path, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := binary.Close(); err != nil {
			t.Error(err)
		}
	})
	return binary
}

func openStrictly(t testing.TB, path string) *banal.Binary {
	t.Helper()
	return mustOpen(t, path, banal.Options{Strict: true})
}

// structureOf returns the structure file, under a fixed module name.
func structureOf(t testing.TB, binary *banal.Binary, jobs int) string {
	t.Helper()
	var out strings.Builder
	if err := structxml.Write(t.Context(), &out, structxml.Module{Path: "/app"}, binary.Plan(binary.Procs()), structxml.Options{Jobs: jobs}); err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(out.String(), "["+path.Base(binary.Path())+"]", "[app]")
}

func analyzeAll(t testing.TB, binary *banal.Binary) []*inline.Proc {
	t.Helper()
	var procs []*inline.Proc
	err := binary.AnalyzeAll(t.Context(), 1, func(p *inline.Proc) error {
		procs = append(procs, p.Clone())
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return procs
}

// An llvmAnswer is one line of llvm-symbolizer's JSON; the innermost frame is first.
type llvmAnswer struct {
	Address string
	Symbol  []struct {
		FunctionName, FileName string
		Line                   int32
	}
}

// askLLVM symbolizes up to about 20,000 bytes, spread evenly over the procedures.
func askLLVM(t *testing.T, binary *banal.Binary, object string) io.Reader {
	t.Helper()
	var size uint64
	for _, p := range binary.Procs() {
		size += p.Size()
	}
	var addrs strings.Builder
	for _, p := range binary.Procs() {
		for _, r := range p.Ranges() {
			for addr := r.Start; addr < r.End; addr += size/20_000 + 1 {
				fmt.Fprintf(&addrs, "%#x\n", addr)
			}
		}
	}
	cmd := exec.Command("llvm-symbolizer-19", "--obj", object, "--output-style=JSON", "--functions=short", "--no-debuginfod")
	cmd.Stdin = strings.NewReader(addrs.String())
	return strings.NewReader(testenv.Output(t, cmd))
}

var leadingWord = regexp.MustCompile(`^\w*`)

// compareChains holds every frame's file, line and name against LLVM's, and
// returns how many addresses had a line and how many of those were inlined.
func compareChains(t *testing.T, binary *banal.Binary, answers io.Reader) (known, inlined int) {
	t.Helper()
	place := func(file string, line int32) string {
		if line == 0 {
			return "?"
		}
		return fmt.Sprintf("%s:%d", path.Clean(file), line)
	}
	for decoder := json.NewDecoder(answers); decoder.More(); {
		var answer llvmAnswer
		if err := decoder.Decode(&answer); err != nil {
			t.Fatal(err)
		}
		addr, _ := strconv.ParseUint(answer.Address, 0, 64)
		frames, err := binary.Lookup(addr)
		if err != nil {
			t.Fatal(err)
		}
		if len(answer.Symbol) == 1 && answer.Symbol[0].Line == 0 {
			continue
		}
		if len(frames) != len(answer.Symbol) {
			t.Fatalf("%#x: got %+v, LLVM has %+v", addr, frames, answer.Symbol)
		}
		for i, frame := range frames {
			want := answer.Symbol[len(frames)-1-i]
			if place(frame.File, frame.Line) != place(want.FileName, want.Line) || i > 0 && !strings.Contains(frame.Name, leadingWord.FindString(want.FunctionName)) {
				t.Fatalf("%#x, frame %d: got %+v, LLVM has %+v", addr, i, frame, want)
			}
		}
		known++
		inlined += min(len(frames)-1, 1)
	}
	return known, inlined
}

func requireChains(t *testing.T, binary *banal.Binary, answers io.Reader) {
	t.Helper()
	if known, inlined := compareChains(t, binary, answers); known < 20 || inlined < 5 {
		t.Errorf("only %d addresses had lines, and %d inlined frames", known, inlined)
	}
}

func TestCommittedBinariesAgreeWithLLVM(t *testing.T) {
	for binary, truth := range map[string]string{"gcc": "gcc", "stripped": "gcc", "clang-split": "clang-split", "clang-lto": "clang-lto"} {
		t.Run(binary, func(t *testing.T) {
			answers, err := gzip.NewReader(bytes.NewReader(readFile(t, program(truth+".json.gz"))))
			if err != nil {
				t.Fatal(err)
			}
			requireChains(t, openStrictly(t, program(binary)), answers)
		})
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// A workshop is a directory in which a test builds its inputs.
type workshop struct {
	*testing.T
	dir string
}

func newWorkshop(t *testing.T) workshop { return workshop{t, t.TempDir()} }

func (w workshop) path(name string) string { return path.Join(w.dir, name) }

// run runs commands that are split at spaces. SOURCES is the C++ program, and @NAME a file beside it.
func (w workshop) run(commands ...string) (lastOutput string) {
	w.Helper()
	for _, command := range commands {
		args := strings.Fields(strings.ReplaceAll(command, "SOURCES", "@main.cpp @other.cpp"))
		for i, arg := range args {
			if name, ok := strings.CutPrefix(arg, "@"); ok {
				args[i] = program(name)
			}
		}
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir = w.dir
		lastOutput = testenv.Output(w.T, cmd)
	}
	return lastOutput
}

func (w workshop) write(name string, content []byte) {
	w.Helper()
	if err := os.MkdirAll(path.Dir(w.path(name)), 0o777); err != nil {
		w.Fatal(err)
	}
	if err := os.WriteFile(w.path(name), content, 0o666); err != nil {
		w.Fatal(err)
	}
}

// need skips a test whose commands will start one of these indirectly.
func (w workshop) need(tools ...string) { testenv.Need(w.T, tools...) }
