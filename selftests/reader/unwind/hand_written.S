/* SPDX-License-Identifier: GPL-2.0 */
/* Frames as numeric and cryptographic libraries make them, with nothing that describes them. */
	.intel_syntax noprefix
	.text
	.macro function name
	.p2align 4
	.globl \name
	.type \name, @function
\name:
	.endm

function by_table
	sub rsp, 24
	mov [rsp], rbx
	mov [rsp + 8], rbp
	lea rax, [rip + table]
	movsxd rdi, dword ptr [rax + 4 * rdi]
	add rax, rdi
	jmp rax
.Lunchanged:
	add rsp, 24
	ret
.Lcalls:
	xor ebp, ebp
	call rsi
.Lrestores:
	mov rbp, [rsp + 8]
	add rsp, 24
	ret
.Ljoins:
	xor ebp, ebp
	jmp .Lrestores

function frame_in_rbx
	push rbx
	mov rbx, rsp
	sub rsp, 1000
	and rsp, -256
	call rdi
	mov rsp, rbx
	pop rbx
	ret

function frame_in_the_stack
	mov rax, rsp
	push rbx
	push rbp
	sub rsp, 200
	and rsp, -64
	mov [rsp + 40], rax
	xor eax, eax
	xor ebx, ebx
	xor ebp, ebp
	call rdi
	mov rsi, [rsp + 40]
	mov rbx, [rsi - 8]
	mov rbp, [rsi - 16]
	lea rsp, [rsi]
	ret

/* Its call is far from both of its ends. */
function very_long
	push rbp
	jmp 1f
	.fill 100000, 1, 0xcc
1:	call rdi
	jmp 2f
	.fill 100000, 1, 0xcc
2:	pop rbp
	ret
	.size very_long, . - very_long

	.section .rodata
table:
	.long .Lunchanged - table, .Lcalls - table, .Ljoins - table
	.section .note.GNU-stack, "", @progbits
