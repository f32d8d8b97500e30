// SPDX-License-Identifier: GPL-2.0
#include "record/drain.h"

#include <string.h>

#include "base/message.h"
#include "base/text.h"
#include "events/fields.h"
#include "record/haste.h"
#include "record/stacks.h"
#include "record/thread_names.h"
#include "record/unwinder.h"
#include "record/wait_writer.h"
#include "record/waiting_sample.h"

#define MAX_WAITING_BYTES (64U << 20)
#define LARGE_COPIES_PER_RING 32
/* In frames. A sample counts as several. */
#define WORK_PER_TURN 16384
#define WORK_PER_SAMPLE 16
#define RECORDED_FLAGS                                                                      \
	(STACKWELL_SAMPLE_GUEST | STACKWELL_SAMPLE_ACQUIRED | STACKWELL_SAMPLE_UNFINISHED | \
	 STACKWELL_SAMPLE_INTERRUPT)

/* What goes with the chain of a slot. */
struct slot_state {
	struct merge merge;
	struct chain_nodes nodes;
};

/* Where a sample's user part is, or is to be put. */
struct user_part {
	struct user_chain *native;
	struct user_chain *runtime;
	struct slot_state *slot;
};

struct ring_state {
	u64 tail;
	u64 head; /* where this round ends */
	struct ring_decoder decoder;
	struct slot_state slots[STACKWELL_NR_SLOTS + 1];
};

struct drain {
	const struct sampler *sampler;
	struct catalog *catalog;
	struct sink *sink;
	struct record_summary *summary;
	struct unwinder *unwinder;
	struct ring_state *rings; /* as the sampler's */
	size_t next_ring;
	u32 tables_at_round[2]; /* how many there were when this round began, and the last */

	struct waiting_sample *waiting; /* oldest first */
	struct waiting_sample **waiting_end;
	struct waiting_sample **next_to_try; /* or NULL until a file has been read */
	size_t waiting_bytes;
	u64 nr_set_aside;
	struct user_chain waited_chain;
	struct user_chain waited_runtime;
	struct slot_state waited_slot;

	struct wait_writer waits;
	struct buffer fields;
	struct thread_names thread_names;
	struct stacks stacks;
};

struct drain *drain_create(const struct sampler *sampler, struct catalog *catalog,
			   struct sink *sink, struct record_summary *summary)
{
	struct drain *drain = xcalloc(1, sizeof(*drain));

	drain->sampler = sampler;
	drain->catalog = drain->stacks.catalog = drain->stacks.edges.catalog = catalog;
	drain->stacks.edges.generated.sampler = sampler;
	drain->sink = drain->stacks.sink = sink;
	drain->summary = summary;
	drain->waits = (struct wait_writer){ sink, summary, .flags = sampler->config.flags };
	drain->unwinder = unwinder_create(sampler, catalog);
	drain->rings = xcalloc(sampler->rings.count, sizeof(*drain->rings));
	drain->waiting_end = &drain->waiting;
	return drain;
}

static void remove_waiting(struct drain *drain, struct waiting_sample **link)
{
	struct waiting_sample *waiting = *link;

	*link = waiting->next;
	if (!*link)
		drain->waiting_end = link;
	drain->waiting_bytes -= waiting->size;
	free(waiting);
}

/* Returns the end, which a file that could not be read can change. */
static u8 note_broken_chain(struct drain *drain, const struct user_chain *chain, u8 end,
			    const struct raw_sample *sample)
{
	u64 last = chain->words.count ? chain->words.items[0] : STACKWELL_MARKER_MIN;
	const struct code_file *file;

	last = merge_plain_word(&drain->catalog->files.runtimes, last);
	/* What it lacked may be a table for the part that was not copied, unless one has come. */
	if ((end == STACKWELL_END_TABLE_NOT_READY || end == STACKWELL_END_UNKNOWN_BOUNDS ||
	     end == STACKWELL_END_UNDER_LOCK) &&
	    sample->tables_before == drain->catalog->files.nr_tables)
		catalog_queue_space(drain->catalog, &sample->origin);
	if (!end_blames_code(end) || word_is_marker(last))
		return end;
	if (!(last & STACKWELL_FRAME_IN_FILE)) {
		record_summary_blame(drain->summary, 0, "generated code", 0);
		return end;
	}
	file = files_get(&drain->catalog->files, STACKWELL_FRAME_FILE(last));
	if (!file)
		return end;
	record_summary_blame(drain->summary, file->id, file->path, file->error);
	return file->error ? STACKWELL_END_FILE_UNREADABLE : end;
}

/* This and the next few return NULL, or jobs that have to be done before they can finish. */
static const struct job_queue *name_futex(struct drain *drain, const struct raw_sample *from,
					  struct sample *to)
{
	const struct symbol_table *variables;
	struct code_address data;
	u64 code_offset;

