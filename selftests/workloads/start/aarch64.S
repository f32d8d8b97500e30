/* SPDX-License-Identifier: GPL-2.0 */
/* Calls main with no frame of libc's below it, so that frame pointers alone reach the root. */
	.text
	.globl	_start
	.type	_start, %function
_start:
	.cfi_startproc
	.cfi_undefined x30
	mov	x29, #0
	ldr	x0, [sp]
	add	x1, sp, #8
	bl	main
	bl	exit
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
