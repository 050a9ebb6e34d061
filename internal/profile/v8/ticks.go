package v8

import (
	"path"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/internal/profile"
)

// addLibrary reads a mapping. V8 has moved its start back by its file offset,
// so the mappings of one file overlap. On macOS it gives the slide instead.
func (r *reader) addLibrary(row *row) {
	name, start, end := row.text(), row.number(), row.number()
	low, high, _ := strings.Cut(name, "-")
	_, errLow := strconv.ParseUint(low, 16, 64)
	_, errHigh := strconv.ParseUint(high, 16, 64)
	if errLow == nil && errHigh == nil { // memory with no file is named by its range
		name = ""
	}
	lib := profile.MappedModule(name)
	lib.Mapping = profile.Mapping{Start: start, End: end, Bias: start}
	lib.Evidence = profile.EvidenceOf(r.options.Written, 0)
	if r.macOS {
		lib.Bias = row.number()
	}
	if row.faulty {
		return
	}
	if r.comm == "" && lib.Kind == profile.Native {
		r.comm = path.Base(name)
	}
	r.libraries.Map(start, end, lib)
	r.code.version++
}

// tick reads: pc, time, whether a callback runs, the callback or the top of the stack, state, callers.
func (r *reader) tick(row *row) {
	pc, microseconds, inCallback, top, state := row.number(), row.number(), row.number(), row.number(), row.number()
	if row.faulty {
		return
	}
	r.ticks++
	context := profile.Nobody()
	context.Comm, context.State = r.comm, "unknown"
	if state < uint64(len(r.states)) {
		context.State = r.states[state]
	}
	if r.options.State != "" && r.options.State != context.State {
		return
	}
	if inCallback != 0 {
		pc, top = top, 0 // the pc may be anywhere below the callback
	}
	leaf := r.resolve(pc, false)
	if !leaf.known && r.options.IgnoreUnknown {
		return
	}
	r.stack = r.stack[:0]
	if !leaf.known {
		leaf.frame = r.b.Missed(profile.NoModule, profile.NoMapping)
		r.stack = append(r.stack, leaf.frame)
	}
	r.push(leaf)
	// Code without a frame leaves its return address at the top of the stack.
	if c, found := r.code.space.Find(top); found && c.function != nil {
		r.push(r.resolve(top, true))
	}
	r.pushCallers(row, pc)
	if len(r.stack) == 0 {
		r.stack = append(r.stack, leaf.frame)
	}
	r.sample = profile.RawSample{
		Sample: profile.Sample{Context: r.b.Context(context), Node: r.b.Stack(r.stack), Event: r.event, Count: 1, Value: 1},
		Time:   max(profile.Time(microseconds*1000), r.b.Clock().End, r.b.Clock().Start),
		CPU:    profile.Unknown,
	}
	r.b.Emit(&r.sample)
}

func (r *reader) pushCallers(row *row, previous uint64) {
	for !row.done {
		switch field := row.field(); {
		case len(field) == 0 || string(field) == "overflow": // of the sampler's queue, not of this stack
		case field[0] == '+':
			previous += row.parse(field[1:])
			r.push(r.resolve(previous, true))
		case field[0] == '-':
			previous -= row.parse(field[1:])
			r.push(r.resolve(previous, true))
		default:
			r.push(r.resolve(row.parse(field), true))
		}
	}
	row.faulty = false // the tick counts, and a caller that is no number is unknown
}

// push adds a frame as the tick processor does: an unknown caller is left out.
func (r *reader) push(p resolvedAddress) {
	if p.known && !p.folded {
		r.stack = append(r.stack, p.frame)
	}
}

// A resolvedAddress is what an address stands for.
type resolvedAddress struct {
	frame  profile.FrameID
	known  bool
	folded bool // its ticks go to its caller
}

type recentAddress struct {
	addr, version uint64
	caller        bool
	resolved      resolvedAddress
}

func (r *reader) resolve(addr uint64, caller bool) resolvedAddress {
	recent := &r.recent[(addr^addr>>12)%uint64(len(r.recent))]
	if recent.addr != addr || recent.version != r.code.version || recent.caller != caller {
		*recent = recentAddress{addr, r.code.version, caller, r.lookUp(addr, caller)}
	}
	return recent.resolved
}

func (r *reader) lookUp(addr uint64, caller bool) resolvedAddress {
	c, generated := r.code.space.Find(addr)
	if lib, native := r.libraries.Find(addr); native {
		// Builtins are linked into the binary, and V8 announces them as code. Any other
		// native caller is the entry of the function that was called, and no return address.
		if caller && generated {
			addr--
		}
		return resolvedAddress{r.nativeFrame(lib, addr), true, generated && r.options.FoldIC && isInlineCache(c.kind+": "+c.name)}
	}
	if !generated {
		return resolvedAddress{}
	}
	frame := profile.Frame{Kind: profile.Named, Name: r.code.title(c)}
	frame.Module = r.b.Module(profile.Module{Path: ScriptPath, Kind: profile.Generated, Evidence: profile.EvidenceOf(r.options.Written, 0)})
	if c.function != nil {
		frame.File, frame.Line = c.function.source()
	}
	return resolvedAddress{r.b.Frame(frame), true, c.kind == "BytecodeHandler" || r.options.FoldIC && isInlineCache(frame.Name)}
}

func (r *reader) nativeFrame(lib profile.Module, addr uint64) profile.FrameID {
	if r.macOS {
		return r.b.AtAddress(r.b.Module(lib), profile.Address(addr-lib.Bias))
	}
	return r.b.InMapping(lib, addr)
}

func isInlineCache(title string) bool {
	for _, mark := range []string{"LoadGlobalIC: ", "CallIC", "LoadIC", "StoreIC"} {
		if strings.Contains(title, mark) {
			return true
		}
	}
	return strings.HasPrefix(title, "Handler: ")
}