	data = catalog_find_data(drain->catalog, to->address, &from->origin, &code_offset);
	if (!data.file)
		return NULL;
	variables = files_variables(&drain->catalog->files, data.file, &from->origin);
	if (!variables || !data.names)
		return if_awaited(&data.file->for_names);
	to->lock_location = sink_user_variable(drain->sink, &data, code_offset, variables);
	return NULL;
}

static const struct job_queue *walk_user_part(struct drain *drain, struct raw_sample *sample,
					      const struct user_part *part)
{
	struct offline_chain walked;
	const struct job_queue *awaited =
		unwinder_walk(drain->unwinder, &sample->ring, &sample->origin, &walked);
	const struct offline_runtime *runtime = unwinder_runtime(drain->unwinder);

	drain->stacks.frames_done += walked.nr_words;
	if (awaited)
		return awaited;
	/* A JVM has a dozen small libraries, and the first sample in each would end so. */
	if (walked.end == STACKWELL_END_RUNTIME_NOT_READY)
		catalog_queue_small_files(drain->catalog, &sample->origin);
	if (walked.has_joined)
		user_chain_set(part->native, sample->ring.callers, sample->ring.nr_callers);
	user_chain_replace(part->native, walked.has_joined ? sample->ring.nr_callers : 0,
			   walked.words, walked.nr_words);
	sample->user_end = walked.end;
	sample->ring.registers = NULL;
	if (runtime) {
		runtimes_describe(&drain->catalog->files.runtimes, runtime->part.number,
				  runtime->descriptions, runtime->descriptions_end);
		stacks_refresh(&drain->stacks);
		user_chain_replace(part->runtime, 0, runtime->words, runtime->nr_words);
		sample->runtime = runtime->part;
		sample->has_runtime = true;
	}
	return NULL;
}

static u32 count_kernel_frames(const struct ring_sample *sample)
{
	u32 frames = sample->header->nr_kernel;

	for (u32 i = 0; i < sample->header->nr_kernel; i++)
		frames -= word_is_marker(sample->kernel[i]);
	return frames;
}

static struct merged merge_user_part(struct drain *drain, const struct raw_sample *sample,
				     const struct user_part *part)
{
	const struct runtimes *runtimes = &drain->catalog->files.runtimes;
	u32 max_stack = drain->sampler->config.max_stack;

	if (!runtimes->generation)
		return (struct merged){ part->native,
					part->native->words.count - part->native->nr_markers,
					sample->user_end };
	return merge_chains(
		&part->slot->merge, runtimes,
		&(struct merge_request){
			.native = part->native,
			.runtime = sample->has_runtime ? part->runtime : NULL,
			.recipe = sample->runtime.number,
			.max_frames =
				max_stack - MIN(count_kernel_frames(&sample->ring), max_stack),
			.native_end = sample->user_end,
			.runtime_end = sample->runtime.end,
		});
}

static const struct job_queue *take_user_part(struct drain *drain, struct raw_sample *from,
					      const struct user_part *part, struct sample *to,
					      u32 *depth)
{
	const struct job_queue *awaited =
		from->ring.registers ? walk_user_part(drain, from, part) : NULL;
	const struct job_queue *awaited_for_lock = NULL;
	struct chain_nodes *nodes = &part->slot->nodes;
	const struct known_interpreter *known;
	struct merged merged;

	/* The module sends a space once it has come upon what could be a jitdump file. */
	if (to->kind == STACKWELL_KIND_FUTEX)
		awaited_for_lock = name_futex(drain, from, to);
	else if (from->origin.space)
		catalog_note_generated_code(drain->catalog, &from->origin);
	if (awaited)
		return awaited;
	merged = merge_user_part(drain, from, part);
	known = part->slot->merge.interpreter;
	nodes->has_code_recipe = known && known->recipe->flags & STACKWELL_RECIPE_STEPS_CODE;
	awaited = stacks_user(&drain->stacks, merged.chain, nodes, &from->origin, &to->user_stack);
	if (awaited || awaited_for_lock)
		return awaited ?: awaited_for_lock;

	*depth = merged.depth;
	to->user_end = stacks_user_end(&drain->stacks, nodes, merged.end);
	if (to->user_end > STACKWELL_END_WHOLE && from->user_end == merged.end)
		to->user_end = note_broken_chain(drain, part->native, to->user_end, from);
	return NULL;
}

/* Returns the number of frames. */
static u32 take_kernel_part(struct drain *drain, const struct ring_sample *from, struct sample *to)
{
	const struct stackwell_sample *header = from->header;
	u32 frames = header->nr_kernel;

	to->kernel_end = header->kernel_end;
	if (header->kind == STACKWELL_KIND_LOCK)
		to->lock_location = sink_kernel_variable(drain->sink, header->address);
	if (!frames) {
		frames = header->ip && !(header->flags & STACKWELL_SAMPLE_USER);
		to->kernel_stack = frames ? stacks_kernel(&drain->stacks, &header->ip, 1,
							  header->time, &to->kernel_end) :
					    0;
		return frames;
	}
	to->kernel_stack =
		stacks_kernel(&drain->stacks, from->kernel, frames, header->time, &to->kernel_end);
	return count_kernel_frames(from);
}

