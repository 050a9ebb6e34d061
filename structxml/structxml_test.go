package structxml_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loopscope/loopscope/banal"
	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/tools/testenv"
	"github.com/loopscope/loopscope/structxml"
)

var awkward = []string{"a.c", "b.h", "<vector>", `"quoted" & 'so'`, "tab\tand\nline", "é☃", "</P>", "]]>", strings.Repeat("std::pair<", 40)}

func drawProcs(t *rapid.T) structxml.Procs {
	table := new(inline.Strings)
	name := func() string { return rapid.SampledFrom(awkward).Draw(t, "name") }
	place := func() (inline.StringID, int32) {
		if line := rapid.Int32Range(0, 3).Draw(t, "line"); line > 0 {
			return table.Intern(name()), line
		}
		return 0, 0
	}
	addr := rapid.SampledFrom([]uint64{0, 0xfff0, 0xffffffe0, 0xffffffff81000000}).Draw(t, "base")
	var procs structxml.Procs
	for range rapid.IntRange(1, 4).Draw(t, "procs") {
		p := &inline.Proc{Strings: table, Name: name(), LinkName: name(), Entry: addr}
		p.File, p.Line = place()
		for range rapid.IntRange(1, 40).Draw(t, "stmts") {
			stmt := inline.Stmt{Node: inline.NodeID(rapid.IntRange(0, p.Tree.Len()-1).Draw(t, "node"))}
			switch file, line := place(); rapid.IntRange(0, 5).Draw(t, "kind") {
			case 0:
				callee := table.Intern(name())
				stmt.Node = p.Tree.AddCall(stmt.Node, inline.Call{File: file, Line: line, Callee: callee, Name: callee, DeclFile: p.File, DeclLine: 7})
			case 1:
				stmt.Node = p.Tree.AddLoop(stmt.Node, inline.Loop{Header: addr, File: file, Line: line, Irreducible: line == 2})
			case 2:
				addr++ // a gap
			case 3:
				p.Calls = append(p.Calls, inline.MachineCall{Range: inline.Range{Start: addr + 1, End: addr + 2}, Target: p.Entry, HasTarget: true, Device: "NVIDIA sm_80"})
			}
			stmt.File, stmt.Line = place()
			stmt.Start, stmt.End, addr = addr, addr+3, addr+3
			p.Tree.AddStmt(stmt)
		}
		procs = append(procs, p)
	}
	return procs
}

