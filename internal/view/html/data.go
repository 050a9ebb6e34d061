package html

import (
	"github.com/loopscope/loopscope/internal/base/text"
)

// The types here are what a page carries; web/src/data.js describes them for the front end.
// Scopes and nodes are stored by column, which compresses well and parses quickly.

type data struct {
	Measured  bool                      `json:"measured"`
	BaseTitle string                    `json:"baseTitle"`
	Notes     []string                  `json:"notes"`
	Strings   []string                  `json:"strings"`
	Scopes    scopeColumns              `json:"scopes"`
	Nodes     nodeColumns               `json:"nodes"`
	Events    []event                   `json:"events"`
	Members   members                   `json:"members"`
	Versions  map[scopeID][]loopVersion `json:"versions"`
	Pruned    int                       `json:"pruned"`
}

// A page numbers only the scopes, nodes and strings that it holds.
type (
	scopeID  int32
	nodeID   int32
	stringID int32
)

// A bit is a truth value that takes one digit.
type bit int8

func bitOf(b bool) bit {
	if b {
		return 1
	}
	return 0
}

type scopeColumns struct {
	Kind     []stringID `json:"kind"`
	Parent   []scopeID  `json:"parent"`
	Same     []scopeID  `json:"same"` // the first copy of its function, inlined or not; 0 for itself
	Module   []stringID `json:"module"`
	Name     []stringID `json:"name"`
	FullName []stringID `json:"fullName"`
	File     []stringID `json:"file"`
	Line     []int32    `json:"line"`
	LastLine []int32    `json:"lastLine"`
	CallFile []stringID `json:"callFile"`
	CallLine []int32    `json:"callLine"`
	Label    []stringID `json:"label"`
	Vector   []stringID `json:"vector"`
	Tag      []stringID `json:"tag"`
	Library  []bit      `json:"library"`
	Wrapper  []bit      `json:"wrapper"`
}

type nodeColumns struct {
	Depth   []int32    `json:"depth"`
	Scope   []scopeID  `json:"scope"`
	Site    []scopeID  `json:"site"`
	Runtime []stringID `json:"runtime"`
	Coarse  []bit      `json:"coarse"`
}

type members struct {
	Kind  string   `json:"kind"`
	Names []string `json:"names"`
}

type event struct {
	Name    string     `json:"name"`
	Unit    string     `json:"unit"`
	Samples int64      `json:"samples"`
	Costs   nodeCosts  `json:"costs"`
	Base    *nodeCosts `json:"base"`
	Spread  spread     `json:"spread"`
	Hot     []hotRow   `json:"hot"`
}

type nodeCosts struct {
	Own  []float64 `json:"own"`
	Self []float64 `json:"self"`
}

type spread struct {
	Node   []nodeID  `json:"node"`
	Member []int32   `json:"member"`
	Value  []float64 `json:"value"`
}

type hotRow struct {
	Scope     scopeID `json:"scope"`
	Kind      string  `json:"kind"`
	Title     string  `json:"title,omitempty"`
	Total     float64 `json:"total"`
	Self      float64 `json:"self"`
	BaseTotal float64 `json:"baseTotal"`
	BaseSelf  float64 `json:"baseSelf"`
}

type loopVersion struct {
	Header      string        `json:"header"`
	Role        string        `json:"role"`
	Vector      string        `json:"vector"`
	Irreducible bool          `json:"irreducible,omitempty"`
	Size        int           `json:"size,omitempty"`
	Facts       []stringID    `json:"facts,omitempty"`
	Costs       []float64     `json:"costs,omitempty"`
	LeftOut     bool          `json:"leftOut,omitempty"` // there was no room for its listing
	Listing     []instruction `json:"listing,omitempty"`
}

type instruction struct {
	Address string    `json:"address"`
	Text    string    `json:"text"`
	At      [2]int32  `json:"at"` // a file's string and a line
	InLoop  [2]int32  `json:"inLoop"`
	Gap     bool      `json:"gap,omitempty"` // other code lies between it and the one before
	Costs   []float64 `json:"costs,omitempty"`
	Samples []int64   `json:"samples,omitempty"`
}

type sourceFile struct {
	Path    string       `json:"path"`
	Problem string       `json:"problem"`
	Parts   []sourcePart `json:"parts"`
}

type sourcePart struct {
	First int32    `json:"first"`
	Lines []string `json:"lines"`
}

// maxName cuts the names of deeply nested templates, which nobody reads to the end.
const maxName = 2000

// A stringTable numbers strings in order of first use; 0 is "".
type stringTable struct {
	ids  map[string]stringID
	list []string
}

func newStringTable() *stringTable {
	return &stringTable{ids: map[string]stringID{"": 0}, list: []string{""}}
}

func (t *stringTable) id(s string) stringID {
	id, ok := t.ids[s]
	if !ok {
		id = stringID(len(t.list))
		t.ids[s] = id
		t.list = append(t.list, shown(s))
	}
	return id
}

// shown gives a name or a path as the page shows it: with no character that is invisible or reorders text.
func shown(s string) string { return cut(text.Printable(s), maxName) }

func cut(s string, characters int) string {
	for i := range s {
		if characters--; characters < 0 {
			return s[:i] + "…"
		}
	}
	return s
}
