// SPDX-License-Identifier: GPL-2.0
/*
 * shadow start|signal STEPS COMMAND...
 *
 * Single-steps a program's threads, keeps a shadow stack of the calls and returns that they make,
 * and compares the unwinder's chain with it before every instruction. With "signal" the program
 * runs freely until it raises SIGWINCH. The chain there is taken on trust, until the program's
 * returns confirm or refute it. So is the chain at the first instruction of a coroutine.
 *
 * In the middle of a switch of stacks, a chain may foretell where the thread is going to land.
 * That is judged when it has landed.
 *
 * Prints the first chains that differ or are shorter, and then the counts.
 */
#include "reader/unwind/tracee.h"
#include "unwind/x86_decode.h"

#define MAX_INSTRUCTION 15
#define MAX_SHOWN 40

struct shadow_frame {
	u64 address; /* or STACKWELL_MARKER_SIGNAL, above an interrupted instruction */
	u64 sp; /* once the program is back there; 0 if unknown */
};

struct shadow_stack {
	VECTOR(struct shadow_frame) frames; /* from the root */
};

struct thread {
	pid_t tid;
	struct user_regs_struct before;
	bool entering_handler;
	bool is_switching; /* it has loaded its stack pointer, and not yet jumped or returned */
	u64 foretold; /* a digest of the chain that it is said to land in, or 0 */
	struct shadow_stack stack;
};

static struct tracee tracee;
static VECTOR(struct thread) threads;
static u64 steps, differing, shorter, deepest, in_signals, landings;
/* The callers of each call that was ever made, by its stack pointer and return address. */
static VECTOR(struct shadow_stack) suspended;
static struct map suspended_numbers;

static void push(struct thread *thread, u64 address, u64 sp)
{
	*vector_push(&thread->stack.frames) = (struct shadow_frame){ address, sp };
}

static struct shadow_frame *top(const struct thread *thread)
{
	return thread->stack.frames.count ?
		       &thread->stack.frames.items[thread->stack.frames.count - 1] :
		       NULL;
}

static void copy_stack(struct shadow_stack *to, const struct shadow_stack *from)
{
	to->frames.count = 0;
	for (size_t i = 0; i < from->frames.count; i++)
		*vector_push(&to->frames) = from->frames.items[i];
}

static void call(struct thread *thread, u64 address, u64 sp)
{
	u32 *number = map_slot(&suspended_numbers, sp, address);

	if (!*number) {
		*vector_push(&suspended) = (struct shadow_stack){ 0 };
		*number = suspended.count;
	}
	copy_stack(&suspended.items[*number - 1], &thread->stack);
	push(thread, address, sp);
}

static void trust_chain(struct thread *thread, const struct user_regs_struct *now)
{
	struct offline_chain chain = tracee_walk(&tracee, now);

	thread->stack.frames.count = 0;
	for (u32 i = chain.nr_words; i-- > 1;)
		push(thread, tracee_address(&tracee, chain.words[i]), 0);
}

/* Returns whether the last instruction was the end of a switch of stacks. */
static bool follow_switch(struct thread *thread, const struct user_regs_struct *now,
			  struct x86_instruction last)
{
	u32 number = map_get(&suspended_numbers, now->rsp, now->rip);
	const struct shadow_frame *frame = top(thread);
	bool was_switching = thread->is_switching;

	if (last.action == X86_OTHER && last.move && last.move != X86_STORE && last.reg == X86_SP)
		thread->is_switching = true;
	if (last.action != X86_RETURN && last.action != X86_JUMP_INDIRECT)
		return false;
	thread->is_switching = false;
	if (!was_switching || (frame && frame->address == now->rip && !frame->sp))
		return false;
	if (number)
		copy_stack(&thread->stack, &suspended.items[number - 1]);
	else
		trust_chain(thread, now);
	/* A coroutine may begin with a trampoline, which jumps to its first function. */
	thread->is_switching = !number && !top(thread);
	return true;
}

static void follow(struct thread *thread, const struct user_regs_struct *now)
{
	const struct user_regs_struct *before = &thread->before;
	size_t word = now->cs == USER32_CS ? 4 : 8;
	struct shadow_frame *frame = top(thread);
	u8 bytes[MAX_INSTRUCTION] = { 0 };
	struct x86_instruction last;
	u64 pushed = 0;

	tracee_read(&tracee, before->rip, bytes, sizeof(bytes));
	last = x86_decode(bytes, sizeof(bytes), word);
	tracee_read(&tracee, now->rsp, &pushed, word);
	if (thread->entering_handler) {
		push(thread, before->rip, before->rsp);
		push(thread, STACKWELL_MARKER_SIGNAL, 0);
		push(thread, pushed, now->rsp + word);
		in_signals++;
	} else if (follow_switch(thread, now, last)) {
		landings++;
	} else if (frame && frame->address == STACKWELL_MARKER_SIGNAL) {
		if (now->rip == frame[-1].address && now->rsp == frame[-1].sp)
			thread->stack.frames.count -= 2;
	} else if (last.action == X86_CALL && now->rsp == before->rsp - word) {
		thread->is_switching = false;
		call(thread, pushed, before->rsp);
	} else if (frame && now->rip == frame->address && now->rsp > before->rsp) {
		thread->stack.frames.count--;
	} else if (now->rip - before->rip > MAX_INSTRUCTION && !thread->is_switching) {
		/* Exceptions leave many frames at once. */
		while ((frame = top(thread)) && frame->sp && frame->sp <= now->rsp)
			thread->stack.frames.count--;
	}
}

