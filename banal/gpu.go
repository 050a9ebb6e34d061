package banal

import "github.com/loopscope/loopscope/internal/symtab"

// gpu holds what is particular to GPU binaries.
type gpu struct{}

// open runs first, before any table is read.
func (g *gpu) open(*Binary) error { return nil }

// adjust corrects the symbols before their table is built.
func (g *gpu) adjust(symbols []symtab.Symbol) []symtab.Symbol { return symbols }

// annotate completes the analyzer's result.
func (g *gpu) annotate(*analyzer) {}
