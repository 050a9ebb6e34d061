package nestview

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strconv"
	"strings"

	"github.com/loopscope/loopscope/inline"
	"github.com/loopscope/loopscope/internal/base/text"
	"github.com/loopscope/loopscope/internal/code/facts"
	"github.com/loopscope/loopscope/internal/code/looplist"
	"github.com/loopscope/loopscope/internal/code/nest"
)

const (
	loopColumns = "module,procedure,procedure_address,position,file,line,address,parent,depth,innermost,irreducible," +
		"version,versions,role,label_function,label_file,label_line,inline_path,"
	factColumns = "vector_set,vector_bits,instructions,bytes,loads,stores,stack_loads,stack_stores,scalar_fp,packed_fp," +
		"fma,divides,square_roots,packed_other,gathers,scatters,atomics,unclassified,calls,callees"
	gpuColumns = "global_loads,global_stores,shared_loads,shared_stores,local_loads,local_stores,generic_loads,generic_stores," +
		"constant_loads,fp16,fp32,fp64,matrix,barriers"
)

type csvLayout struct {
	Options
	started bool
}

func (l *csvLayout) before(m *looplist.Module, _ bool) []byte {
	if l.started {
		return nil
	}
	l.started = true
	header := loopColumns + factColumns
	if l.Explain {
		header += ",rule"
	}
	if m != nil && m.InputHasGPUCode {
		header += "," + gpuColumns
	}
	return []byte(header + "\n")
}

func (l *csvLayout) end(*looplist.Outcome) []byte { return l.before(nil, false) }

func (l *csvLayout) procedure(m *looplist.Module, n *nest.Nest) ([]byte, error) {
	var rows [][]string
	name := l.name(n.Proc.Name, n.Proc.LinkName)
	for _, loop := range n.Loops {
		if loop.Choice != nest.Chosen {
			continue
		}
		row := append([]string{m.Name, name, text.Hex(n.Proc.Entry)}, l.loopCells(n, loop)...)
		if row = append(row, l.countCells(loop)...); l.Explain {
			row = append(row, loop.Rule)
		}
		if m.InputHasGPUCode {
			row = append(row, gpuCells(loop.GPUFacts)...)
		}
		for i, cell := range row {
			row[i] = text.Cell(cell)
		}
		rows = append(rows, row)
	}
	var out bytes.Buffer
	err := csv.NewWriter(&out).WriteAll(rows)
	return out.Bytes(), err
}

func (l *csvLayout) loopCells(n *nest.Nest, loop *nest.Loop) []string {
	var parent string
	if loop.Parent != nil {
		parent = text.Hex(loop.Parent.Header)
	}
	var label [3]string
	if own := loop.Label; own != nil {
		label = [3]string{l.name(own.Function, own.LinkName), own.Position.File, strconv.Itoa(int(own.Position.Line))}
	}
	var path []string
	for _, call := range l.calls(n, n.Proc.Tree.Path(loop.Node)) {
		path = append(path, call.Function+" at "+l.where(inline.Position(call.jsonPosition)))
	}
	return []string{loop.Number, loop.Position.File, strconv.Itoa(int(loop.Position.Line)), text.Hex(loop.Header), parent, strconv.Itoa(loop.Depth),
		strconv.FormatBool(loop.Innermost), strconv.FormatBool(loop.Irreducible), strconv.Itoa(loop.Version),
		strconv.Itoa(len(loop.Versions)), string(loop.Role), label[0], label[1], label[2], strings.Join(path, "; ")}
}

// FactHeads names the cells of FactCells.
func FactHeads() []string { return strings.Split(factColumns, ",") }

// FactCells gives static counts, which may be nil, as cells of CSV.
func (l Options) FactCells(f *facts.Facts) []string {
	if f == nil {
		return make([]string, strings.Count(factColumns, ",")+1)
	}
	cells := append([]string{f.Vector.Set.String()}, numberCells(f.Vector.Bits, f.Instructions, f.Bytes, f.Loads, f.Stores, f.StackLoads, f.StackStores,
		f.ScalarFP, f.PackedFP, f.FMA, f.Divides, f.SquareRoots, f.PackedOther, f.Gathers, f.Scatters, f.Atomics, f.Unclassified)...)
	return append(cells, l.callCells(f.Calls)...)
}

// countCells is FactCells for any loop. A GPU's has no cell that only a CPU has.
func (l Options) countCells(loop *nest.Loop) []string {
	cells := l.FactCells(loop.Facts)
	if g := loop.GPUFacts; g != nil {
		copy(cells[slices.Index(FactHeads(), "instructions"):], numberCells(g.Instructions, g.Bytes))
		copy(cells[slices.Index(FactHeads(), "atomics"):], append(numberCells(g.Atomics, g.Unclassified), l.callCells(g.Calls)...))
	}
	return cells
}

func gpuCells(g *facts.GPU) []string {
	if g == nil {
		return make([]string, strings.Count(gpuColumns, ",")+1)
	}
	return numberCells(g.GlobalLoads, g.GlobalStores, g.SharedLoads, g.SharedStores, g.LocalLoads, g.LocalStores, g.GenericLoads, g.GenericStores,
		g.ConstantLoads, g.FP16, g.FP32, g.FP64, g.Matrix, g.Barriers)
}

// callCells gives the number of calls, and the callees.
func (l Options) callCells(calls []facts.Call) []string {
	total, callees := 0, make([]string, len(calls))
	for i, call := range calls {
		total, callees[i] = total+call.Count, l.callsText(call)
	}
	return []string{strconv.Itoa(total), strings.Join(callees, "; ")}
}

func numberCells(counts ...int) []string {
	cells := make([]string, len(counts))
	for i, count := range counts {
		cells[i] = strconv.Itoa(count)
	}
	return cells
}
