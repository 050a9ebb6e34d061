package testenv

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/loopscope/loopscope/"

// layers lists the order of imports, highest first. An entry stands for its
// folder and all below it that have no entry of their own. A package may import
// from its own entry and from lower layers.
var layers = [][]string{
	{"cmd", "tools"},
	{"view"},
	{"hpctoolkit", "record"},
	{"costs", "symbolize"},
	{"costs/modules"},
	{"code"},
	{"profile"},
	{"hpctoolkit/hpcrun", "structxml"},
	{"banal"},
	{"code/placement"},
	{"code/cfg", "binary/plt", "binary/cubin"},
	{"code/isa", "loops"},
	{"binary"},
	{"profile/addrspace"},
	{"inline"},
	{"base"},
	{"tools/testenv"},
}

// layerOf returns the entry that covers a package and its depth in layers, or -1.
func layerOf(importPath string) (entry string, depth int) {
	entry = strings.TrimPrefix(strings.TrimPrefix(importPath, module), "internal/")
	for ; entry != "."; entry = path.Dir(entry) {
		if depth = slices.IndexFunc(layers, func(l []string) bool { return slices.Contains(l, entry) }); depth >= 0 {
			return entry, depth
		}
	}
	return "", -1
}

func TestImportsPointDownTheLayers(t *testing.T) {
	for line := range strings.Lines(Run(t, "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...")) {
		paths := strings.Fields(line)
		// The test cache cannot see what go list reads, but it notes a directory that the test lists.
		if _, err := os.ReadDir(filepath.Join(Root(), strings.TrimPrefix(paths[0], module))); err != nil {
			t.Fatal(err)
		}
		from, fromDepth := layerOf(paths[0])
		if fromDepth < 0 {
			t.Errorf("%s is in no layer", paths[0])
		}
		for _, imported := range paths[1:] {
			if to, toDepth := layerOf(imported); strings.HasPrefix(imported, module) && to != from && toDepth <= fromDepth {
				t.Errorf("%s imports %s, which is not below it", paths[0], imported)
			}
		}
	}
}

func TestInternalHasAtMostTenFolders(t *testing.T) {
	folders, err := os.ReadDir(filepath.Join(Root(), "internal"))
	if err != nil || len(folders) > 10 {
		t.Errorf("internal has %d folders (%v)", len(folders), err)
	}
}
