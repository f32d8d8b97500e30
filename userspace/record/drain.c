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

struct intake *intake_create(const struct sampler *sampler, struct namer *namer)
{
	struct intake *intake = xcalloc(1, sizeof(*intake));

	intake->sampler = sampler;
	intake->rings = xcalloc(sampler->rings.count, sizeof(*intake->rings));
	intake->backlog_room = BACKLOG_BYTES;
	for (size_t i = 0; i < sampler->rings.count; i++)
		intake->rings[i].backlog = (struct backlog){
			.ring = &sampler->rings.items[i],
			.ring_size = sampler->config.ring_size,
			.shared_room = &intake->backlog_room,
		};
	intake->spaces.device = sampler->fd;
	intake->files.spaces = &intake->spaces;
	intake->files.namer = namer;
	intake->tables.files = &intake->files;
	intake->tables.module_wants_them = !(sampler->config.flags & STACKWELL_FRAME_POINTERS);
	intake->runs.files = &intake->files;
	intake->finisher = finisher_create(sampler, &intake->tables);
	intake->stacks.tables = &intake->tables;
	intake->stacks.runs = &intake->runs;
	intake->stacks.namer = namer;
	return intake;
}

void intake_destroy(struct intake *intake)
{
	if (!intake)
		return;
	for (size_t i = 0; i < intake->sampler->rings.count; i++) {
		backlog_free(&intake->rings[i].backlog);
		ring_decoder_free(&intake->rings[i].decoder);
		for (size_t slot = 0; slot < ARRAY_SIZE(intake->rings[i].nodes); slot++)
			vector_free(&intake->rings[i].nodes[slot].nodes);
	}
	free(intake->rings);
	tally_free(&intake->tally);
	finisher_destroy(intake->finisher);
	runs_free(&intake->runs);
	tables_free(&intake->tables);
	code_files_free(&intake->files);
	spaces_forget(&intake->spaces);
	free(intake);
}

/* Returns the end, which a file that could not be read can change. */
static u8 note_broken_chain(struct intake *intake, const struct user_chain *chain, u8 end,
			    const struct origin *origin)
{
	u64 last = chain->words.count ? chain->words.items[0] : STACKWELL_MARKER_MIN;
	const struct code_file *file;
	const struct space *space;

	if (end == STACKWELL_END_TABLE_NOT_READY || end == STACKWELL_END_UNKNOWN_BOUNDS ||
	    end == STACKWELL_END_UNDER_LOCK) {
		/* The stack could not all be copied, so there is no telling which tables it needs.
		 */
		space = spaces_get(&intake->spaces, origin->space);
		if (space)
			tables_queue_space(&intake->tables, space, origin);
	}
	if (!end_blames_code(end) || word_is_marker(last))
		return end;
	if (!(last & STACKWELL_FRAME_IN_FILE)) {
		tally_blame(&intake->tally, 0, "generated code", 0);
		return end;
	}
	file = code_files_get(&intake->files, STACKWELL_FRAME_FILE(last), origin);
	if (!file)
		return end;
	tally_blame(&intake->tally, file->id, file->path, file->error);
	return file->error ? STACKWELL_END_FILE_UNREADABLE : end;
}

/* The module sends a space once it has come upon what could be a jitdump file. */
static void note_generated_code(struct intake *intake, const struct origin *origin)
{
	const struct space *space = spaces_get(&intake->spaces, origin->space);

	for (u32 i = 0; space && i < space->count; i++) {
		if (space->mappings[i].type == STACKWELL_MAPPING_ANONYMOUS) {
			runs_source(&intake->runs, space, origin);
			return;
		}
	}
}

/* Returns the number of frames. */
static u32 take_user_part(struct intake *intake, struct ring_state *ring,
			  const struct ring_sample *from, struct sample *to)
{
	const struct stackwell_sample *header = from->header;
	struct origin origin = { header->pid, header->space, header->isa, header->image };
	struct user_chain *chain = &ring->decoder.chains[from->slot];
	struct chain_nodes *nodes = &ring->nodes[from->slot];

	to->user_end = header->user_end;
	if (from->registers) {
		struct offline_chain walked = finisher_walk(intake->finisher, from, &origin);

		user_chain_replace(chain, walked.words, walked.nr_words);
		to->user_end = walked.end;
		intake->stacks.frames_done += walked.nr_words;
	} else if (header->user_end == STACKWELL_END_TABLE_NOT_READY && header->copy_end) {
		/* A copy was cut, and the thread had moved before a longer one could be made. */
		to->user_end = header->copy_end;
	} else if (header->slot == STACKWELL_NO_SLOT && !header->nr_user && header->ip &&
		   header->flags & STACKWELL_SAMPLE_USER) {
		user_chain_change(chain, 0, &header->ip, 1);
	}
	to->user_stack = stacks_user(&intake->stacks, chain, nodes, &origin);

	/* A frame pointer of 0 proves nothing in code that keeps none. */
	if (!intake->tables.module_wants_them && to->user_end == STACKWELL_END_WHOLE &&
	    nodes->root_has_caller)
		to->user_end = STACKWELL_END_BAD_FRAME;
	if (to->user_end > STACKWELL_END_WHOLE)
		to->user_end = note_broken_chain(intake, chain, to->user_end, &origin);
	if (origin.space && header->kind != STACKWELL_KIND_FUTEX)
		note_generated_code(intake, &origin);
	if (header->kind == STACKWELL_KIND_FUTEX)
		to->lock_location = code_files_variable(&intake->files, intake->stacks.writer,
							header->address, &origin);
	return chain->words.count - chain->nr_markers;
}

