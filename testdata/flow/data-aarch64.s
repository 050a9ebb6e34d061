// A literal pool whose words decode as a loop. See marks.h.
	.text
	.globl	pool_after_call
	.type	pool_after_call, %function
pool_after_call:
	cbz	w0, 2f
	bl	depth0
	ldr	w0, 1f
	blr	x1		// it never returns, which only the pool's mark shows
1:	.word	0xd1000400, 0xb5ffffe0
2:	bl	depth1
	cbnz	w0, 2b
	ret
	.size	pool_after_call, . - pool_after_call
