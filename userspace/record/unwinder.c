// SPDX-License-Identifier: GPL-2.0
#include "record/unwinder.h"

#include <string.h>

#include <stackwell/isa.h>

#include "base/sort.h"
#include "record/generated_code.h"
#include "record/process_memory.h"
#include "runtime/merge.h"

/* A frame's data this near to a copied block is taken to lie in the same stack. */
#define SAME_STACK_BYTES (64ULL << 20)

#define LIVE_BLOCKS 61
#define SHARE_OF_READS 3

struct unwinder {
	const struct sampler *sampler;
	struct catalog *catalog;
	struct offline_walker *walker;

	const struct ring_sample *sample;
	const struct origin *origin;
	const struct job_queue *awaited;
	u64 missed_block;
	u64 live_addresses[LIVE_BLOCKS]; /* of this walk's; odd in an unused place */
	u64 live_blocks[LIVE_BLOCKS][BLOCK_BYTES / sizeof(u64)];
	struct offline_runtime runtime;
	bool has_runtime;
	u64 only_word;
	struct generated_code generated;
	struct origin last_blocked;
};

struct unwinder *unwinder_create(const struct sampler *sampler, struct catalog *catalog)
{
	struct unwinder *unwinder = xcalloc(1, sizeof(*unwinder));

	unwinder->sampler = unwinder->generated.sampler = sampler;
	unwinder->catalog = catalog;
	unwinder->walker = offline_walker_create();
	return unwinder;
}

/* The last block that begins at or before @address, or NULL. */
static const struct stack_block *block_before(const struct unwinder *unwinder, u64 address)
{
	size_t count = count_up_to_address(unwinder->sample->blocks, unwinder->sample->nr_blocks,
					   sizeof(struct stack_block), address);

	return count ? &unwinder->sample->blocks[count - 1] : NULL;
}

static const void *copied_block(void *context, u64 address)
{
	struct unwinder *unwinder = context;
	const struct stack_block *block = block_before(unwinder, address);

	if (block && block->address == address)
		return block->bytes;
	unwinder->missed_block = address;
	return NULL;
}

static const void *live_block(void *context, u64 address)
{
	struct unwinder *unwinder = context;
	u32 tid = unwinder->sample->header->tid, place = address / BLOCK_BYTES % LIVE_BLOCKS;

	if (unwinder->live_addresses[place] == address)
		return unwinder->live_blocks[place];
	unwinder->live_addresses[place] = 1;
	if (!pagemap_has_page(&unwinder->generated.pagemap, tid, unwinder->origin->image,
			      address) ||
	    !process_memory_read(tid, address, unwinder->live_blocks[place], BLOCK_BYTES))
		return NULL;
	unwinder->live_addresses[place] = address;
	return unwinder->live_blocks[place];
}

/* A copy has only the interrupted code. The rest is read from the process. */
static bool generated_code(void *context, u64 address, u8 *to, size_t size)
{
	struct unwinder *unwinder = context;
	unsigned int share = unwinder->sample->header->space ? SHARE_OF_READS : 0;

	for (size_t part; size; address += part, to += part, size -= part) {
		const struct stack_block *copied = block_before(unwinder, address);

		part = MIN(size, BLOCK_BYTES - address % BLOCK_BYTES);
		if (copied && copied->address == BLOCK_OF(address))
			memcpy(to, (const u8 *)copied->bytes + address % BLOCK_BYTES, part);
		else if (!generated_code_read(&unwinder->generated, unwinder->origin, share,
					      address, to, part))
			return false;
	}
	return true;
}

static bool generated_rule(void *context, u64 address, struct stackwell_rule *rule)
{
	struct unwinder *unwinder = context;
	const struct job_queue *awaited =
		catalog_find_generated_rule(unwinder->catalog, address, unwinder->origin, rule);

	unwinder->awaited = unwinder->awaited ?: awaited;
	return !awaited;
}

static u64 displaced_return(void *context, u64 cfa)
{
	const struct ring_sample *sample = ((struct unwinder *)context)->sample;
	const struct stackwell_segment *segment;
	const u8 *next = sample->segments;

	while ((segment = ring_next_segment(&next, sample->end))) {
		if (segment->type == STACKWELL_SEGMENT_RETURN && segment->address == cfa &&
		    segment->size >= sizeof(u64))
			return *(const u64 *)(segment + 1);
	}
	return 0;
}

