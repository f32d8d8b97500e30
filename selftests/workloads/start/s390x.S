/* SPDX-License-Identifier: GPL-2.0 */
/* Calls main with no frame of libc's below it, so that frame pointers alone reach the root. */
	.text
	.globl	_start
	.type	_start, %function
_start:
	.cfi_startproc
	.cfi_undefined %r14
	lg	%r2, 0(%r15)
	la	%r3, 8(%r15)
	aghi	%r15, -160
	xc	0(8, %r15), 0(%r15)
	brasl	%r14, main@PLT
	brasl	%r14, exit@PLT
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
