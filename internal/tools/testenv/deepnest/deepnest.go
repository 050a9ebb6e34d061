// Package deepnest writes a program whose loops nest deeper than a compiler's would, for tests and benchmarks.
package deepnest

import "fmt"

// Assembly returns a main function for x86-64, in which each loop has a source line of its own.
func Assembly(depth int) []byte {
	code := []byte(".file 1 \"nest.c\"\n.text\n.globl main\n.type main,@function\nmain:\n.loc 1 1\n")
	for level := range depth {
		code = fmt.Appendf(code, ".loc 1 %d\n.L%d: addsd %%xmm1,%%xmm0\n", level+2, level)
	}
	for level := depth - 1; level >= 0; level-- {
		code = fmt.Appendf(code, ".loc 1 %d\ndec %%eax\njnz .L%d\n", level+2, level)
	}
	return append(code, "ret\n.size main,.-main\n.section .note.GNU-stack,\"\",@progbits\n"...)
}