static const struct program_function *described_thread(const struct drain *drain,
						       const struct raw_sample *sample,
						       const struct user_chain *chain)
{
	const struct runtimes *runtimes = &drain->catalog->files.runtimes;
	const struct known_interpreter *known =
		sample->has_runtime ? runtimes->interpreters[sample->runtime.number] : NULL;

	if (!known || !(known->recipe->flags & STACKWELL_RECIPE_NAMES_CODE) || !chain->words.count)
		return NULL;
	return runtimes_function(runtimes, chain->words.items[0]);
}

static void write_event(struct drain *drain, const struct ring_sample *from, struct sample *sample,
			u32 depth)
{
	const struct stackwell_segment *data =
		ring_find_segment(from, STACKWELL_SEGMENT_EVENT_DATA);

	sample->detail = drain->sampler->event_of[sample->detail];
	if (data && drain->sampler->events) {
		const struct event *event = &drain->sampler->events[sample->detail];
		struct cursor bytes =
			cursor_over((const u8 *)(data + 1), MIN(data->address, data->size));

		drain->fields.count = 0;
		fields_print(event, bytes, &drain->fields);
		sample->fields = drain->fields.count ? text_string(&drain->fields) : NULL;
		sample->weight *= fields_weight(event, bytes);
	}
	writer_sample(drain->sink->writer, sample);
	record_summary_add(drain->summary, sample, depth);
}

static const struct job_queue *take_sample(struct drain *drain, struct raw_sample *from,
					   const struct user_part *part)
{
	const struct stackwell_sample *header = from->ring.header;
	struct thread thread = { .pid = header->pid, .tid = header->tid, .cgroup = from->cgroup };
	struct sample sample = {
		.time = header->time,
		.weight = header->weight,
		.address = header->address,
		.cpu = from->cpu,
		.detail = header->detail,
		.flags = header->flags & RECORDED_FLAGS,
		.kind = header->kind,
	};
	u32 depth = 0;
	const struct job_queue *awaited = take_user_part(drain, from, part, &sample, &depth);

	drain->stacks.frames_done += WORK_PER_SAMPLE;
	if (awaited)
		return awaited;
	depth += take_kernel_part(drain, &from->ring, &sample);
	memcpy(thread.comm, header->comm, sizeof(header->comm));
	thread_names_apply(&drain->thread_names, &thread,
			   described_thread(drain, from, part->runtime));
	sample.thread = writer_thread(drain->sink->writer, &thread);
	if (header->kind == STACKWELL_KIND_EVENT)
		write_event(drain, &from->ring, &sample, depth);
	else
		wait_writer_add(&drain->waits, &from->ring, &sample, depth);
	return NULL;
}

/* A wait for a lock that STOP has ended comes through another ring than its cgroup's path. */
static const char *find_cgroup(const struct drain *drain, const struct ring_state *ring, u64 id)
{
	const char *path = ring_cgroup_path(&ring->decoder, id);

	for (size_t i = 0; !path && id && i < drain->sampler->rings.count; i++)
		path = ring_cgroup_path(&drain->rings[i].decoder, id);
	return path;
}

static void take_record(struct drain *drain, struct ring_state *ring, struct raw_sample *sample)
{
	const struct stackwell_sample *header = sample->ring.header;
	const struct user_part part = {
		&ring->decoder.chains[sample->ring.slot],
		&ring->decoder.runtime_chains[sample->ring.runtime ? sample->ring.runtime_slot :
								     STACKWELL_NR_SLOTS],
		&ring->slots[sample->ring.slot],
	};
	const struct job_queue *awaited;
	struct waiting_sample *waiting;

	sample->origin = (struct origin){
		.pid = header->pid,
		.space_id = header->space,
		.space = header->space ? spaces_get(&drain->catalog->spaces, header->space) : NULL,
		.isa = header->isa,
		.image = header->image,
		.time = header->time,
	};
	sample->cgroup = find_cgroup(drain, ring, header->cgroup);
	sample->user_end = header->user_end;
	sample->has_runtime = sample->ring.runtime;
	if (sample->has_runtime) {
		sample->runtime = *sample->ring.runtime;
		runtimes_describe(&drain->catalog->files.runtimes, sample->runtime.number,
				  sample->ring.segments, sample->ring.end);
		stacks_refresh(&drain->stacks);
	}
	/* A copy was cut, and the thread had moved before a longer one could be made. */
	if (header->user_end == STACKWELL_END_TABLE_NOT_READY && header->copy_end)
		sample->user_end = header->copy_end;
	else if (!sample->ring.registers && header->slot == STACKWELL_NO_SLOT && !header->nr_user &&
		 header->ip && header->flags & STACKWELL_SAMPLE_USER)
		user_chain_change(part.native, 0, &header->ip, 1);
	awaited = take_sample(drain, sample, &part);
	if (!awaited)
		return;
	waiting = waiting_sample_create(sample, part.native, part.runtime);
	drain->waiting_bytes += waiting->size;
	waiting->number = drain->nr_set_aside++;
	waiting->awaited = awaited;
	*drain->waiting_end = waiting;
	drain->waiting_end = &waiting->next;
	drain->stacks.frames_done += waiting->size / 64;
}

