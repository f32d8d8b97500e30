// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>

#include "arch/arch.h"
#include "sample/buffers.h"
#include "sample/stack_copy.h"
#include "walk/memos.h"
#include "walk/probe_page.h"

/* Of a stack whose bounds are not known, as a coroutine's are not. */
#define GUESSED_BYTES SZ_512K
/* Of the thread's own stack, to which such a one may lead back. */
#define OWN_TOP_BYTES SZ_32K
#define MAX_THREAD_STACK SZ_64M
#define MAX_GROWTH SZ_256K
/* A program chooses the bounds of its stack, and what is in it. */
#define MAX_HOLES 4096
#define MAX_LOOKUPS 2048
/* Looking up a VMA costs as much as looking at so many words. */
#define WORDS_PER_LOOKUP 32

/* On ppc64 and s390x a function saves its return address this far into its caller's frame. */
#define SAVE_AREA_BYTES 160

/* The reader can write to the ring meanwhile, so what is put there is never read back. */
struct copier {
	struct walk_env *env;
	const struct copy_request *request;
	void *next;
	void *end;
	const struct checkpoint *join; /* where the copy may end, or NULL */
	u32 holes_left;
	bool ran_out;
	bool has_bounds;
	bool has_all_mappings;
	bool ends_at_join;
};

static void *add_segment(struct copier *copier, u64 address, u32 size, u32 type)
{
	struct stackwell_segment *segment = copier->next;

	if (copier->end - copier->next < sizeof(*segment) + size) {
		copier->ran_out = true;
		return NULL;
	}
	*segment = (struct stackwell_segment){ .address = address, .size = size, .type = type };
	copier->next += sizeof(*segment) + size;
	return segment + 1;
}

static void copy_block(struct copier *copier, u64 block, const void *bytes)
{
	void *to = add_segment(copier, block, BLOCK_BYTES, STACKWELL_SEGMENT_MEMORY);

	if (to && copy_mc_to_kernel(to, bytes, BLOCK_BYTES))
		memset(to, 0xff, BLOCK_BYTES);
}

/* Any word could be a return address. */
static void add_mappings_of(struct walk_env *env, const u64 *words, u32 count)
{
	for (u32 i = 0; i < count; i++) {
		u64 word = load_program_word(&words[i]) &
			   (env->isa->word == 8 ? env->registers.address_mask : ~0ULL);

		if (env->isa->word == 4) {
			sw_mappings_add_word(&env->mappings, upper_32_bits(word));
			word = lower_32_bits(word);
		}
		sw_mappings_add_word(&env->mappings, word);
	}
}

/* Large frames leave pages untouched, so within known bounds a hole is not the end. */
static void copy_range(struct copier *copier, u64 start, u64 end, bool past_holes)
{
	struct walk_env *env = copier->env;

	copier->has_bounds &= past_holes;
	if (copier->join && copier->join->frame.sp > start &&
	    copier->join->frame.sp + SAVE_AREA_BYTES < end) {
		end = copier->join->frame.sp + SAVE_AREA_BYTES;
		copier->ends_at_join = true;
	}
	if (!copier->has_all_mappings &&
	    min_t(u64, end - start, copier->end - copier->next) / 8 >
		    WORDS_PER_LOOKUP * READ_ONCE(current->mm->map_count))
		copier->has_all_mappings = sw_mappings_add_all(&env->mappings);
	for (u64 block = BLOCK_OF(start); block < end && !copier->ran_out; block += BLOCK_BYTES) {
		const u64 *words = sw_pages_block(&env->pages, block, 1);
		u32 first = (max(start, block) - block) / 8,
		    last = min_t(u64, end - block, BLOCK_BYTES) / 8;

		if (!words) {
			copier->ran_out = env->pages.late || !copier->holes_left--;
			if (past_holes || block == BLOCK_OF(start))
				continue;
			return;
		}
		copy_block(copier, block, words);
		if (!copier->has_all_mappings && first < last)
			add_mappings_of(env, words + first, last - first);
	}
}

static void copy_return_probes(struct copier *copier, const struct isa *isa)
{
	const void *cursor = sw_return_probe_first();
	struct return_probe probe;

	for (int i = 0; i < MAX_RETURN_PROBES && sw_return_probe_next(isa, &cursor, &probe); i++) {
		u64 *to = add_segment(copier, probe.cfa, sizeof(*to), STACKWELL_SEGMENT_RETURN);

		if (to)
			*to = probe.return_address;
		sw_mappings_add_word(&copier->env->mappings, probe.return_address);
	}
}

/* The reader tells generated code among the callers by the mappings that they lie in. */
static void add_join(struct copier *copier)
{
	struct walk_env *env = copier->env;
	const struct checkpoint *at = copier->join;
	struct stackwell_join *to =
		add_segment(copier, at->frame.sp, sizeof(*to), STACKWELL_SEGMENT_JOIN);

	if (!to)
		return;
	*to = (struct stackwell_join){
		at->frame.pc,	      at->frame.fp,
		at->frame.aux,	      at->words,
		at->markers,	      copier->request->slot,
		env->slot->memo->end, !!(at->frame.flags & FRAME_KNOWS_AUX)
	};
	for (u32 i = 0; i < env->memo_mappings->count; i++)
		sw_mappings_add_word(&env->mappings, env->memo_mappings->list[i].range.start + 1);
}