// describe lists all that a file can hold of a procedure, in a form that does not depend on IDs.
func describe(p *inline.Proc) []string {
	get := p.Strings.Get
	lines := []string{fmt.Sprintf("%q %q %q:%d %#x %v", p.Name, p.LinkName, get(p.File), p.Line, p.Entry, p.Calls)}
	for _, stmt := range p.Tree.Stmts() {
		line := fmt.Sprintf("%x %q:%d", stmt.Range, get(stmt.File), stmt.Line)
		for _, node := range p.Tree.Path(stmt.Node) {
			if call, ok := p.Tree.Call(node); ok {
				line += fmt.Sprintf(" call %q:%d %q %q:%d", get(call.File), call.Line, get(call.Name), get(call.DeclFile), call.DeclLine)
			} else {
				loop, _ := p.Tree.Loop(node)
				line += fmt.Sprintf(" loop %#x %q:%d %t", loop.Header, get(loop.File), loop.Line, loop.Irreducible)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func write(module structxml.Module, source structxml.Source, options structxml.Options) []byte {
	var out bytes.Buffer
	if err := structxml.Write(context.Background(), &out, module, source, options); err != nil {
		panic(err) // neither a buffer nor these sources can fail
	}
	return out.Bytes()
}

func read(text []byte) (procs structxml.Procs, err error) {
	err = structxml.Read(bytes.NewReader(text), func(_ *structxml.Module, p *inline.Proc) error {
		procs = append(procs, p)
		return nil
	})
	return procs, err
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		procs := drawProcs(t)
		module := structxml.Module{Path: "/lib/a&b.so", HasCalls: true, Library: rapid.Bool().Draw(t, "library"), BuildID: "ab12", Version: "1", Recipe: "r"}
		options := structxml.Options{Jobs: 1, Pretty: rapid.Bool().Draw(t, "pretty")}
		text := write(module, procs, options)
		if options.Jobs = 3; !bytes.Equal(text, write(module, procs, options)) {
			t.Fatal("the bytes depend on the number of jobs")
		}
		back, err := read(text)
		if err != nil || len(back) != len(procs) {
			t.Fatalf("read %d of %d procedures: %v", len(back), len(procs), err)
		}
		for i := range procs {
			if got, want := describe(back[i]), describe(procs[i]); !slices.Equal(got, want) {
				t.Fatalf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
		header, err := structxml.ReadHeader(bytes.NewReader(text))
		if header.Library = module.Library; err != nil || header != module {
			t.Fatalf("got %+v, %v", header, err)
		}
	})
}

func TestGeneratedFilesKeepHpcprofsRules(t *testing.T) {
	for seed := range 8 {
		path := filepath.Join(t.TempDir(), "generated.hpcstruct")
		if err := os.WriteFile(path, write(structxml.Module{Path: "/app"}, rapid.Custom(drawProcs).Example(seed), structxml.Options{}), 0o666); err != nil {
			t.Fatal(err)
		}
		if out := testenv.Output(t, exec.Command("python3", "-B", testenv.Checker("structcheck"), "valid", path)); !strings.Contains(out, "overlaps=0 uncompacted=0") {
			t.Error(out)
		}
	}
}

func TestAnyBytesInANameStayWellFormed(t *testing.T) {
	testenv.Check(t, func(t *rapid.T) {
		name := string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text")
		var file struct {
			Proc struct {
				Name string `xml:"n,attr"`
			} `xml:"LM>F>P"`
		}
		text := write(structxml.Module{Path: "/app"}, structxml.Procs{{Name: name}}, structxml.Options{})
		if err := xml.Unmarshal(text, &file); err != nil {
			t.Fatal(err)
		}
		unspelled := regexp.MustCompile(`\\x[0-9a-f]{2}`).ReplaceAllStringFunc(file.Proc.Name, func(escape string) string {
			var c byte
			_, _ = fmt.Sscanf(escape, `\x%x`, &c) // the pattern has matched
			return string([]byte{c})
		})
		if unspelled != name && !strings.Contains(name, `\x`) {
			t.Fatalf("got %q", file.Proc.Name)
		}
	})
}

func TestIDsAreUniqueAcrossLargeBatches(t *testing.T) {
	var procs structxml.Procs
	for i := range uint64(120) {
		p := &inline.Proc{Name: "f", Entry: i << 20}
		for line := range int32(i * i) {
			p.Tree.AddStmt(inline.Stmt{Range: inline.Range{Start: p.Entry + uint64(line), End: p.Entry + uint64(line) + 1}, Line: line})
		}
		procs = append(procs, p)
	}
	seen := map[string]bool{}
	for line := range bytes.Lines(write(structxml.Module{Path: "/app"}, procs, structxml.Options{})) {
		if _, rest, ok := bytes.Cut(line, []byte(` i="`)); ok {
			id := string(rest[:bytes.IndexByte(rest, '"')])
			if seen[id] {
				t.Fatalf("two elements have i=%s", id)
			}
			seen[id] = true
		}
	}
	if len(seen) < 500_000 {
		t.Errorf("only %d elements", len(seen))
	}
}

func reference(t testing.TB) string {
	text, err := os.ReadFile(testenv.Fixture("heat", "heat.hpcstruct"))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestReadsHpcstructsFile(t *testing.T) {
	const doctype = "<!DOCTYPE HPCToolkitStructure [\n<!-- it's <P> here -->\n<!ELEMENT LM (F|P)*>\n<!ATTLIST LM n CDATA \"a>b\">\n]>\n"
	plain := reference(t)
	for name, text := range map[string]string{
		"plain":        plain,
		"DOCTYPE":      strings.Replace(plain, "<HPCToolkitStructure", doctype+"<HPCToolkitStructure", 1),
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"one line":     strings.ReplaceAll(plain, "\n", ""),
		"comments":     strings.ReplaceAll(plain, "</L>", "</L><!-- </P> -->"),
	} {
		procs, err := read([]byte(text))
		if err != nil || !structxml.Sniff([]byte(text)) {
			t.Fatalf("%s: %v", name, err)
		}
		want := `{13e0 1407} "/demo/heat.c":9 call "":0 "relax_row" "/demo/heat.c":13 loop 0x13a3 "/demo/heat.c":13 false` +
			` loop 0x13e0 "/demo/heat.c":13 false call "":0 "average" "/demo/heat.c":9`
		if got := describe(procs[1]); len(procs) != strings.Count(plain, "<P ") || !slices.Contains(got, want) {
			t.Errorf("%s: got %d procedures, and\n%s", name, len(procs), strings.Join(got, "\n"))
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	plain := reference(t)
	for text, want := range map[string]string{
		"":                   "not an HPCToolkit structure file",
		"<html><p>":          "not an HPCToolkit structure file",
		plain[:len(plain)/2]: "cut short",
		strings.TrimSuffix(strings.TrimSpace(plain), "</HPCToolkitStructure>"):             "cut short",
		strings.Replace(plain, `l="32"`, `l="x"`, 1):                                       `line 5: procedure main: <S i="6"> has no line number`,
		strings.Replace(plain, "0x10c1)", "oops)", 1):                                      "has a bad range",
		strings.Replace(plain, "</L>", "</A>", 1):                                          "line 5: procedure main: <L> is closed by </A>",
		strings.Replace(plain, `l="32"`, `l=32`, 1):                                        `has no quoted value for "l"`,
		strings.Replace(plain, `n="main"`, `n="a&b;"`, 1):                                  "&b is no reference",
		strings.Replace(plain, `n="main"`, `n="a&#xd800;"`, 1):                             "&#xd800 is no reference",
		strings.Replace(plain, "</L>", "\x00</L>", 1):                                      "NUL byte",
		strings.Replace(plain, "</L>", strings.Repeat(`<L l="1" v="{[1-2)}">`, 50_000), 1): "more than 50000 elements deep",
	} {
		if _, err := read([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestAWriteErrorIsReturned(t *testing.T) {
	procs, _ := read([]byte(reference(t)))
	module := structxml.Module{Path: "/app"}
	for room := len(write(module, procs, structxml.Options{})) - 1; room > 0; room -= 500 {
		if err := structxml.Write(t.Context(), &fullDisk{room}, module, procs, structxml.Options{Jobs: 4}); !errors.Is(err, io.ErrShortWrite) {
			t.Fatalf("with room for %d bytes: got %v", room, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add([]byte(reference(f)))
	f.Add([]byte(`<!DOCTYPE a [<!-- ' --><!A "">]><HPCToolkitStructure><LM n="a"><F n="b"><P l="1" v="{[0-1)}"><C l="1" v="{[0-4)}" t="0"/></P></F></LM></HPCToolkitStructure>`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if procs, err := read(text); err == nil {
			if again, err := read(write(structxml.Module{Path: "/app"}, procs, structxml.Options{Jobs: 1})); len(again) != len(procs) && !strings.Contains(err.Error(), "bad range") {
				t.Fatalf("what was read does not survive writing: %v", err)
			}
		}
	})
}

func ExampleWrite() {
	binary, err := banal.Open("../testdata/heat/heat", banal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer binary.Close()

	relax, _ := binary.ProcAt(0x14b0)
	plan := binary.Plan([]banal.Proc{relax}) // or binary.Procs()
	err = structxml.Write(context.Background(), os.Stdout, structxml.Module{Path: "/demo/heat"}, plan, structxml.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// <?xml version="1.0" encoding="UTF-8"?>
	// <!-- Version 4.9 -->
	// <HPCToolkitStructure i="0" version="4.9" n="">
	// <LM i="1" n="/demo/heat" has-calls="0" v="{}">
	// <F i="111" n="/demo/heat.c">
	// <P i="121" n="relax" l="17" v="{[0x14b0-0x14b1)}">
	// <S i="131" l="17" v="{[0x14b0-0x14bc)}"/>
	// <S i="141" l="18" v="{[0x14bc-0x14d4)}"/>
	// <S i="151" l="21" v="{[0x14d4-0x14d6)}"/>
	// </P>
	// </F>
	// </LM>
	// </HPCToolkitStructure>
}

func ExampleRead() {
	file, err := os.Open("../testdata/heat/heat.hpcstruct")
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()

	err = structxml.Read(file, func(_ *structxml.Module, proc *inline.Proc) error {
		if loops := proc.Tree.NumLoops(); loops > 0 {
			fmt.Println(proc.Name, loops)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// main 2
	// relax._omp_fn.0 3
	// energy 2
}
