/* SPDX-License-Identifier: GPL-2.0 */
/* Calls main with no frame of libc's below it, so that frame pointers alone reach the root. */
	.text
	.globl	_start
	.type	_start, %function
_start:
	.cfi_startproc
	.cfi_undefined rip
	xorl	%ebp, %ebp
	movq	(%rsp), %rdi
	leaq	8(%rsp), %rsi
	call	main
	movl	%eax, %edi
	call	exit@PLT
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
