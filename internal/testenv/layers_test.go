package testenv

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/loopscope/loopscope/"

// family returns the first element of a package's path, without internal/.
func family(path string) string {
	first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(path, module), "internal/"), "/")
	return first
}

func documentedRows(t *testing.T) map[string]int {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(Root(), "docs", "architecture.md"))
	if err != nil {
		t.Fatal(err)
	}
	table, _, _ := strings.Cut(string(page), "## The model")
	rows := map[string]int{}
	for i, row := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(table, -1) {
		for name := range strings.SplitSeq(row[1], "`, `") {
			rows[family(name)] = i + 1
		}
	}
	return rows
}

func TestImportsPointDownTheDocumentedTable(t *testing.T) {
	rows := documentedRows(t)
	for line := range strings.Lines(Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")) {
		paths := strings.Fields(line)
		// The test cache cannot see what go list reads, but it notes a directory that the test lists.
		if _, err := os.ReadDir(filepath.Join(Root(), strings.TrimPrefix(paths[0], module))); err != nil {
			t.Fatal(err)
		}
		from := family(paths[0])
		if rows[from] == 0 {
			t.Errorf("%s is not in the table of docs/architecture.md", paths[0])
		}
		for _, path := range paths[1:] {
			if to := family(path); strings.HasPrefix(path, module) && to != from && rows[to] <= rows[from] {
				t.Errorf("%s imports %s, which is not below it", paths[0], path)
			}
		}
	}
}
