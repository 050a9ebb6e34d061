package html

import (
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/costs/change"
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
	Listed    []listedRow               `json:"listed"`
	Uneven    map[scopeID]imbalance     `json:"uneven"`
	Matches   map[scopeID]match         `json:"matches"`
	Diagnoses map[scopeID]*diagnosis    `json:"diagnoses"`
	Roofline  *roofline                 `json:"roofline"`
	Changed   []changedRow              `json:"changed"`
	Timeline  *timelineData             `json:"timeline"`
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
	BaseOnly []bit      `json:"baseOnly"`
}

type nodeColumns struct {
	Depth   []int32    `json:"depth"`
	Scope   []scopeID  `json:"scope"`
	Site    []scopeID  `json:"site"`
	Starts  []boundary `json:"starts"`
	Runtime []stringID `json:"runtime"`
	Listed  []int32    `json:"listed"` // the row of the list of loops that has its own cost
	Coarse  []bit      `json:"coarse"`
}

type members struct {
	Kind  string   `json:"kind"`
	Names []string `json:"names"`
}

type event struct {
	Name     string       `json:"name"`
	Unit     string       `json:"unit"`
	Whole    float64      `json:"whole"` // what shares are of
	Samples  int64        `json:"samples"`
	Own      []float64    `json:"own"`      // by node
	BaseOwn  []float64    `json:"baseOwn"`  // nil without a base run
	Evidence *evidence    `json:"evidence"` // likewise
	Spread   spread       `json:"spread"`
	InTime   *costsInTime `json:"inTime"`
	Listed   []sums       `json:"listed"` // by row of data.Listed
	Lines    []lineRow    `json:"lines"`  // only in a page that lacks the costs to sum them from
}

type spread struct {
	Node   []nodeID  `json:"node"`
	Member []int32   `json:"member"`
	Value  []float64 `json:"value"`
}

func newSpread() spread { return spread{[]nodeID{}, []int32{}, []float64{}} }

func (s *spread) add(node nodeID, member int32, value float64) {
	s.Node, s.Member, s.Value = append(s.Node, node), append(s.Member, member), append(s.Value, value)
}

type costsInTime struct {
	Samples  []int64 `json:"samples"` // by interval
	ByMember bool    `json:"byMember"`
	Interval []int32 `json:"interval"`
	spread
}

type timelineData struct {
	Start       float64    `json:"start"`
	Step        float64    `json:"step"`
	Count       int        `json:"count"`
	Grain       int32      `json:"grain"`
	OneClock    bool       `json:"oneClock"`
	ByProcedure bool       `json:"byProcedure"`
	Activities  []activity `json:"activities"`
	Held        []int32    `json:"held"` // by member and interval
}

// An activity is a loop or a procedure, or else a wait.
type activity struct {
	Scope scopeID `json:"scope"`
	Wait  string  `json:"wait"` // its title
}

// sums are a row's costs over the whole result, whatever the page has pruned.
type sums struct {
	Total       float64       `json:"total"`
	Self        float64       `json:"self"`
	BaseTotal   float64       `json:"baseTotal"`
	BaseSelf    float64       `json:"baseSelf"`
	TotalSpread *balance      `json:"totalSpread,omitempty"`
	SelfSpread  *balance      `json:"selfSpread,omitempty"`
	SelfThreads *rankBalance  `json:"selfThreads,omitempty"` // in a hybrid run
	TotalChange *judgedChange `json:"totalChange,omitempty"`
	SelfChange  *judgedChange `json:"selfChange,omitempty"`
}

type judgedChange struct {
	Verdict  change.Verdict `json:"verdict"`
	Text     string         `json:"text"`
	Interval string         `json:"interval"`
}

// A changedRow is a loop or a procedure whose own cost in the first event has clearly changed.
type changedRow struct {
	listedRow
	sums
}

// The slices of evidence are by node.
type evidence struct {
	Runs     [2]evidenceOfRun `json:"runs"` // the new one and the base
	Moved    []float64        `json:"moved"`
	StudentT float64          `json:"studentT"`
}

type evidenceOfRun struct {
	Period  float64     `json:"period"`
	Samples []float64   `json:"samples"`
	Repeats [][]float64 `json:"repeats"`
}

type match struct {
	Text         string `json:"text"`
	Devectorized bool   `json:"devectorized"`
}

type balance struct {
	Min  float64 `json:"min"`
	Mean float64 `json:"mean"`
	Max  float64 `json:"max"`
}

type rankBalance struct {
	Rank int `json:"rank"`
	balance
}

type imbalance struct {
	Saving       float64 `json:"saving"`
	AmongThreads float64 `json:"amongThreads"`
	Slowest      string  `json:"slowest"`
}

// A listedRow is a row of the list of loops. One that is no scope has a title.
type listedRow struct {
	Kind  string  `json:"kind"`
	Scope scopeID `json:"scope"`
	Title string  `json:"title,omitempty"`
}

type lineRow struct {
	File stringID `json:"file"`
	Line int32    `json:"line"`
	sums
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
	At      position  `json:"at"`
	InLoop  position  `json:"inLoop"`
	Gap     bool      `json:"gap,omitempty"` // other code lies between it and the one before
	Costs   []float64 `json:"costs,omitempty"`
	Samples []int64   `json:"samples,omitempty"`
}

// A position is a file's string and a line.
type position [2]int32

type diagnosis struct {
	Findings []finding `json:"findings,omitempty"`
	IsClean  bool      `json:"isClean,omitempty"` // every rule applies to it, and none found anything
	Figures  []figure  `json:"figures,omitempty"` // what was measured, and the bound
	Accesses []figure  `json:"accesses,omitempty"`
	Remarks  []remark  `json:"remarks,omitempty"`
	Rate     *rate     `json:"rate,omitempty"`
}

// A figure is a term and its text.
type figure [2]stringID

type finding struct {
	ID           stringID `json:"id"`
	Brief        stringID `json:"brief"`
	Message      stringID `json:"message"`
	Advice       stringID `json:"advice"`
	At           position `json:"at"`
	Instructions []string `json:"instructions,omitempty"` // the addresses of those at fault
}

type remark struct {
	Kind stringID `json:"kind"`
	Text stringID `json:"text"`
	At   position `json:"at"`
}

// A rate is for a second of one thread's time in a loop.
type rate struct {
	FLOPs  float64 `json:"flops"`
	Margin float64 `json:"margin"`
	Bytes  float64 `json:"bytes"` // 0 if unknown
}

type roofline struct {
	Roofs  []roof `json:"roofs"`
	Source string `json:"source"`
}

type roof struct {
	Name  string  `json:"name"`
	FLOPs float64 `json:"flops"`
	Bytes float64 `json:"bytes"`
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
