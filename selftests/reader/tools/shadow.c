// SPDX-License-Identifier: GPL-2.0
/*
 * shadow start|signal STEPS COMMAND...
 *
 * Single-steps a program's threads, keeps a shadow stack of the calls and returns that they make,
 * and compares the unwinder's chain with it before every instruction. With "signal" the program
 * runs freely until it raises SIGWINCH. The chain there is taken on trust, until the program's
 * returns confirm or refute it.
 *
 * Prints the first chains that differ or are shorter, and then the counts.
 */
#include "reader/unwind/tracee.h"

#define MAX_INSTRUCTION 15
#define MAX_SHOWN 40

struct shadow_frame {
	u64 address; /* or STACKWELL_MARKER_SIGNAL, above an interrupted instruction */
	u64 sp; /* once the program is back there; 0 if unknown */
};

struct thread {
	pid_t tid;
	struct user_regs_struct before;
	bool entering_handler;
	VECTOR(struct shadow_frame) frames; /* from the root */
};

static struct tracee tracee;
static VECTOR(struct thread) threads;
static u64 steps, differing, shorter, deepest, in_signals;

static void push(struct thread *thread, u64 address, u64 sp)
{
	*vector_push(&thread->frames) = (struct shadow_frame){ address, sp };
}

static struct shadow_frame *top(const struct thread *thread)
{
	return thread->frames.count ? &thread->frames.items[thread->frames.count - 1] : NULL;
}

static void follow(struct thread *thread, const struct user_regs_struct *now)
{
	const struct user_regs_struct *before = &thread->before;
	size_t word = now->cs == USER32_CS ? 4 : 8;
	struct shadow_frame *frame = top(thread);
	u64 pushed = 0;

	tracee_read(&tracee, now->rsp, &pushed, word);
	if (thread->entering_handler) {
		push(thread, before->rip, before->rsp);
		push(thread, STACKWELL_MARKER_SIGNAL, 0);
		push(thread, pushed, now->rsp + word);
		in_signals++;
	} else if (frame && frame->address == STACKWELL_MARKER_SIGNAL) {
		if (now->rip == frame[-1].address && now->rsp == frame[-1].sp)
			thread->frames.count -= 2;
	} else if (now->rsp == before->rsp - word && pushed - before->rip - 1 < MAX_INSTRUCTION &&
		   now->rip != pushed) {
		push(thread, pushed, before->rsp);
	} else if (frame && now->rip == frame->address && now->rsp > before->rsp) {
		thread->frames.count--;
	} else if (now->rip - before->rip > MAX_INSTRUCTION) {
		/* longjmp() and exceptions leave many frames at once. */
		while ((frame = top(thread)) && frame->sp && frame->sp <= now->rsp)
			thread->frames.count--;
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
	for (size_t i = thread->frames.count; i--;)
		tracee_print_address(&tracee, thread->frames.items[i].address);
	printf("\n");
}

static void compare(const struct thread *thread, const struct user_regs_struct *now)
{
	struct offline_chain chain = tracee_walk(&tracee, now);
	size_t depth = thread->frames.count + 1;
	bool differs = chain.nr_words > depth ||
		       (chain.nr_words < depth && chain.end == STACKWELL_END_WHOLE);

	for (u32 i = 0; i < chain.nr_words && !differs; i++)
		differs = tracee_address(&tracee, chain.words[i]) !=
			  (i ? thread->frames.items[depth - 1 - i].address : now->rip);
	steps++;
	deepest = MAX(deepest, depth);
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
	struct offline_chain chain;
	int status;

	if (!tracee_continue_to_signal(&tracee, &status))
		errx(2, "the program ended without raising the signal");
	registers = tracee_registers(&tracee);
	chain = tracee_walk(&tracee, &registers);
	for (u32 i = chain.nr_words; i-- > 1;)
		push(find_thread(tracee.stopped), tracee_address(&tracee, chain.words[i]), 0);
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
	printf("steps=%llu differing=%llu shorter=%llu deepest=%llu signals=%llu threads=%zu\n",
	       steps, differing, shorter, deepest, in_signals, threads.count);
	return 0;
}