static const struct table *find_table(void *context, u32 id, u32 index)
{
	struct unwinder *unwinder = context;
	struct files *files = &unwinder->catalog->files;
	struct code_file *file = files_get(files, id);
	const struct file_part *part =
		file ? files_part(files, file, index, unwinder->origin) : NULL;

	if (file && !part)
		unwinder->awaited = if_awaited(&file->for_tables);
	return part ? part->table : NULL;
}

static const struct recipe *find_recipe(void *context, u32 id)
{
	struct unwinder *unwinder = context;
	const struct known_interpreter *known =
		runtimes_of_file(&unwinder->catalog->files.runtimes, id);

	return known ? known->recipe : NULL;
}

/* A file's recipe comes with its names, and a blocked thread's walk is of no use without it. */
static void await_recipes(struct unwinder *unwinder, const struct offline_chain *chain)
{
	struct files *files = &unwinder->catalog->files;

	for (u32 i = 0, last = 0; i < chain->nr_words; i++) {
		u32 id = word_is_in_file(chain->words[i]) ? STACKWELL_FRAME_FILE(chain->words[i]) :
							    last;
		struct code_file *file = id != last ? files_get(files, id) : NULL;

		if (file && !files_names(files, file, unwinder->origin))
			unwinder->awaited = unwinder->awaited ?: if_awaited(&file->for_names);
		last = id;
	}
}

/* As in the module: what the kernel part has used is not left for the user part. */
static void set_limits(const struct unwinder *unwinder, struct offline_stack *stack)
{
	const struct ring_sample *sample = unwinder->sample;
	u32 max_stack = unwinder->sampler->config.max_stack;
	u32 max_contexts = unwinder->sampler->info.max_contexts;
	u32 frames = sample->header->nr_kernel, contexts = 1 + !!frames;

	for (u32 i = 0; i < sample->header->nr_kernel; i++) {
		frames -= word_is_marker(sample->kernel[i]);
		contexts += word_is_marker(sample->kernel[i]);
	}
	stack->max_frames = max_stack - MIN(frames, max_stack);
	stack->max_markers = max_contexts - MIN(contexts, max_contexts);
}

static struct offline_chain walk(struct unwinder *unwinder, const struct space *space,
				 const void *(*block)(void *context, u64 address))
{
	const struct ring_sample *sample = unwinder->sample;
	struct offline_stack stack = {
		.isa = unwinder->origin->isa,
		.registers = *sample->registers,
		.stack_start = space->stack_start,
		.mappings = space->mappings,
		.nr_mappings = space->count,
		.frame_pointers = unwinder->sampler->config.flags & STACKWELL_FRAME_POINTERS,
		.context = unwinder,
		.block = block,
		.displaced_return = displaced_return,
		.generated_code = generated_code,
		.generated_rule = generated_rule,
		.table = find_table,
		.recipe = find_recipe,
		.thread_pointer = block == live_block ? sample->thread_pointer : 0,
		.image = unwinder->origin->image,
	};
	struct offline_chain chain;

	set_limits(unwinder, &stack);
	if (sample->join) {
		stack.join = (const void *)(sample->join + 1);
		stack.join_sp = sample->join->address;
	}
	if (sample->resume) {
		stack.resume = (const void *)(sample->resume + 1);
		stack.resume_sp = sample->resume->address;
		stack.walked = sample->kernel + sample->header->nr_kernel;
		stack.nr_walked = sample->header->nr_user;
	}
	chain = offline_walk(unwinder->walker, &stack);
	if (stack.thread_pointer)
		await_recipes(unwinder, &chain);
	unwinder->has_runtime = stack.thread_pointer && !unwinder->awaited &&
				offline_walk_runtime(unwinder->walker, &stack, &unwinder->runtime);
	/* Any table is to be had, unless its file is not. */
	if (chain.end == STACKWELL_END_TABLE_NOT_READY)
		chain.end = STACKWELL_END_FILE_UNREADABLE;
	return chain;
}

