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

/* As libjpeg-turbo has it */
function frame_behind_rbp
	push rbp
	mov rax, rsp
	sub rsp, 4
	and rsp, -32
	mov [rsp], rax
	mov rbp, rsp
	xor eax, eax
	lea rsp, [rbp - 64]
	call rdi
	mov rsp, rbp
	pop rsp
	pop rbp
	ret

/* As x264 has it: no frame, and the last call is left out. */
function subroutines
	call 1f
	call 1f
1:	add eax, 1
	ret

function frame_in_r10
	mov r10, rsp
	and rsp, -64
	sub rsp, 128
	call subroutines
	mov rsp, r10
	ret

/* As dav1d has it */
function by_table_without_frame
	lea rax, [rip + 1f]
	jmp rax
1:	ret

/* As Nettle has it */
	.p2align 4
	.byte 3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 0x48
	.globl after_constants
after_constants:
	push rbx
	.rept 12
	add ebx, 1
	.endr
	pop rbx
	ret

/* As OpenSSL describes it */
function described_in_rdx
	.cfi_startproc
	mov rdx, rsp
	.cfi_def_cfa_register rdx
	and rsp, -64
	.fill 64, 1, 0x90
	call subroutines
	mov rsp, rdx
	.cfi_def_cfa_register rsp
	ret
	.cfi_endproc

/* As LuaJIT describes it: one frame for the handlers, their entry and their helpers. */
function interpreter
	.cfi_startproc
	.cfi_def_cfa_offset 32
	.cfi_offset rbx, -16
	push rbx
	sub rsp, 16
	lea rbx, [rip + .Lhandler]
	call rdi
	jmp rbx
.Lhandler:
	call .Lhelper
	add rsp, 16
	pop rbx
	ret
	.fill 10000, 1, 0xcc
.Lhelper:
	add eax, 1
	ret
	.cfi_endproc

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

	.section .rodata
table:
	.long .Lunchanged - table, .Lcalls - table, .Ljoins - table
	.section .note.GNU-stack, "", @progbits
