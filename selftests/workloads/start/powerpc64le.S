/* SPDX-License-Identifier: GPL-2.0 */
/* Calls main with no frame of libc's below it, so that frame pointers alone reach the root. */
	.text
	.globl	_start
	.type	_start, %function
_start:
	.cfi_startproc
	.cfi_undefined lr
	.abiversion 2
	addis	2, 12, .TOC. - _start@ha
	addi	2, 2, .TOC. - _start@l
	/* The dynamic linker has put main's arguments in their registers. */
	clrrdi	1, 1, 4
	li	0, 0
	addi	1, 1, -128
	std	0, 0(1)
	bl	main
	nop
	bl	exit
	nop
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
