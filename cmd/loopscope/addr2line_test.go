package main

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

func codeAddresses(t *testing.T, binary string) (lines []string) {
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close() //nolint:errcheck // it was only read
	code := file.Section(".text")
	for addr := code.Addr; addr < code.Addr+code.Size; addr++ {
		lines = append(lines, fmt.Sprintf("%#x", addr))
	}
	return lines
}

func answersOf(t *testing.T, input []string, command ...string) string {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(strings.Join(input, "\n") + "\n")
	return testenv.Output(t, cmd)
}

// places keeps the files and lines, in one spelling.
func places(answers string) (list []string) {
	for line := range strings.Lines(answers) {
		if strings.HasPrefix(line, "0x") {
			list = append(list, strings.TrimLeft(line[2:], "0"))
		} else if strings.Contains(line, ":") {
			list = append(list, strings.Replace(line, ":?", ":0", 1))
		}
	}
	return list
}

func TestAddr2lineMatchesLLVMOnEveryByte(t *testing.T) {
	for _, binary := range []string{testenv.Fixture("heat", "heat"), testenv.Fixture("symbols", "live")} {
		input := codeAddresses(t, binary)
		want := answersOf(t, input, "llvm-addr2line-19", "-afi", "-e", binary)
		got := answersOf(t, input, "loopscope", "addr2line", "-afi", "-e", binary)
		if diff := cmp.Diff(places(want), places(got)); diff != "" {
			t.Error(binary, diff)
		}
	}
}

func TestAddr2lineSpellsPathsAsLLVMDoes(t *testing.T) {
	source, object := testenv.Fixture("program")+"/./../program/freestanding.c", filepath.Join(t.TempDir(), "app")
	for _, compiler := range []string{"gcc", "clang-19"} {
		for _, version := range []string{"-gdwarf-4", "-gdwarf-5"} {
			testenv.Run(t, compiler, version, "-O2", "-shared", "-fPIC", "-nostdlib", "-o", object, source,
				"-fdebug-prefix-map="+testenv.Fixture("program")+"=../src")
			input := codeAddresses(t, object)
			want := answersOf(t, input, "llvm-addr2line-19", "-i", "-e", object)
			if diff := cmp.Diff(places(want), places(answersOf(t, input, "loopscope", "addr2line", "-i", "-e", object))); diff != "" || !strings.Contains(want, "/../") {
				t.Error(compiler, version, diff)
			}
		}
	}
}

func TestAddr2lineTakesOffsetsInAnObjectFile(t *testing.T) {
	object := filepath.Join(t.TempDir(), "heat.o")
	testenv.Run(t, "clang-19", "-O1", "-g", "-c", "-o", object, testenv.Fixture("heat", "heat.c"))
	input := codeAddresses(t, object)
	want := answersOf(t, input, "llvm-addr2line-19", "-i", "-e", object)
	if diff := cmp.Diff(places(want), places(answersOf(t, input, "loopscope", "addr2line", "-i", "-e", object))); diff != "" {
		t.Error(diff)
	}
}

// Asking as perf does, one address and a comma at a time, gives what one batch gives.
func TestAddr2lineAnswersAPipeAtOnce(t *testing.T) {
	binary := testenv.Fixture("heat", "heat")
	command := []string{"loopscope", "addr2line", "--json", "-e", binary}
	input := append([]string{","}, codeAddresses(t, binary)...)
	batch := answersOf(t, input, append(command, "--jobs", "3")...)

	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	questions, _ := cmd.StdinPipe() // these fail only once it has started
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	answers := bufio.NewReader(out)
	for i, want := range strings.SplitAfter(batch, "\n")[:len(input)] {
		if _, err := io.WriteString(questions, input[i]+"\n"); err != nil {
			t.Fatal(err)
		}
		if got, err := answers.ReadString('\n'); got != want {
			t.Fatalf("%s: got %s (%v), want %s", input[i], got, err, want)
		}
	}
	if err := questions.Close(); err != nil || cmd.Wait() != nil {
		t.Errorf("it did not end well: %v, %v", err, cmd.ProcessState)
	}
}

// addr2lineLink returns a directory in which addr2line is us, and a file that each run appends to.
func addr2lineLink(t *testing.T) (dir, log string) {
	self, err := exec.LookPath("loopscope")
	if err != nil {
		t.Fatal(err)
	}
	dir = t.TempDir()
	log = filepath.Join(dir, "log")
	script := fmt.Sprintf("#!/bin/sh\necho \"$@\" >>'%s'\nexec '%s' addr2line \"$@\"\n", log, self)
	if err := os.WriteFile(filepath.Join(dir, "addr2line"), []byte(script), 0o777); err != nil {
		t.Fatal(err)
	}
	return dir, log
}

