package text

import "github.com/rivo/uniseg"

// Width returns the columns that s takes on a terminal: two for most East
// Asian characters, and none for a combining mark.
func Width(s string) int {
	if isPlainASCII(s) {
		return len(s)
	}
	return uniseg.StringWidth(s)
}

// Clip shortens a name to at most limit columns. It cuts in the middle, since both ends tell it from others.
func Clip(s string, limit int) string {
	total := Width(s)
	if total <= limit {
		return s
	}
	head := (limit - 1) / 3
	tail := limit - 1 - head
	headEnd, column, rest := 0, 0, s
	for state := -1; total-column > tail && rest != ""; {
		var width int
		_, rest, width, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if column += width; column <= head {
			headEnd = len(s) - len(rest)
		}
	}
	return s[:headEnd] + "…" + rest
}
