/* SPDX-License-Identifier: GPL-2.0 */
/* Calls main with no frame of libc's below it, so that frame pointers alone reach the root. */
	.text
	.globl	_start
	.type	_start, %function
_start:
	.cfi_startproc
	.cfi_undefined ra
	.option	push
	.option	norelax
	lla	gp, __global_pointer$
	.option	pop
	li	s0, 0
	ld	a0, 0(sp)
	addi	a1, sp, 8
	call	main
	call	exit@plt
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
