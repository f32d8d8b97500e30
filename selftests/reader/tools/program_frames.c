// SPDX-License-Identifier: GPL-2.0
/*
 * Reads the frames of a program that a runtime runs, with the module's walk and the reader's merge.
 *
 *   program_frames step COMMAND...      after each instruction between two SIGWINCH
 *   program_frames COUNT COMMAND...     at so many random instants after one. At each, the thread
 *                                       then gets SIGUSR1, whose handler may print its own view.
 *
 * Prints "= COUNT END", and then from the root a line "NAME<tab>FILE<tab>LINE" for each frame. A
 * fourth field marks one as "inlined", "guessed" or "stub". With SHOW_CODE set, a last line has the
 * bytes around the instruction.
 */
#include <sys/syscall.h>

#include "base/text.h"
#include "reader/unwind/tracee_runtimes.h"
#include "runtime/merge.h"

#define MAX_FRAMES 4096
#define MAX_PAUSE_US 3000

static struct tracee tracee;

/* Fails unless a merge that has followed the changes gives what a new one does. */
static struct merged merge_both_ways(const struct merge_request *request)
{
	static struct merge following, fresh;
	static struct user_chain native, runtime;
	struct merge_request copy = *request;
	struct merged first = merge_chains(&following, &runtimes, request), second;

	user_chain_set(copy.native = &native, request->native->words.items,
		       request->native->words.count);
	if (copy.runtime)
		user_chain_set(copy.runtime = &runtime, request->runtime->words.items,
			       request->runtime->words.count);
	fresh.generation = runtimes.generation - 1;
	second = merge_chains(&fresh, &runtimes, &copy);
	if (first.end != second.end || first.depth != second.depth ||
	    first.chain->words.count != second.chain->words.count ||
	    memcmp(first.chain->words.items, second.chain->words.items,
		   first.chain->words.count * sizeof(u64)) != 0)
		errx(2, "the merge depends on those before it");
	return first;
}

static const char *mark_of(const struct program_function *function, u32 line)
{
	if (function->role != ROLE_FUNCTION)
		return "\tstub";
	return line & LINE_GUESSED ? "\tguessed" : line & LINE_INLINED ? "\tinlined" : "";
}

static void show_code(struct buffer *text, u64 pc)
{
	u8 bytes[32] = { 0 };

	tracee_read(&tracee, pc - sizeof(bytes) / 2, bytes, sizeof(bytes));
	text_printf(text, "code at %llx:", pc);
	for (size_t i = 0; i < sizeof(bytes); i++)
		text_printf(text, i == sizeof(bytes) / 2 ? " > %02x" : " %02x", bytes[i]);
	text_add_char(text, '\n');
}

/* About one run of javac in 10,000 has two such objects, and then names neither. */
static void fail_if_frames_are_ambiguous(void)
{
	for (size_t i = 0; i < runtimes.functions.count; i++) {
		const struct program_function *function = &runtimes.functions.items[i];

		if (!function->key)
			errx(2, "of %zu objects, %s and another have the same frame, %llx",
			     runtimes.functions.count, function->name ?: "a site", function->word);
	}
}