/* Returns the number of frames. */
static u32 take_kernel_part(struct intake *intake, const struct ring_sample *from,
			    struct sample *to)
{
	const struct stackwell_sample *header = from->header;
	u32 frames = header->nr_kernel;

	to->kernel_end = header->kernel_end;
	if (!frames) {
		frames = header->ip && !(header->flags & STACKWELL_SAMPLE_USER);
		to->kernel_stack = frames ? stacks_kernel(&intake->stacks, &header->ip, 1) : 0;
		return frames;
	}
	to->kernel_stack = stacks_kernel(&intake->stacks, from->kernel, frames);
	for (u32 i = 0; i < header->nr_kernel; i++)
		frames -= word_is_marker(from->kernel[i]);
	return frames;
}

static void take_sample(struct intake *intake, size_t index, const struct ring_sample *from)
{
	const struct stackwell_sample *header = from->header;
	struct writer *writer = intake->stacks.writer;
	struct thread thread = { .pid = header->pid, .tid = header->tid };
	struct sample sample = {
		.time = header->time,
		.weight = header->weight,
		.address = header->address,
		.cpu = intake->sampler->rings.items[index].cpu,
		.detail = header->detail,
		.flags = header->flags & RECORDED_FLAGS,
		.kind = header->kind,
	};
	bool keeps_runnable_apart = intake->sampler->config.flags & STACKWELL_OFF_CPU;
	u32 depth;

	if (header->kind == STACKWELL_KIND_EVENT)
		sample.detail = intake->sampler->event_of[header->detail];
	/* As for a kernel lock, the wait lasts until the thread runs. */
	if (!keeps_runnable_apart)
		sample.weight += header->runnable_ns;
	namer_set_time(intake->stacks.namer, header->time);
	depth = take_user_part(intake, &intake->rings[index], from, &sample);
	depth += take_kernel_part(intake, from, &sample);
	memcpy(thread.comm, header->comm, sizeof(header->comm));
	sample.thread = writer_thread(writer, &thread);
	if (header->kind == STACKWELL_KIND_LOCK)
		sample.lock_location =
			namer_kernel_variable(intake->stacks.namer, writer, header->address);
	writer_sample(writer, &sample);
	tally_add(&intake->tally, &sample, depth);

	if (header->runnable_ns && keeps_runnable_apart) {
		sample.kind = STACKWELL_KIND_RUNNABLE;
		sample.time += sample.weight;
		sample.weight = header->runnable_ns;
		sample.address = 0;
		sample.lock_location = 0;
		sample.detail = 0;
		writer_sample(writer, &sample);
		tally_add(&intake->tally, &sample, depth);
	}
}

bool intake_is_behind(const struct intake *intake)
{
	return intake->backlog_room < BACKLOG_BYTES;
}

int intake_drain(struct intake *intake, size_t index, u64 head)
{
	u64 enough = intake->stacks.frames_done + WORK_PER_TURN, size, taken = 0;
	struct ring_state *ring = &intake->rings[index];
	bool is_slow = false;
	const u8 *records;

	if (ring->backlog.position == head)
		return 0;
	records = backlog_peek(&ring->backlog, head, &size);
	while (taken < size && intake->stacks.frames_done < enough && !is_slow) {
		struct ring_sample sample;
		u32 length = ring_decode(&ring->decoder, records + taken, size - taken, &sample);

		if (!length)
			return fail("the ring of CPU %u holds a malformed record",
				    ring->backlog.ring->cpu);
		if (sample.header) {
			take_sample(intake, index, &sample);
			is_slow = sample.registers;
			intake->has_deep_copies |= is_slow && sample.nr_blocks > SHALLOW_BLOCKS;
		}
		intake->stacks.frames_done += WORK_PER_SAMPLE;
		taken += length;
	}
	backlog_advance(&ring->backlog, taken);
	for (size_t i = 0;
	     (is_slow || intake_is_behind(intake)) && i < intake->sampler->rings.count; i++)
		backlog_relieve_ring(&intake->rings[i].backlog);
	return ring->backlog.position != head;
}

void intake_sweep(struct intake *intake)
{
	spaces_forget(&intake->spaces);
	runs_sweep(&intake->runs);
	if (++intake->sweeps % SWEEPS_PER_FILE_CHECK == 0)
		code_files_sweep(&intake->files);
}
