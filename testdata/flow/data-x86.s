# Bytes that are not what a linear scan takes them for. See marks.h.
	.macro	function name
	.globl	\name
	.type	\name, @function
\name:
	.endm
	.macro	done name
	.size	\name, . - \name
	.endm
	.text

# The table decodes as two loops.
	function table_after_return
	call	depth0@PLT
	lea	1f(%rip), %rax
	ret
1:	.byte	0xff, 0xc8, 0x75, 0xfc, 0xeb, 0xfe
	done	table_after_return

	function unreferenced_table
	call	depth0@PLT
	ret
	.byte	0x90, 0xff, 0xc8, 0x75, 0xfc, 0xc3
	done	unreferenced_table

# The data starts an instruction that would swallow the loop's first bytes.
	function table_before_loop
	jmp	1f
	.byte	0x48, 0xb8
1:	call	depth1@PLT
	test	%eax, %eax
	jne	1b
	ret
	done	table_before_loop

	function skipped_prefix
1:	call	depth1@PLT
	test	%eax, %eax
	je	2f
	lock
2:	cmpxchg	%ecx, (%rbx)
	jne	1b
	ret
	done	skipped_prefix

# An unknown opcode costs itself and no more.
	function unknown_instruction
1:	call	depth1@PLT
	.byte	0x06
	call	depth1@PLT
	jmp	1b
	done	unknown_instruction

	function resuming_trap
1:	call	depth1@PLT
	test	%eax, %eax
	js	3f
2:	jne	1b
	ret
3:	call	depth1@PLT
	ud2
	jmp	2b
	done	resuming_trap

	.section .note.GNU-stack, "", @progbits
