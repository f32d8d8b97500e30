/* SPDX-License-Identifier: GPL-2.0 */
/* Calls main with no frame of libc's below it, so that a walk without tables reaches the root. */
	.text
	.set	noreorder
	.globl	_start, __start
	.type	_start, %function
_start:
__start:
	.cfi_startproc
	.cfi_undefined $ra
	bal	1f
	nop
1:	.cpsetup $ra, $t8, 1b
	ld	$a0, 0($sp)
	ld	$t9, %call16(main)($gp)
	jalr	$t9
	daddiu	$a1, $sp, 8
	ld	$t9, %call16(exit)($gp)
	jalr	$t9
	move	$a0, $v0
	break
	.cfi_endproc
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
