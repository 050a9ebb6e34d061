# A cold part with an unwind entry and no symbol, as stripping leaves it. Its
# function enters it at both pieces, which it alone does not show. See marks.h.
	.text
	.cfi_startproc
1:	call	depth0@PLT
	call	_Unwind_Resume@PLT
	call	depth0@PLT
	jmp	1b
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
