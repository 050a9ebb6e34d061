// Package processor holds models of server cores, and gives the least time that
// an iteration of a loop can take on one.
//
// The bound is the greatest of a few independent ones, as in Facile (Abel, Sharma
// and Reineke, 2023): the front end, each set of ports, and the longest chain of
// dependences. It takes all data to be in the nearest cache, and every branch to be predicted.
package processor

import (
	"embed"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

//go:embed models/*.yaml
var modelFiles embed.FS

// A Model describes one kind of core. A file that is `like` another gives only what differs.
type Model struct {
	Name    string   `yaml:"-"`
	Title   string   `yaml:"title"`
	Aliases []string `yaml:"aliases"`
	IDs     []string `yaml:"ids"` // patterns: VENDOR-FAMILY-MODEL, or arm-IMPLEMENTER-PART in hexadecimal
	Sources []string `yaml:"sources"`

	Issue        float64 `yaml:"issue"`         // instructions a cycle
	VectorBits   int     `yaml:"vector_bits"`   // its widest vectors
	DatapathBits int     `yaml:"datapath_bits"` // a wider operation takes several passes
	Accumulate   float64 `yaml:"accumulate"`    // the latency of an FMA from its addend, if that is shorter
	CacheKiB     [3]int  `yaml:"cache_kib"`     // by level; the last is the most that one core can have

	// Operations is by class, or by CLASS@BITS for one width.
	Operations map[string]Operation `yaml:"operations"`

	costs     [classes][widths]cost
	portLimit []Limit // by port
}

// An Operation is the cost of a class of instructions.
type Operation struct {
	// Latency is in cycles. That of a store is up to the result of a load of the same bytes.
	Latency float64 `yaml:"latency"`
	// Ports names those that can run it. A name starts with L for a port that
	// loads, with S for one that stores, and with D for a divider.
	Ports  string  `yaml:"ports"`
	Cycles float64 `yaml:"cycles"` // for which it holds one of them; 1 by default
}

var models = sync.OnceValue(func() (all []*Model) {
	files, _ := modelFiles.ReadDir("models") // they are embedded
	for _, file := range files {
		m := &Model{Name: strings.TrimSuffix(file.Name(), ".yaml")}
		m.load(m.Name)
		m.tabulate()
		all = append(all, m)
	}
	return all
})

func (m *Model) load(name string) {
	var file yaml.Node
	var base struct{ Like string }
	data, _ := modelFiles.ReadFile("models/" + name + ".yaml") // a missing one has no operations, which tabulate reports
	if err := yaml.Unmarshal(data, &file); err != nil || file.Decode(&base) != nil {
		panic("the model " + name + " is no YAML")
	}
	if base.Like != "" {
		m.load(base.Like)
	}
	if err := file.Decode(m); err != nil {
		panic(fmt.Sprintf("the model %s: %v", name, err))
	}
}

// Names lists the models.
func Names() (names []string) {
	for _, m := range models() {
		names = append(names, m.Name)
	}
	return names
}

// Named returns the model with a name, which may be that of a compiler's -march or -mcpu.
func Named(name string) (*Model, error) {
	for _, m := range models() {
		if lower := strings.ToLower(name); m.Name == lower || slices.Contains(m.Aliases, lower) {
			return m, nil
		}
	}
	return nil, fmt.Errorf("there is no model of the processor %q; choose one of %s", name, strings.Join(Names(), ", "))
}

// Identify returns the model of a processor as perf records it, or nil. That is
// "VENDOR,FAMILY,MODEL,STEPPING" on x86, and the main ID register in hexadecimal on Arm.
func Identify(id string) *Model {
	if fields := strings.Split(id, ","); len(fields) >= 3 {
		id = strings.Join(fields[:3], "-")
	} else if midr, err := strconv.ParseUint(strings.TrimSpace(id), 0, 64); err == nil {
		id = fmt.Sprintf("arm-%x-%x", midr>>24&0xff, midr>>4&0xfff)
	} else {
		return nil
	}
	for _, m := range models() {
		if slices.ContainsFunc(m.IDs, func(pattern string) bool { ok, _ := path.Match(pattern, id); return ok }) {
			return m
		}
	}
	return nil
}

// IsArm reports whether the core runs AArch64, and not x86-64.
func (m *Model) IsArm() bool { return strings.HasPrefix(m.IDs[0], "arm-") }