static void add_resume(struct copier *copier, const struct frame *at)
{
	struct stackwell_join *to =
		add_segment(copier, at->sp, sizeof(*to), STACKWELL_SEGMENT_RESUME);

	if (to)
		*to = (struct stackwell_join){ at->pc, at->fp, at->aux,
					       .knows_aux = !!(at->flags & FRAME_KNOWS_AUX) };
	sw_mappings_add_word(&copier->env->mappings, at->pc);
}

/*
 * A C library keeps a thread's data at the top of its stack. The word that is cleared at its exit
 * is among those in glibc, but in musl it is a global.
 */
static u64 top_of_thread(void)
{
	u64 cleared = (unsigned long)current->clear_child_tid;
	u64 data = thread_group_leader(current) ? 0 : ARCH_THREAD_POINTER(current);

	return data && abs((s64)(data - cleared)) > OWN_TOP_BYTES ? data : cleared;
}

static void copy_stacks(struct copier *copier, u64 sp, u64 start)
{
	const struct mm_struct *mm = current->mm;
	u64 thread_top = top_of_thread();
	u64 own_top = thread_group_leader(current) ? mm->start_stack : thread_top;
	/* In the fault that grows the main stack, the stack pointer is below its mapping. */
	u64 main_size = (READ_ONCE(mm->stack_vm) << PAGE_SHIFT) + MAX_GROWTH;
	u64 stuck_at = copier->env->walk.stuck_at.sp;
	bool is_in_handler = sp - current->sas_ss_sp < current->sas_ss_size;

	/* From a handler's own stack, it may be a frame that had returned before the signal. */
	copier->join = is_in_handler ? NULL : copier->env->foreseen;
	if (is_in_handler) {
		copy_range(copier, start, current->sas_ss_sp + current->sas_ss_size, true);
		copier->has_bounds = false;
		/* The walk may have found that the signal came on a third stack, such as Go's. */
		if (stuck_at - current->sas_ss_sp >= current->sas_ss_size &&
		    own_top - stuck_at > GUESSED_BYTES)
			copy_range(copier, stuck_at - (sp - start), stuck_at + GUESSED_BYTES,
				   false);
		if (own_top > GUESSED_BYTES)
			copy_range(copier, own_top - GUESSED_BYTES, own_top, true);
	} else if (mm->start_stack - sp <= main_size) {
		copy_range(copier, start, mm->start_stack + 1, true);
	} else {
		bool has_top = thread_top - sp <= MAX_THREAD_STACK;

		copy_range(copier, start, has_top ? thread_top : sp + GUESSED_BYTES, has_top);
		if (!(has_top && own_top == thread_top) && !copier->ends_at_join &&
		    own_top > OWN_TOP_BYTES)
			copy_range(copier, own_top - OWN_TOP_BYTES, own_top, true);
	}
}

/* Why a walk of the copy could need memory that it lacks. */
static enum stackwell_end end_of_copy(const struct copier *copier)
{
	if (!copier->ran_out && copier->ends_at_join)
		return STACKWELL_END_TABLE_NOT_READY;
	if (!copier->ran_out)
		return copier->has_bounds ? STACKWELL_END_UNREADABLE : STACKWELL_END_UNKNOWN_BOUNDS;
	if (copier->request->brief)
		return STACKWELL_END_UNDER_LOCK;
	if (copier->env->pages.late)
		return STACKWELL_END_TIME_LIMIT;
	return copier->holes_left > MAX_HOLES ? STACKWELL_END_UNKNOWN_BOUNDS :
						STACKWELL_END_TABLE_NOT_READY;
}

u32 sw_stack_copy(struct walk_env *env, const struct copy_request *request,
		  struct stackwell_sample *record)
{
	struct stackwell_registers *registers = &env->registers;
	void *to = request->to;
	struct copier copier = {
		.env = env,
		.request = request,
		.next = to + sizeof(*registers),
		.end = to + (request->brief ? min(request->room, BRIEF_COPY_BYTES) : request->room),
		.holes_left = request->brief ? BRIEF_COPY_HOLES : MAX_HOLES,
		.has_bounds = true,
	};
	u64 sp;

	/* A signal frame replaces the registers, and unknown ones may be another thread's. */
	memset(registers, 0, sizeof(*registers));
	sw_arch_user_registers(registers, ARCH_SAVED_USER_REGS(current->stack));
	sw_probe_page_leave(env);
	memcpy(to, registers, sizeof(*registers));
	sp = request->first ? request->first->sp : registers->r[env->isa->sp];

	sw_mappings_begin(&env->mappings, LOOKUP_FOR_READER,
			  request->brief ? BRIEF_LOOKUPS : MAX_LOOKUPS);
	if (request->first)
		add_resume(&copier, request->first);
	sw_mappings_add_word(&env->mappings, registers->pc + 1);
	add_mappings_of(env, &registers->link, 1);
	add_mappings_of(env, registers->r, STACKWELL_NR_REGISTERS);
	copy_return_probes(&copier, env->isa);
	/* Where there is no table, the step reads the interrupted instruction. */
	copy_range(&copier, registers->pc, registers->pc + 4, true);
	copy_stacks(&copier, sp, sp - env->isa->red_zone);
	if (copier.ends_at_join)
		add_join(&copier);
	sw_pages_end(&env->pages);
	record->copy_end = end_of_copy(&copier);
	record->space_end = env->mappings.lack ?: STACKWELL_END_BAD_ADDRESS;
	if (request->brief && !env->mappings.lookups_left)
		record->copy_end = STACKWELL_END_UNDER_LOCK;
	return copier.next - to;
}
