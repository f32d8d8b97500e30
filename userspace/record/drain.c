// SPDX-License-Identifier: GPL-2.0
#include "record/drain.h"

#include <string.h>

#include "base/message.h"

#define BACKLOG_BYTES (32U << 20)
#define SHALLOW_BLOCKS 16
#define SWEEPS_PER_FILE_CHECK 10
/* In frames. A sample counts as several. */
#define WORK_PER_TURN 16384
#define WORK_PER_SAMPLE 16
#define RECORDED_FLAGS \
	(STACKWELL_SAMPLE_GUEST | STACKWELL_SAMPLE_ACQUIRED | STACKWELL_SAMPLE_UNFINISHED)

struct drain *drain_create(const struct sampler *sampler, struct namer *namer)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));

	drain->sampler = sampler;
	drain->rings = xcalloc(sampler->rings.count, sizeof(*drain->rings));
	drain->backlog_room = BACKLOG_BYTES;
	for (size_t i = 0; i < sampler->rings.count; i++)
		drain->rings[i].backlog = (struct backlog){
			.ring = &sampler->rings.items[i],
			.ring_size = sampler->config.ring_size,
			.shared_room = &drain->backlog_room,
		};
	drain->spaces.device = sampler->fd;
	drain->files.spaces = &drain->spaces;
	drain->files.namer = namer;
	drain->tables.files = &drain->files;
	drain->tables.module_wants_them = !(sampler->config.flags & STACKWELL_FRAME_POINTERS);
	drain->images.files = &drain->files;
	drain->unwinder = unwinder_create(sampler, &drain->tables);
	drain->stacks.tables = &drain->tables;
	drain->stacks.images = &drain->images;
	drain->stacks.namer = namer;
	return drain;
}

void drain_destroy(struct drain *drain)
{
	if (!drain)
		return;
	for (size_t i = 0; i < drain->sampler->rings.count; i++) {
		backlog_free(&drain->rings[i].backlog);
		ring_decoder_free(&drain->rings[i].decoder);
		for (size_t slot = 0; slot < ARRAY_SIZE(drain->rings[i].nodes); slot++)
			vector_free(&drain->rings[i].nodes[slot].nodes);
	}
	free(drain->rings);
	record_summary_free(&drain->summary);
	unwinder_destroy(drain->unwinder);
	images_free(&drain->images);
	tables_free(&drain->tables);
	code_files_free(&drain->files);
	spaces_forget(&drain->spaces);
	free(drain);
}

/* Returns the end, which a file that could not be read can change. */
static u8 note_broken_chain(struct drain *drain, const struct user_chain *chain, u8 end,
			    const struct origin *origin)
{
	u64 last = chain->words.count ? chain->words.items[0] : STACKWELL_MARKER_MIN;
	const struct code_file *file;
	const struct space *space;

	if (end == STACKWELL_END_TABLE_NOT_READY || end == STACKWELL_END_UNKNOWN_BOUNDS ||
	    end == STACKWELL_END_UNDER_LOCK) {
		/* The stack could not all be copied, so there is no telling which tables it needs.
		 */
		space = spaces_get(&drain->spaces, origin->space);
		if (space)
			tables_queue_space(&drain->tables, space, origin);
	}
	if (!end_blames_code(end) || word_is_marker(last))
		return end;
	if (!(last & STACKWELL_FRAME_IN_FILE)) {
		record_summary_blame(&drain->summary, 0, "generated code", 0);
		return end;
	}
	file = code_files_get(&drain->files, STACKWELL_FRAME_FILE(last), origin);
	if (!file)
		return end;
	record_summary_blame(&drain->summary, file->id, file->path, file->error);
	return file->error ? STACKWELL_END_FILE_UNREADABLE : end;
}

/* The module sends a space once it has come upon what could be a jitdump file. */
static void note_generated_code(struct drain *drain, const struct origin *origin)
{
	const struct space *space = spaces_get(&drain->spaces, origin->space);

	for (u32 i = 0; space && i < space->count; i++) {
		if (space->mappings[i].type == STACKWELL_MAPPING_ANONYMOUS) {
			images_source(&drain->images, space, origin);
			return;
		}
	}
}

/* Returns the number of frames. */
static u32 take_user_part(struct drain *drain, struct ring_state *ring,
			  const struct ring_sample *from, struct sample *to)
{
	const struct stackwell_sample *header = from->header;
	struct origin origin = { header->pid, header->space, header->isa, header->image };
	struct user_chain *chain = &ring->decoder.chains[from->slot];
	struct chain_nodes *nodes = &ring->nodes[from->slot];

	to->user_end = header->user_end;
	if (from->registers) {
		struct offline_chain walked = unwinder_walk(drain->unwinder, from, &origin);

		user_chain_replace(chain, walked.words, walked.nr_words);
		to->user_end = walked.end;
		drain->stacks.frames_done += walked.nr_words;
	} else if (header->user_end == STACKWELL_END_TABLE_NOT_READY && header->copy_end) {
		/* A copy was cut, and the thread had moved before a longer one could be made. */
		to->user_end = header->copy_end;
	} else if (header->slot == STACKWELL_NO_SLOT && !header->nr_user && header->ip &&
		   header->flags & STACKWELL_SAMPLE_USER) {
		user_chain_change(chain, 0, &header->ip, 1);
	}
	to->user_stack = stacks_user(&drain->stacks, chain, nodes, &origin);

	/* A frame pointer of 0 proves nothing in code that keeps none. */
	if (!drain->tables.module_wants_them && to->user_end == STACKWELL_END_WHOLE &&
	    nodes->root_has_caller)
		to->user_end = STACKWELL_END_BAD_FRAME;
	if (to->user_end > STACKWELL_END_WHOLE)
		to->user_end = note_broken_chain(drain, chain, to->user_end, &origin);
	if (origin.space && header->kind != STACKWELL_KIND_FUTEX)
		note_generated_code(drain, &origin);
	if (header->kind == STACKWELL_KIND_FUTEX)
		to->lock_location = code_files_variable(&drain->files, drain->stacks.writer,
							header->address, &origin);
	return chain->words.count - chain->nr_markers;
}