static void describe_stack(struct buffer *text)
{
	static struct user_chain native, runtime;
	struct user_regs_struct registers = tracee_registers(&tracee);
	struct offline_stack stack = tracee_stack(&tracee, &registers);
	struct merge_request request = { &native, .max_frames = MAX_FRAMES };
	struct offline_runtime frames;
	struct offline_chain chain;
	struct merged merged;

	stack.max_frames = MAX_FRAMES;
	chain = offline_walk(tracee.walker, &stack);
	user_chain_replace(&native, 0, chain.words, chain.nr_words);
	request.native_end = chain.end;
	if (offline_walk_runtime(tracee.walker, &stack, &frames)) {
		runtimes_describe(&runtimes, frames.part.number, frames.descriptions,
				  frames.descriptions_end);
		user_chain_replace(&runtime, 0, frames.words, frames.nr_words);
		request.runtime = &runtime;
		request.recipe = frames.part.number;
		request.runtime_end = frames.part.end;
	}
	merged = merge_both_ways(&request);
	text->count = 0;
	text_printf(text, "%s\n", end_reason_name(merged.end));
	for (size_t i = 0; i < merged.chain->words.count; i++) {
		u64 word = merged.chain->words.items[i];
		const struct program_function *function;

		if (word == MERGED_UNKNOWN) {
			fail_if_frames_are_ambiguous();
			text_add(text, "[unknown]\t\t0\n");
		}
		if (!word_is_programs(word) || !MERGED_FUNCTION(word))
			continue;
		function = &runtimes.functions.items[MERGED_FUNCTION(word) - 1];
		text_printf(text, "%s\t%s\t%u%s\n", function->name, function->file ?: "",
			    LINE_NUMBER(MERGED_LINE(word)), mark_of(function, MERGED_LINE(word)));
	}
	if (getenv("SHOW_CODE"))
		show_code(text, registers.rip);
}

/* Returns the signal that has stopped the thread again. */
static int step(void)
{
	static long fault; /* which a JVM uses for null pointers and safepoints */
	int status;

	if (ptrace(PTRACE_SINGLESTEP, tracee.stopped, NULL, fault) ||
	    waitpid(tracee.stopped, &status, __WALL) < 0 || !WIFSTOPPED(status))
		errx(2, "the program has ended");
	fault = WSTOPSIG(status) == SIGSEGV ? SIGSEGV : 0;
	return WSTOPSIG(status);
}

static void print_each_step(void)
{
	AUTO_FREE struct buffer last = { 0 }, next = { 0 };
	u64 count = 0;

	for (bool is_over = false; !is_over; count++) {
		is_over = step() == SIGNAL_FOR_TRACER;
		describe_stack(&next);
		if (!is_over && !strcmp(text_string(&last), text_string(&next)))
			continue;
		if (count)
			printf("= %llu %s", count, text_string(&last));
		last.count = count = 0;
		text_add(&last, text_string(&next));
	}
}

/* The handler is left through its restorer, which puts back the same registers. */
static void let_handler_run(void)
{
	struct user_regs_struct before = tracee_registers(&tracee), now;
	long signal = SIGUSR1;
	int status;

	do {
		if (ptrace(PTRACE_SYSCALL, tracee.stopped, NULL, signal) ||
		    waitpid(tracee.stopped, &status, __WALL) < 0 || !WIFSTOPPED(status))
			errx(2, "the program has ended");
		signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
		now = tracee_registers(&tracee);
	} while (now.rsp != before.rsp || (long)now.orig_rax >= 0);
}

static pid_t watched;

static void interrupt_watched(int signal)
{
	(void)signal;
	/* NOLINTNEXTLINE(bugprone-signal-handler): a system call is safe here */
	tgkill(tracee.pid, watched, SIGNAL_FOR_TRACER);
}

static void print_instants(long count)
{
	static struct buffer text;
	int status;

	watched = tracee.stopped;
	signal(SIGALRM, interrupt_watched);
	while (count--) {
		ualarm(1 + arc4random_uniform(MAX_PAUSE_US), 0);
		if (!tracee_continue_to_signal(&tracee, &status))
			errx(2, "the program has ended");
		describe_stack(&text);
		printf("= 1 %s", text_string(&text));
		fflush(stdout);
		let_handler_run();
	}
}

int main(int argc, char **argv)
{
	int status;

	if (argc < 3)
		errx(2, "usage: program_frames step|COUNT COMMAND...");
	tracee.recipe = tracee_recipe;
	tracee_start(&tracee, argv + 2);
	if (!tracee_continue_to_signal(&tracee, &status))
		errx(2, "the program gave no signal");
	if (!strcmp(argv[1], "step"))
		print_each_step();
	else
		print_instants(strtol(argv[1], NULL, 10));
	return 0;
}
