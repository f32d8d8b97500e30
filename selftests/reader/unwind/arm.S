/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What is hard about following 32-bit arm code. Before each instruction is the rule that it must
 * get: the frame's base and size, and how far below its top the return address is, or 0 if that is
 * in the link register. The base `none` means no rule.
 */
	.syntax unified
	.fpu neon
	.text

.macro at base, size, link, instruction:vararg
"at \base \size \link \@":
	\instruction
.endm

	.thumb
conditional_returns:
	at sp, 0, 0,	cmp r0, #0
	at sp, 0, 0,	it eq
	at sp, 0, 0,	bxeq lr
	at sp, 0, 0,	push {r4, lr}
	at sp, 8, 4,	sub sp, #16
	at sp, 24, 4,	itte lt
	at sp, 24, 4,	addlt sp, #16
	at none, 0, 0,	poplt {r4, lr}
	at none, 0, 0,	movge r0, #1
	at none, 0, 0,	it lt
	at none, 0, 0,	bxlt lr
	at sp, 24, 4,	add sp, #16
	at sp, 8, 4,	pop {r4, pc}

	.p2align 2
literals_and_a_call_that_never_returns:
	at sp, 0, 0,	push {r3, lr}
	at sp, 8, 4,	ldr r1, 2f
	at sp, 8, 4,	cbz r0, 1f
	at sp, 8, 4,	pop {r3, pc}
1:	at sp, 8, 4,	bl endless
2:	at none, 0, 0,	.word 0xbf00bf00

leaf_after_the_literal:
	at sp, 0, 0,	adds r0, #1
	at sp, 0, 0,	bx lr

ends_in_a_call:
	at sp, 0, 0,	push {r4, r5, r6, lr}
	at sp, 16, 4,	bl endless
leaf_after_the_call:
	at sp, 0, 0,	movs r0, #0
	at sp, 0, 0,	bx lr

	.thumb_func
endless:
	at sp, 0, 0,	b endless

tables:
	at sp, 0, 0,	push {r4, lr}
	at sp, 8, 4,	cmp r0, #1
	at sp, 8, 4,	bhi 4f
	at sp, 8, 4,	tbb [pc, r0]
0:	at none, 0, 0,	.byte (1f - 0b) / 2, (2f - 0b) / 2
1:	at sp, 8, 4,	bl endless
2:	at sp, 8, 4,	vpush {d8-d9}
	at sp, 24, 4,	tbh [pc, r1, lsl #1]
0:	at none, 0, 0,	.short (1f - 0b) / 2, (3f - 0b) / 2
1:	at sp, 24, 4,	bl endless
3:	at sp, 24, 4,	vpop {d8-d9}
4:	at sp, 8, 4,	pop {r4, pc}

variable_frame:
	at sp, 0, 0,	push {r7, lr}
	at sp, 8, 4,	mov r7, sp
	at r7, 8, 4,	sub.w sp, sp, r0
	at r7, 8, 4,	blx arm_code
	at r7, 8, 4,	mov sp, r7
	at r7, 8, 4,	pop {r7, pc}

variadic_and_large:
	at sp, 0, 0,	push {r1, r2, r3}
	at sp, 12, 0,	str lr, [sp, #-4]!
	at sp, 16, 16,	sub.w sp, sp, #0x300000
	at sp, 3145744, 16, blx r0
	at sp, 3145744, 16, add.w sp, sp, #0x300000
	at sp, 16, 16,	ldr lr, [sp], #4
	at sp, 12, 0,	add sp, #12
	at sp, 0, 0,	b.w endless

passes_its_call_on:
	at sp, 0, 0,	ldr r3, [r0]
	at sp, 0, 0,	bx r3

/* Only the index tells the frame of a handler. It is not believed in the epilogue. */
catches:
	.fnstart
	at sp, 0, 0,	push {r4, r5, r7, lr}
	.save {r4, r5, r7, lr}
	at sp, 16, 4,	sub sp, #8
	.pad #8
	at sp, 24, 4,	blx r0
	at sp, 24, 4,	add sp, #8
	at sp, 16, 4,	pop {r4, r5, r7, pc}
	at sp, 24, 4,	mov r0, r4
	at sp, 24, 4,	bl endless
	udf #0
	.personality conditional_returns
	.handlerdata
	.fnend

	.fnstart
	.cantunwind
pops_what_it_never_pushed:
	at none, 0, 0,	pop {r4, pc}

switches_stacks:
	at none, 0, 0,	mov sp, r0
	at none, 0, 0,	pop {pc}

never_returns_after_unknown_code:
	at sp, 0, 0,	push {r3, lr}
	at sp, 8, 4,	blx r0
	at sp, 8, 4,	udf #0

	.arm
	.p2align 2
never_returns_in_the_other_encoding:
	at sp, 0, 0,	push {r4, lr}
	at sp, 8, 4,	blx r0
	at sp, 8, 4,	udf #0

	.type arm_code, %function
arm_code:
	at sp, 0, 0,	mov ip, sp
	at sp, 0, 0,	push {fp, ip, lr, pc}
	at sp, 16, 8,	sub fp, ip, #4
	at fp, 4, 8,	sub sp, sp, r0
	at fp, 4, 8,	mov lr, pc
	at fp, 4, 8,	bx r1
	at fp, 4, 8,	cmp r0, #1
	at fp, 4, 8,	addls pc, pc, r0, lsl #2
	at fp, 4, 8,	b 1f
	at fp, 4, 8,	b 1f
	at fp, 4, 8,	mov r0, #0
1:	at fp, 4, 8,	ldmdb fp, {fp, sp, pc}

arm_leaf:
	at sp, 0, 0,	cmp r0, #0
	at sp, 0, 0,	bxeq lr
	at sp, 0, 0,	strd r4, r5, [sp, #-8]!
	at sp, 8, 0,	ldrd r4, r5, [sp], #8
	at sp, 0, 0,	mov pc, lr
	.fnend

/* Entries of the index with the opcodes that a C library lacks. */
.macro entry opcodes:vararg
	.fnstart
	udf #0
	.unwind_raw 0, \opcodes
	.fnend
.endm
	entry 0x41, 0x05, 0xa8
	entry 0xb2, 0x81, 0x01, 0x84, 0x88
	entry 0xb3, 0x12, 0xb9, 0xc8, 0x03, 0xc9, 0x81, 0xd2, 0xa9
	entry 0x9b, 0x43, 0x84, 0x80
	entry 0x80, 0x00
	entry 0x82, 0x00
	entry 0xb1, 0x10
