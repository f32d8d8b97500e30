/* SPDX-License-Identifier: GPL-2.0 */
/* The ways in which hand-written x86-64 code, OpenSSL's above all, keeps its frame address. */
	.text

/* hand_written(callee) */
	.globl	hand_written
hand_written:
	.cfi_startproc
	push	%rbx
	.cfi_def_cfa_offset 16
	.cfi_offset %rbx, -16
	mov	%rsp, %rbx
	.cfi_def_cfa_register %rbx
	and	$-64, %rsp
	call	in_scratch_register
	call	behind_an_array
	call	in_the_frame
	call	counted_backwards
	mov	%rbx, %rsp
	.cfi_def_cfa_register %rsp
	pop	%rbx
	.cfi_def_cfa_offset 8
	ret
	.cfi_endproc

in_scratch_register:
	.cfi_startproc
	mov	%rsp, %r11
	.cfi_def_cfa_register %r11
	and	$-256, %rsp
	nop
	mov	%r11, %rsp
	.cfi_def_cfa_register %rsp
	ret
	.cfi_endproc

behind_an_array:
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	mov	$5, %r9
	sub	$128, %rsp
	mov	%rax, 8(%rsp, %r9, 8)
	/* CFA = *(rsp + 8 + r9 * 8) + 8 */
	.cfi_escape 0x0f, 0x0a, 0x77, 0x08, 0x79, 0x00, 0x38, 0x1e, 0x22, 0x06, 0x23, 0x08
	xor	%eax, %eax
	mov	8(%rsp, %r9, 8), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

in_the_frame:
	.cfi_startproc
	mov	%rsp, %rax
	.cfi_def_cfa_register %rax
	sub	$64, %rsp
	and	$-32, %rsp
	mov	%rax, 16(%rsp)
	/* CFA = *(rsp + 16) + 8 */
	.cfi_escape 0x0f, 0x05, 0x77, 0x10, 0x06, 0x23, 0x08
	call	*%rdi
	mov	16(%rsp), %rsp
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc

/* As in glibc's 32-bit strchr. The call leaves a stale return address where the second row looks. */
counted_backwards:
	.cfi_startproc
	push	%rbx
	.cfi_adjust_cfa_offset -8
	call	in_scratch_register
	push	%rbp
	.cfi_adjust_cfa_offset -8
	pop	%rbp
	.cfi_adjust_cfa_offset 8
	pop	%rbx
	.cfi_adjust_cfa_offset 8
	ret
	.cfi_endproc

	.section .note.GNU-stack, "", @progbits