/* Returns the number of frames. */
static u32 take_kernel_part(struct drain *drain, const struct ring_sample *from, struct sample *to)
{
	const struct stackwell_sample *header = from->header;
	u32 frames = header->nr_kernel;

	to->kernel_end = header->kernel_end;
	if (!frames) {
		frames = header->ip && !(header->flags & STACKWELL_SAMPLE_USER);
		to->kernel_stack = frames ? stacks_kernel(&drain->stacks, &header->ip, 1) : 0;
		return frames;
	}
	to->kernel_stack = stacks_kernel(&drain->stacks, from->kernel, frames);
	for (u32 i = 0; i < header->nr_kernel; i++)
		frames -= word_is_marker(from->kernel[i]);
	return frames;
}

static void take_sample(struct drain *drain, size_t index, const struct ring_sample *from)
{
	const struct stackwell_sample *header = from->header;
	struct writer *writer = drain->stacks.writer;
	struct thread thread = { .pid = header->pid, .tid = header->tid };
	struct sample sample = {
		.time = header->time,
		.weight = header->weight,
		.address = header->address,
		.cpu = drain->sampler->rings.items[index].cpu,
		.detail = header->detail,
		.flags = header->flags & RECORDED_FLAGS,
		.kind = header->kind,
	};
	bool keeps_runnable_apart = drain->sampler->config.flags & STACKWELL_OFF_CPU;
	u32 depth;

	if (header->kind == STACKWELL_KIND_EVENT)
		sample.detail = drain->sampler->event_of[header->detail];
	/* As for a kernel lock, the wait lasts until the thread runs. */
	if (!keeps_runnable_apart)
		sample.weight += header->runnable_ns;
	namer_set_time(drain->stacks.namer, header->time);
	depth = take_user_part(drain, &drain->rings[index], from, &sample);
	depth += take_kernel_part(drain, from, &sample);
	memcpy(thread.comm, header->comm, sizeof(header->comm));
	sample.thread = writer_thread(writer, &thread);
	if (header->kind == STACKWELL_KIND_LOCK)
		sample.lock_location =
			namer_kernel_variable(drain->stacks.namer, writer, header->address);
	writer_sample(writer, &sample);
	record_summary_add(&drain->summary, &sample, depth);

	if (header->runnable_ns && keeps_runnable_apart) {
		sample.kind = STACKWELL_KIND_RUNNABLE;
		sample.time += sample.weight;
		sample.weight = header->runnable_ns;
		sample.address = 0;
		sample.lock_location = 0;
		sample.detail = 0;
		writer_sample(writer, &sample);
		record_summary_add(&drain->summary, &sample, depth);
	}
}

bool drain_is_behind(const struct drain *drain)
{
	return drain->backlog_room < BACKLOG_BYTES;
}

int drain_records(struct drain *drain, size_t index, u64 head)
{
	u64 enough = drain->stacks.frames_done + WORK_PER_TURN, size, taken = 0;
	struct ring_state *ring = &drain->rings[index];
	bool is_slow = false;
	const u8 *records;

	if (ring->backlog.position == head)
		return 0;
	records = backlog_peek(&ring->backlog, head, &size);
	while (taken < size && drain->stacks.frames_done < enough && !is_slow) {
		struct ring_sample sample;
		u32 length = ring_decode(&ring->decoder, records + taken, size - taken, &sample);

		if (!length)
			return fail("the ring of CPU %u holds a malformed record",
				    ring->backlog.ring->cpu);
		if (sample.header) {
			take_sample(drain, index, &sample);
			is_slow = sample.registers;
			drain->has_deep_copies |= is_slow && sample.nr_blocks > SHALLOW_BLOCKS;
		}
		drain->stacks.frames_done += WORK_PER_SAMPLE;
		taken += length;
	}
	backlog_advance(&ring->backlog, taken);
	for (size_t i = 0; (is_slow || drain_is_behind(drain)) && i < drain->sampler->rings.count;
	     i++)
		backlog_relieve_ring(&drain->rings[i].backlog);
	return ring->backlog.position != head;
}

void drain_sweep(struct drain *drain)
{
	spaces_forget(&drain->spaces);
	images_sweep(&drain->images);
	if (++drain->sweeps % SWEEPS_PER_FILE_CHECK == 0)
		code_files_sweep(&drain->files);
}