static struct offline_chain without_callers(struct unwinder *unwinder, enum stackwell_end end)
{
	unwinder->has_runtime = false;
	unwinder->only_word = unwinder->sample->registers->pc;
	return (struct offline_chain){
		.words = &unwinder->only_word,
		.nr_words = unwinder->only_word < STACKWELL_FRAME_IN_RUNTIME &&
			    unwinder->sampler->config.max_stack,
		.end = end,
	};
}

/* The threads of a process come one after another, and one listing serves them all. */
static const struct space *blocked_space(struct unwinder *unwinder, u32 pid, u32 tid)
{
	struct spaces *spaces = &unwinder->catalog->spaces;
	struct origin *last = &unwinder->last_blocked;
	const struct space *space = last->pid == pid ? spaces_get(spaces, last->space_id) : NULL;

	if (!space && tid)
		space = spaces_snapshot(spaces, tid);
	if (space)
		*last = (struct origin){ .pid = pid, .space_id = space->id };
	return space;
}

static struct offline_chain walk_blocked(struct unwinder *unwinder, struct origin *origin)
{
	const struct stackwell_registers *registers = unwinder->sample->registers;
	const struct isa *isa = isa_by_id(origin->isa);
	u32 tid = unwinder->sample->header->tid;
	const struct space *space;
	struct offline_chain chain;

	space = blocked_space(unwinder, origin->pid, tid);
	if (!space || !isa)
		return (struct offline_chain){ .end = STACKWELL_END_TASK_MOVED };
	origin->space_id = space->id;
	origin->space = space;
	origin->image = space->image;
	if (!thread_is_blocked_at(tid, registers->r[isa->sp], registers->pc))
		return without_callers(unwinder, STACKWELL_END_TASK_MOVED);
	memset(unwinder->live_addresses, 1, sizeof(unwinder->live_addresses));
	chain = walk(unwinder, space, live_block);
	if (!thread_is_blocked_at(tid, registers->r[isa->sp], registers->pc))
		return without_callers(unwinder, STACKWELL_END_TASK_MOVED);
	return chain;
}

/* A recipe that names code reads more than a stack, so the module has to get that far by itself. */
static bool needs_process(const struct unwinder *unwinder, const struct offline_chain *chain)
{
	return offline_names_code(unwinder->walker) && chain->nr_words &&
	       chain->words[chain->nr_words - 1] < STACKWELL_FRAME_DESCRIBED;
}

static struct offline_chain walk_copy(struct unwinder *unwinder)
{
	const struct space *space = unwinder->origin->space;
	const struct stackwell_sample *header = unwinder->sample->header;
	const struct stack_block *nearest;
	struct offline_chain chain;

	if (!space)
		return without_callers(unwinder, STACKWELL_END_READER_LATE);
	unwinder->missed_block = 0;
	chain = walk(unwinder, space, copied_block);
	nearest = block_before(unwinder, unwinder->missed_block);
	if (chain.end == STACKWELL_END_BAD_ADDRESS)
		chain.end = header->space_end;
	else if (chain.end == STACKWELL_END_UNREADABLE && needs_process(unwinder, &chain))
		chain.end = STACKWELL_END_RUNTIME_NOT_READY;
	else if (chain.end == STACKWELL_END_UNREADABLE && nearest &&
		 unwinder->missed_block - nearest->address < SAME_STACK_BYTES)
		chain.end = header->copy_end;
	return chain;
}

const struct job_queue *unwinder_walk(struct unwinder *unwinder, const struct ring_sample *sample,
				      struct origin *origin, struct offline_chain *chain)
{
	bool is_blocked =
		sample->header->flags & STACKWELL_SAMPLE_UNFINISHED && !sample->header->space;

	unwinder->sample = sample;
	unwinder->origin = origin;
	origin->is_walked_here = true;
	unwinder->awaited = NULL;
	unwinder->has_runtime = false;
	*chain = is_blocked ? walk_blocked(unwinder, origin) : walk_copy(unwinder);
	return unwinder->awaited;
}

const struct offline_runtime *unwinder_runtime(const struct unwinder *unwinder)
{
	return unwinder->has_runtime ? &unwinder->runtime : NULL;
}