func TestPerfUsesAddr2line(t *testing.T) {
	testenv.Need(t, "perf", "addr2line", "gcc")
	dir, log := addr2lineLink(t)
	source, program, data := filepath.Join(dir, "spin.c"), filepath.Join(dir, "spin"), filepath.Join(dir, "perf.data")
	const spin = "volatile long sink;\nstatic inline void step(long i) { sink += i; }\nint main(void) {\n  for (long i = 0; i < 100000000; i++) step(i);\n}\n"
	if err := os.WriteFile(source, []byte(spin), 0o666); err != nil {
		t.Fatal(err)
	}
	testenv.Run(t, "gcc", "-O1", "-g", "-o", program, source)
	if exec.Command("perf", "record", "-N", "-e", "cpu-clock:u", "-g", "-o", data, program).Run() != nil {
		testenv.Missing(t, "a kernel that lets perf record")
	}
	if !perfStartsAddr2line(t, data) {
		t.Skip("this perf reads debug information by itself")
	}
	ownLines := regexp.MustCompile(`(?m)^.*(spin\.c:\d+|step).*$`)
	for _, args := range [][]string{{"script", "--inline", "-F", "ip,sym,srcline"}, {"report", "--stdio", "--inline", "-g", "none", "-s", "srcline"}} {
		args = append(args, "-i", data)
		want := ownLines.FindAllString(testenv.Run(t, "perf", args...), -1)
		cmd := exec.Command("perf", args...)
		cmd.Env = append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"))
		if got := ownLines.FindAllString(testenv.Output(t, cmd), -1); len(got) == 0 || !cmp.Equal(got, want) {
			t.Errorf("perf %s: %d lines, which differ from GNU's by %s", args[0], len(got), cmp.Diff(want, got))
		}
	}
	if _, err := os.Stat(log); err != nil {
		t.Error("perf never ran the link")
	}
}

// perfStartsAddr2line asks with a stand-in that is none of ours.
func perfStartsAddr2line(t *testing.T, data string) bool {
	gnu, err := exec.LookPath("addr2line")
	dir := t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n: >'%s/started'\nexec '%s' \"$@\"\n", dir, gnu)
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "addr2line"), []byte(script), 0o777)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("perf", "script", "-F", "ip,sym,srcline", "-i", data)
	cmd.Env = append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"))
	testenv.Output(t, cmd)
	_, err = os.Stat(filepath.Join(dir, "started"))
	return err == nil
}

func TestPprofUsesAddr2line(t *testing.T) {
	dir, log := addr2lineLink(t)
	const base = 0x555555554000
	mapping := &profile.Mapping{ID: 1, Start: base + 0x1000, Limit: base + 0x2000, Offset: 0x1000, File: testenv.Fixture("heat", "heat")}
	location := &profile.Location{ID: 1, Mapping: mapping, Address: base + 0x1400}
	p := profile.Profile{
		SampleType: []*profile.ValueType{{Type: "samples", Unit: "count"}},
		Sample:     []*profile.Sample{{Location: []*profile.Location{location}, Value: []int64{1}}},
		Mapping:    []*profile.Mapping{mapping}, Location: []*profile.Location{location},
	}
	var encoded bytes.Buffer
	saved := filepath.Join(dir, "profile")
	if err := errors.Join(p.Write(&encoded), os.WriteFile(saved, encoded.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir) // or it would prefer llvm-symbolizer
	t.Setenv("PPROF_TMPDIR", dir)
	report := filepath.Join(dir, "report")
	flags := pprofFlags{flag.NewFlagSet("pprof", flag.ContinueOnError), []string{"-raw", "-symbolize=local", "-output=" + report, saved}}
	if err := driver.PProf(&driver.Options{Flagset: flags}); err != nil {
		t.Fatal(err)
	}
	out, _ := os.ReadFile(report) // without it the chain is not found
	chain := regexp.MustCompile(`average /demo/heat.c:9\b.*\n *relax_row /demo/heat.c:14\b.*\n *relax._omp_fn.0 /demo/heat.c:20\b`)
	if _, err := os.Stat(log); err != nil || !chain.Match(out) {
		t.Errorf("%v\n%s", err, out)
	}
}

// pprofFlags gives pprof's driver a command line of its own.
type pprofFlags struct {
	*flag.FlagSet
	args []string
}

func (f pprofFlags) ExtraUsage() string   { return "" }
func (f pprofFlags) AddExtraUsage(string) {}

func (f pprofFlags) StringList(name, value, usage string) *[]*string {
	return &[]*string{f.String(name, value, usage)}
}

func (f pprofFlags) Parse(usage func()) []string {
	if f.FlagSet.Parse(f.args) != nil {
		usage()
	}
	return f.Args()
}
