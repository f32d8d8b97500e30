// SPDX-License-Identifier: GPL-2.0
#include "arch/arch.h"
#include "sampler.h"
#include "user_walk.h"

/* Well below the lockup detector's ten seconds. Only an emulated CPU comes near it. */
#define WALK_DEADLINE_NS (2 * NSEC_PER_SEC)

static noinline void walk_native(struct walk *walk)
{
	walk_run(&ARCH_ISA, walk);
}

static noinline void walk_narrow(struct walk *walk)
{
	walk_run(&ARCH_NARROW_ISA, walk);
}

/* From some point in exec on there is a new address space, and no stack in it yet. */
static bool has_user_stack(struct walk_host *host)
{
	struct page *code;

	if (!current->mm->start_code)
		return false;
	if (likely(!current->in_execve))
		return true;
	code = pages_get_one(&host->pages, host->registers.pc);
	if (code)
		pages_put_one(&host->pages, code);
	return code;
}

static void prepare_host(struct walk_host *host, struct sample *sample)
{
	struct sampler *sampler = sample->sampler;
	struct pt_regs *user = arch_saved_user_regs(current->stack);

	sample->record.isa = arch_user_isa(user);
	arch_user_registers(&host->registers, user);
	host->isa = isa_by_id(sample->record.isa);
	host->tag = NO_TAG;
	host->cache = sample->cpu->codes;
	host->space = spaces_find(&sampler->spaces, current->mm);
	host->space_is_exact =
		host->space && snapshot_is_exact(&host->space->snapshot, current->mm);
	host->frame_pointers = sampler->config.flags & STACKWELL_FRAME_POINTERS;
	host->now = sample->began_at;
	host->crossing = NULL;
	host->crossings.count = 0;
	host->too_many_crossings = false;
	host->found_generated_code = false;
}

/* Returns the end if there is to be no walk. What the kernel part has used is not left for it. */
static int set_limits(struct walk *walk, const struct sample *sample, bool brief)
{
	const struct kernel_chain *kernel = &sample->kernel;
	const struct sampler *sampler = sample->sampler;
	u32 contexts = kernel->markers + !!kernel->count + 1;

	if (sampler->config.flags & STACKWELL_NO_USER_FRAMES)
		return STACKWELL_END_ABSENT;
	walk->max_frames = sampler->config.max_stack - (kernel->count - kernel->markers);
	if (!walk->max_frames)
		return STACKWELL_END_MAX_STACK;
	if (contexts > sampler->max_contexts)
		return STACKWELL_END_MAX_CONTEXTS;
	if (sample->account != BRAKE_WALKS)
		return STACKWELL_END_BUDGET;
	walk->max_markers = sampler->max_contexts - contexts;
	walk->max_steps = brief ? BRIEF_STEPS : U32_MAX;
	walk->max_checked_cells = brief ? BRIEF_CELLS : U32_MAX;
	return STACKWELL_END_COUNT;
}

/* Returns whether the sampled address needs a newer space. */
static bool locate_only(struct walk_host *host, struct stackwell_sample *record)
{
	const struct code *code;

	if (!(record->flags & STACKWELL_SAMPLE_USER))
		return false;
	code = host_code(host, host->registers.pc);
	record->ip = code->word;
	return code->rule.kind == CODE_UNKNOWN_MAPPING;
}

static struct user_walk walk_chain(struct walk_host *host, struct sample *sample, bool brief)
{
	struct stackwell_sample *record = &sample->record;
	struct memos *memos = &sample->cpu->memos;
	struct walk *walk = &host->walk;
	struct user_walk result = {};

	walk->memo = NULL;
	if (host->space) {
		result.memo = memos_get(memos, host->space, host->now);
		walk->memo = &result.memo->memo;
		host->memo_crossings = &result.memo->crossings;
		host->layout = mm_layout(current->mm);
		host->checks_in_place =
			!brief && host->layout != NO_LAYOUT && host->layout == result.memo->layout;
	}
	walk->unwinder.registers = &host->registers;
	walk->unwinder.stack_start = current->mm->start_stack;
	if (likely(record->isa == ARCH_ISA.id))
		walk_native(walk);
	else
		walk_narrow(walk);

	record->user_end = host->pages.late && !walk->joined ? STACKWELL_END_BUDGET : walk->end;
	if (record->flags & STACKWELL_SAMPLE_USER)
		record->ip = walk->words[0];
	/* A stump of a chain would only spoil the memo for the next sample. */
	if (record->user_end == STACKWELL_END_BUDGET ||
	    record->user_end == STACKWELL_END_TABLE_NOT_READY) {
		record->nr_user = walk->nr_words;
		return (struct user_walk){};
	}
	result.delta = walk_delta(walk);
	if (result.memo && !memo_is_worth_updating(result.memo, result.delta)) {
		walk_spell_out(walk);
		record->nr_user = walk->nr_words;
		return (struct user_walk){};
	}
	record->nr_user = result.delta.fresh;
	record->keep = result.delta.keep;
	record->slot = result.memo ? memos->latest : STACKWELL_NO_SLOT;
	return result;
}

struct user_walk user_walk(struct cpu_buffers *buffers, struct sample *sample, bool brief)
{
	struct stackwell_sample *record = &sample->record;
	struct walk_host *host = &buffers->host;
	struct user_walk result = {};
	bool needs_space;
	int end;

	pages_begin(&host->pages,
		    sample->began_at + (brief ? BRIEF_DEADLINE_NS : WALK_DEADLINE_NS));
	memory_init(&host->walk.unwinder.memory, host, buffers->log, buffers->log_capacity);
	prepare_host(host, sample);
	if (!has_user_stack(host)) {
		record->user_end = STACKWELL_END_ABSENT;
		return result;
	}

	end = set_limits(&host->walk, sample, brief);
	if (end == STACKWELL_END_COUNT) {
		result = walk_chain(host, sample, brief);
		pages_end(&host->pages);
		needs_space = record->user_end == STACKWELL_END_TABLE_NOT_READY &&
			      !codes_lack_only_a_table(host);
	} else {
		record->user_end = end;
		needs_space = locate_only(host, record);
	}
	if (unlikely(needs_space))
		record->space = spaces_request(&sample->sampler->spaces, record->isa);
	else if (host->space)
		record->space = host->space->id;
	if (unlikely(host->found_generated_code))
		spaces_refresh_once(&sample->sampler->spaces, record->isa);
	return result;
}
