package table

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/costs/attribute"
	"github.com/loopscope/loopscope/internal/profile"
)

// A Key is something that the flat view can sum by.
type Key string

// The keys.
const (
	Comm   Key = "comm"
	PID    Key = "pid"
	TID    Key = "tid"
	Rank   Key = "rank"
	State  Key = "state"
	DSO    Key = "dso"
	Symbol Key = "symbol"
	Inline Key = "inline"
	Loop   Key = "loop"
	File   Key = "file"
	Line   Key = "line"
)

// KeyNames lists the keys as the user writes them.
const KeyNames = "comm,pid,tid,rank,state,dso,symbol,inline,loop,file,line"

// ParseKeys reads keys by their names, or by those that perf has for them.
func ParseKeys(names []string) ([]Key, error) {
	aliases := map[string]string{"sym": "symbol", "srcline": "line", "srcfile": "file", "module": "dso"}
	var keys []Key
	for _, given := range names {
		name := strings.ToLower(strings.TrimSpace(given))
		name = cmp.Or(aliases[name], name)
		if !slices.Contains(strings.Split(KeyNames, ","), name) {
			return nil, fmt.Errorf("unknown key %q; the keys are %s", given, KeyNames)
		}
		if !slices.Contains(keys, Key(name)) {
			keys = append(keys, Key(name))
		}
	}
	return keys, nil
}

// A Value is what a row has for one key. Both forms are empty if it has nothing.
type Value struct {
	Short string // a short name or a base name
	Full  string // a name with its arguments, or a whole path
	tag   string // tells apart things that read the same
}

func (k Key) concernsThread() bool {
	return k == Comm || k == PID || k == TID || k == Rank || k == State
}

func (k Key) ofThread(t attribute.Thread) Value {
	var text string
	switch k {
	case Comm:
		text = t.Comm
	case State:
		text = t.State
	case PID:
		text = number(t.PID)
	case TID:
		text = number(t.TID)
	case Rank:
		text = number(t.Rank)
	}
	return Value{Short: text, Full: text}
}

func number(n int) string {
	if n == profile.Unknown {
		return ""
	}
	return strconv.Itoa(n)
}

func (k Key) ofCode(r *attribute.Result, l location) Value {
	scope := &r.Scopes[l.scope]
	switch k {
	case DSO:
		module := &r.Modules[scope.Module]
		return Value{Short: module.Name, Full: module.Path}
	case Symbol:
		frame := &r.Scopes[r.Frame(l.scope)]
		return Value{frame.Name, frame.FullName, r.Modules[frame.Module].Path}
	case Inline:
		function := &r.Scopes[Function(r, l.scope)]
		return Value{Short: function.Name, Full: function.FullName}
	case Loop:
		if loop := r.LoopAround(l.scope); loop != attribute.NoScope {
			return Value{r.Title(loop), r.Title(loop), strconv.Itoa(int(loop))}
		}
	case File:
		if l.at.File != "" {
			return Value{Short: path.Base(l.at.File), Full: l.at.File}
		}
	case Line:
		if l.at.Line != 0 {
			suffix := ":" + strconv.Itoa(int(l.at.Line))
			if scope.BaseOnly {
				suffix += " (base)"
			}
			return Value{Short: path.Base(l.at.File) + suffix, Full: l.at.File + suffix}
		}
	}
	return Value{}
}