static void show(const char *fault, const struct thread *thread, const struct offline_chain *chain)
{
	static struct map shown;
	u32 *seen = map_slot(&shown, chain->words[chain->nr_words - 1], chain->end);

	if ((*seen)++ || shown.count > MAX_SHOWN)
		return;
	printf("%s: ", fault);
	tracee_print_chain(&tracee, chain);
	printf("  the callers are");
	for (size_t i = thread->stack.frames.count; i--;)
		tracee_print_address(&tracee, thread->stack.frames.items[i].address);
	printf("\n");
}

static bool contradicts_stack(const struct thread *thread, const struct offline_chain *chain,
			      u64 pc)
{
	size_t depth = thread->stack.frames.count + 1;
	bool differs = chain->nr_words > depth ||
		       (chain->nr_words < depth && chain->end == STACKWELL_END_WHOLE);

	for (u32 i = 0; i < chain->nr_words && !differs; i++)
		differs = tracee_address(&tracee, chain->words[i]) !=
			  (i ? thread->stack.frames.items[depth - 1 - i].address : pc);
	return differs;
}

static u64 digest_from(const struct offline_chain *chain, u32 first)
{
	u64 digest = 1;

	for (u32 i = first; i < chain->nr_words; i++)
		digest = digest * 0x9e3779b97f4a7c15ULL + chain->words[i];
	return digest;
}

static void compare(struct thread *thread, const struct user_regs_struct *now)
{
	struct offline_chain chain = tracee_walk(&tracee, now);
	bool foretells = chain.nr_words > 2 && chain.words[1] == STACKWELL_MARKER_SIGNAL &&
			 !(top(thread) && top(thread)->address == STACKWELL_MARKER_SIGNAL);
	bool differs = !foretells && contradicts_stack(thread, &chain, now->rip);

	if (thread->foretold)
		differs |= thread->foretold != digest_from(&chain, foretells ? 2 : 0);
	thread->foretold = foretells ? digest_from(&chain, 2) : 0;
	steps++;
	deepest = MAX(deepest, thread->stack.frames.count + 1);
	if (differs) {
		differing++;
		show("differs", thread, &chain);
	} else if (chain.end != STACKWELL_END_WHOLE) {
		shorter++;
		show("shorter", thread, &chain);
	}
}

static struct thread *find_thread(pid_t tid)
{
	for (size_t i = 0; i < threads.count; i++) {
		if (threads.items[i].tid == tid)
			return &threads.items[i];
	}
	*vector_push(&threads) = (struct thread){ .tid = tid };
	return &threads.items[threads.count - 1];
}

/* Returns the signal to go on with. */
static int handle_stop(int status)
{
	struct thread *thread = find_thread(tracee.stopped);
	struct user_regs_struct now = tracee_registers(&tracee);
	int signal = WSTOPSIG(status);

	if (signal == SIGTRAP && status >> 16)
		return 0; /* in the middle of clone() */
	if (signal == SIGTRAP || signal == SIGSTOP || signal == SIGNAL_FOR_TRACER) {
		if ((long)now.orig_rax >= 0)
			tracee_read_mappings(&tracee);
		if (thread->before.rip)
			follow(thread, &now);
		compare(thread, &now);
		signal = 0;
	}
	thread->before = now;
	thread->entering_handler = signal;
	return signal;
}

static void run_to_signal(void)
{
	struct user_regs_struct registers;
	int status;

	if (!tracee_continue_to_signal(&tracee, &status))
		errx(2, "the program ended without raising the signal");
	registers = tracee_registers(&tracee);
	trust_chain(find_thread(tracee.stopped), &registers);
}

int main(int argc, char **argv)
{
	int status = W_STOPCODE(SIGTRAP);
	u64 limit;

	if (argc < 4)
		errx(2, "usage: shadow start|signal STEPS COMMAND...");
	limit = strtoull(argv[2], NULL, 0);
	tracee_start(&tracee, argv + 3);
	if (!strcmp(argv[1], "signal"))
		run_to_signal();
	while (steps < limit && tracee.stopped > 0) {
		if (WIFSTOPPED(status))
			ptrace(PTRACE_SINGLESTEP, tracee.stopped, NULL, (long)handle_stop(status));
		else if (tracee.stopped == tracee.pid && status)
			errx(2, "the program ended with the wait status %#x", status);
		tracee.stopped = waitpid(-1, &status, __WALL);
	}
	printf("steps=%llu differing=%llu shorter=%llu deepest=%llu signals=%llu threads=%zu "
	       "landings=%llu\n",
	       steps, differing, shorter, deepest, in_signals, threads.count, landings);
	return 0;
}
