package symtab

// LayoutOfCode returns the layout of a module of which only the extent of all
// its code is known, as from a structure file or a separate debug file.
func LayoutOfCode(start, end uint64) *Layout {
	return &Layout{codeStart: start, codeEnd: end, hasLocals: true}
}
