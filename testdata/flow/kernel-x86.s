# Control flow as Linux writes it, with its tables in the layout of x86-64. See marks.h.
	.macro	function name
	.globl	\name
	.type	\name, @function
\name:
	.endm
	.macro	done name
	.size	\name, . - \name
	.endm
	.macro	bug flags
9:	ud2
	.pushsection __bug_table, "aw"
	.long	9b - ., 0
	.word	1, \flags
	.popsection
	.endm
	.text

# The warning resumes at code that a branch reaches too, so only its table entry tells.
	function warn_resumes
1:	call	depth1
	test	%eax, %eax
	jns	2f
	call	depth1
	bug	1
2:	jne	1b
	jmp	__x86_return_thunk
	done	warn_resumes

	function bug_stops
1:	call	depth1
	test	%eax, %eax
	jns	2f
	call	depth0
	bug	0
2:	jne	1b
	jmp	__x86_return_thunk
	done	bug_stops

	function static_branch
1:	call	depth1
2:	.nops	5
3:	test	%eax, %eax
	jne	1b
	jmp	__x86_return_thunk
4:	call	depth2
	test	%eax, %eax
	jne	4b
	jmp	3b
	.pushsection __jump_table, "aw"
	.long	2b - ., 4b - .
	.quad	0
	.popsection
	done	static_branch

	function fault_fixup
1:	call	depth1
2:	mov	(%rbx), %eax
3:	test	%eax, %eax
	jne	1b
	jmp	__x86_indirect_thunk_rax
4:	call	depth1
	jmp	3b
	.pushsection __ex_table, "a"
	.long	2b - ., 4b - ., 1
	.popsection
	done	fault_fixup

# The feature test stands out of line, where no symbol covers it.
	function feature_test
1:	call	depth1
	jmp	4f
2:	call	depth1
3:	test	%eax, %eax
	jne	1b
	jmp	__x86_return_thunk
	.pushsection .altinstr_aux, "ax"
4:	testb	$1, (%rbx)
	jne	2b
	jmp	3b
	.popsection
	done	feature_test

	function __x86_return_thunk
	ret
	int3
	done	__x86_return_thunk

	function __x86_indirect_thunk_rax
	call	2f
1:	pause
	lfence
	jmp	1b
2:	mov	%rax, (%rsp)
	jmp	__x86_return_thunk
	done	__x86_indirect_thunk_rax

	.section .note.GNU-stack, "", @progbits
