package main

import (
	"encoding/csv"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/loopscope/loopscope/internal/tools/testenv"
)

// Each directory has the parts, structure file and prepared directory that a release wrote, and its answers about them.
func TestFilesOfEarlierReleasesOpenWithTheSameNumbers(t *testing.T) {
	queries, err := os.ReadFile(testenv.Fixture("stored", "queries"))
	releases, _ := filepath.Glob(testenv.Fixture("stored", "[0-9]*"))
	if err != nil || len(releases) == 0 {
		t.Fatal(releases, err)
	}
	for _, release := range releases {
		for query := range strings.Lines(string(queries)) {
			words := strings.Fields(query)
			answer, err := os.ReadFile(filepath.Join(release, words[0]+".csv"))
			if err != nil {
				t.Fatal(err)
			}
			cmd := exec.Command("loopscope", append(words[1:], "--format", "csv")...)
			cmd.Dir = release
			heads, _, _ := strings.Cut(string(answer), "\n")
			want, got := ownCostRows(t, string(answer), heads), ownCostRows(t, testenv.Output(t, cmd), heads)
			if diff := cmp.Diff(want, got); diff != "" || len(want) < 3 {
				t.Errorf("%s of %s:\n%s", words[0], filepath.Base(release), diff)
			}
		}
	}
}

// ownCostRows keeps the columns of heads that hold what was stored: keys and own
// costs. Inclusive costs and spreads are derived, and their rules may improve.
func ownCostRows(t *testing.T, table, heads string) (rows []string) {
	records, err := csv.NewReader(strings.NewReader(table)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	derived := regexp.MustCompile(` inclusive| (min|mean|max)$`)
	for _, record := range records {
		var cells []string
		costs, zeros := 0, 0
		for head := range strings.SplitSeq(heads, ",") {
			if i := slices.Index(records[0], head); i >= 0 && !derived.MatchString(head) {
				cells = append(cells, record[i])
				if strings.HasSuffix(head, " own") {
					if costs++; record[i] == "0" {
						zeros++
					}
				}
			}
		}
		if zeros == 0 || zeros < costs {
			rows = append(rows, strings.Join(cells, ","))
		}
	}
	slices.Sort(rows)
	return rows
}
