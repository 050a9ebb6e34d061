package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// An example is one command of a console block, and the output that the page shows for it.
type example struct {
	line          int
	command, want string
}

// TestDocExamples runs the console blocks of each page, in order and in one shell, in a copy of the repository.
func TestDocExamples(t *testing.T) {
	pages, err := doublestar.FilepathGlob(filepath.Join(testenv.Root(), "{README.md,CHANGELOG.md,docs/**/*.md}"))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			content, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			checkLinks(t, page, string(content))
			if examples := parseExamples(t, string(content)); len(examples) > 0 {
				runExamples(t, examples)
			}
		})
	}
}

// checkLinks follows each link to its file and its heading.
func checkLinks(t *testing.T, page, content string) {
	for _, link := range regexp.MustCompile(`\]\(([\w./-]+\.\w+)?(?:#([^)]+))?\)`).FindAllStringSubmatch(content, -1) {
		target, err := os.ReadFile(filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page))))
		anchors := []string{""}
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(string(target), -1) {
			anchors = append(anchors, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
		}
		if err != nil || !slices.Contains(anchors, link[2]) {
			t.Errorf("the link %s leads nowhere", link[0])
		}
	}
}

func parseExamples(t *testing.T, content string) []example {
	var examples []example
	inBlock, continued, first := false, false, 0
	for i, line := range strings.Split(content, "\n") {
		switch {
		case strings.HasPrefix(line, "```"):
			inBlock, first = line == "```console", len(examples)
		case !inBlock:
		case continued:
			examples[len(examples)-1].command += "\n" + line
			continued = strings.HasSuffix(line, `\`)
		case strings.HasPrefix(line, "$ go test"):
			t.Fatalf("line %d would run this test again; make its block sh, not console", i+1)
		case strings.HasPrefix(line, "$ "):
			examples = append(examples, example{line: i + 1, command: line[2:]})
			continued = strings.HasSuffix(line, `\`)
		case len(examples) == first:
			t.Fatalf("line %d: a console block starts with \"$ \" and a command", i+1)
		default:
			examples[len(examples)-1].want += line + "\n"
		}
	}
	return examples
}

func runExamples(t *testing.T, examples []example) {
	const separator, notFound = "\x1e", "127"
	var script strings.Builder
	for _, e := range examples {
		fmt.Fprintf(&script, "{ %s\n} 2>&1\nprintf '%s%%d%s' $?\n", e.command, separator, separator)
	}
	shell := exec.CommandContext(t.Context(), "bash", "-c", script.String())
	shell.Dir = copyRepository(t)
	shell.Env = append(os.Environ(), "GOBIN="+t.TempDir(), "PYTHONDONTWRITEBYTECODE=1")
	results := strings.Split(testenv.Output(t, shell), separator)
	if len(results) != 2*len(examples)+1 {
		t.Fatalf("the shell ended early:\n%s", strings.Join(results, "\n"))
	}
	for i, e := range examples {
		got, status := results[2*i], results[2*i+1]
		if status == notFound || strings.Contains(got, ": command not found") {
			testenv.Missing(t, "the tools of "+e.command)
		} else if strings.Contains(got, "ptrace is not allowed") {
			testenv.Missing(t, "the right to sample: "+got)
		}
		// An example may fail only if it shows the message.
		if !matchesOutput(e.want, got) || status != "0" && !strings.Contains(e.want, "loopscope: ") {
			t.Errorf("line %d: $ %s\nexit status %s, and:\n%sbut the page shows:\n%s", e.line, e.command, status, got, e.want)
		}
	}
}

// matchesOutput lets a line of "..." stand for any lines, and "..." within a line for any text.
func matchesOutput(want, got string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(want) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(strings.TrimRight(line, " \n")), `\.\.\.`, ".*") + ` *\n`)
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\s*\z`).MatchString(got + "\n")
}

// copyRepository gives examples a place where they may write.
func copyRepository(t *testing.T) string {
	dir := t.TempDir()
	pack := `tar -C "$0" --exclude=./.git --exclude=node_modules --exclude=./dist --exclude=./loopscope -cf - . | tar -C "$1" -xf -`
	testenv.Run(t, "sh", "-c", pack, testenv.Root(), dir)
	return dir
}

func TestMatchesOutput(t *testing.T) {
	for _, c := range []struct {
		want, got string
		ok        bool
	}{
		{"a\n...\nd\n", "a\nb\nc\nd\n", true}, {"took ... s\n", "took 12 s\n", true}, {"", "", true},
		{"a\n", "a\nb\n", false}, {"", "a\n", false}, {"a.c\n", "abc\n", false}, {"...\nb\n", "a\nc\n", false},
	} {
		if matchesOutput(c.want, c.got) != c.ok {
			t.Errorf("matchesOutput(%q, %q) is not %v", c.want, c.got, c.ok)
		}
	}
}

func TestTheArchitectureNamesFilesThatExist(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile("`([a-z_/0-9]+(/|\\.go))`").FindAllStringSubmatch(string(page), -1) {
		_, atTop := os.Stat(filepath.Join(testenv.Root(), match[1]))
		_, inInternal := os.Stat(filepath.Join(testenv.Root(), "internal", match[1]))
		if atTop != nil && inInternal != nil && match[1] != "structs/" {
			t.Errorf("there is no %s", match[1])
		}
	}
}