/* Takes one turn's records from a ring. Returns 0, or -1 after reporting a malformed one. */
static int take_records(struct drain *drain, size_t index)
{
	const struct ring *ring = &drain->sampler->rings.items[index];
	u64 ring_size = drain->sampler->config.ring_size;
	u64 enough = drain->stacks.frames_done + WORK_PER_TURN;
	struct ring_state *state = &drain->rings[index];
	struct raw_sample sample = { .cpu = ring->cpu, .tables_before = drain->tables_at_round[1] };

	while (state->tail != state->head && drain->stacks.frames_done < enough) {
		u32 size =
			ring_decode(&state->decoder, ring->data + (state->tail & (ring_size - 1)),
				    MIN(state->head - state->tail, ring_size), &sample.ring);

		if (!size)
			return fail("the ring of CPU %u holds a malformed record", ring->cpu);
		if (size >= ring_size / LARGE_COPIES_PER_RING && sample.ring.header &&
		    sample.ring.registers)
			haste_begin();
		if (sample.ring.header)
			take_record(drain, state, &sample);
		drain->stacks.frames_done += size / 64;
		state->tail += size;
	}
	ring_release(ring, state->tail);
	return 0;
}

static void take_waiting(struct drain *drain)
{
	u64 enough = drain->stacks.frames_done + WORK_PER_TURN;
	const struct user_part part = { &drain->waited_chain, &drain->waited_runtime,
					&drain->waited_slot };
	struct waiting_sample **link = drain->next_to_try;

	while (*link && drain->stacks.frames_done < enough) {
		struct waiting_sample *waiting = *link;

		if (!if_awaited(waiting->awaited)) {
			struct raw_sample sample = waiting->sample;

			if (!sample.ring.registers)
				user_chain_set(part.native, sample.ring.callers,
					       sample.ring.nr_callers);
			user_chain_set(part.runtime, waiting->runtime_words,
				       waiting->nr_runtime_words);
			waiting->awaited = take_sample(drain, &sample, &part);
		}
		if (waiting->awaited)
			link = &waiting->next;
		else
			remove_waiting(drain, link);
	}
	drain->next_to_try = *link ? link : NULL;
}

bool drain_has_waiting(const struct drain *drain)
{
	return drain->waiting;
}

u64 drain_mark(const struct drain *drain)
{
	return drain->nr_set_aside;
}

bool drain_has_passed(const struct drain *drain, u64 mark)
{
	return !drain->waiting || drain->waiting->number >= mark;
}

bool drain_is_full(const struct drain *drain)
{
	return drain->waiting_bytes >= MAX_WAITING_BYTES;
}

void drain_end_epoch(struct drain *drain)
{
	wait_writer_flush(&drain->waits);
}

void drain_begin(struct drain *drain)
{
	wait_writer_next_round(&drain->waits, drain->waiting);
	for (size_t i = 0; i < drain->sampler->rings.count; i++)
		drain->rings[i].head = ring_head(&drain->sampler->rings.items[i]);
	drain->next_ring = 0;
	drain->tables_at_round[1] = drain->tables_at_round[0];
	drain->tables_at_round[0] = drain->catalog->files.nr_tables;
}

/* Skips the rings that are done. Returns whether one is left, and may be read now. */
static bool has_records(struct drain *drain)
{
	const struct ring_state *rings = drain->rings;
	size_t count = drain->sampler->rings.count;

	while (drain->next_ring < count &&
	       rings[drain->next_ring].tail == rings[drain->next_ring].head)
		drain->next_ring++;
	return drain->next_ring < count && !drain_is_full(drain);
}

int drain_continue(struct drain *drain)
{
	if (files_collect(&drain->catalog->files, drain_is_full(drain)))
		drain->next_to_try = &drain->waiting;
	stacks_refresh(&drain->stacks);
	if (drain->next_to_try)
		take_waiting(drain);
	if (has_records(drain) && take_records(drain, drain->next_ring))
		return -1;
	return drain->next_to_try || has_records(drain);
}
