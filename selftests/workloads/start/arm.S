/* SPDX-License-Identifier: GPL-2.0 */
/* Calls main with no frame of libc's below it, so that frame pointers alone reach the root. */
	.text
	.arm
	.globl	_start
	.type	_start, %function
_start:
	.cfi_sections .debug_frame
	.cfi_startproc
	.cfi_undefined lr
	mov	fp, #0
	ldr	r0, [sp]
	add	r1, sp, #4
	bl	main
	bl	exit
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
