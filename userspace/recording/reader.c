// SPDX-License-Identifier: GPL-2.0
#include "recording/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/sort.h"
#include "recording/jit_stacks.h"

#define MAX_DAMAGE_WARNINGS 5
#define LONGEST_END_CHUNK (CHUNK_HEADER_SIZE + VARINT_MAX_SIZE)

struct reader {
	char *name;
	struct chunk_input input;
	ZSTD_DCtx *epoch_stream;
	ZSTD_DCtx *side_stream;
	struct buffer raw;
	struct description description;

	struct epoch epoch;
	u32 epoch_number;
	u32 next_index;
	bool is_skipping; /* until an epoch begins */
	bool starts_epoch;
	bool has_unseen_batch; /* the one that reader_open_fd() read for the description */

	struct jit_names jit_names;
	struct jit_stacks jit_stacks;
	u64 jit_names_read_to; /* an offset in the file */

	unsigned int nr_damages;
	bool damage_is_reported; /* since the last good batch */
	bool expects_no_end;
	bool has_ended;
	u64 end_time;
};

static void report_damage(struct reader *reader, const struct chunk *chunk)
{
	if (!reader->input.quiet && !reader->damage_is_reported &&
	    reader->nr_damages++ < MAX_DAMAGE_WARNINGS)
		warning("%s is damaged near byte %llu; the rest of that epoch may be missing",
			reader->name, chunk->offset);
	reader->damage_is_reported = true;
}

static bool add_jit_names(struct reader *reader, const struct chunk *chunk)
{
	bool was_full = reader->jit_names.is_full;

	if (chunk->offset < reader->jit_names_read_to)
		return true;
	ZSTD_DCtx_reset(reader->side_stream, ZSTD_reset_session_only);
	if (!chunk_expand(chunk, reader->side_stream, &reader->raw) ||
	    !jit_names_decode(&reader->jit_names, &reader->raw))
		return false;
	reader->jit_names_read_to = chunk->offset + 1;
	if (reader->jit_names.is_full && !was_full)
		warning("%s has more names of generated code than the limit; the later ones are left out",
			reader->name);
	return true;
}

/* Runtimes often write their maps last, so a file is searched for those before it is read. */
static int read_jit_names_ahead(struct reader *reader)
{
	struct chunk_input ahead = { .fd = reader->input.fd, .name = reader->name, .quiet = true };
	off_t start = lseek(ahead.fd, 0, SEEK_CUR);
	struct stat status;
	struct chunk chunk;

	if (start < 0 || fstat(ahead.fd, &status) || !S_ISREG(status.st_mode))
		return 0;
	if (!chunk_input_start(&ahead)) {
		while (chunk_input_next(&ahead, &chunk) > 0 && chunk.type != CHUNK_END) {
			if (chunk.type == CHUNK_JIT_NAMES && !add_jit_names(reader, &chunk))
				report_damage(reader, &chunk);
		}
	}
	chunk_input_deinit(&ahead);
	return lseek(ahead.fd, start, SEEK_SET) < 0 ? fail("cannot read %s: %m", reader->name) : 0;
}

static bool is_in_sequence(const struct reader *reader, const struct chunk *chunk)
{
	return chunk->epoch == reader->epoch_number && chunk->index == reader->next_index;
}

static void begin_epoch(struct reader *reader, const struct chunk *chunk)
{
	if (chunk->epoch != reader->epoch_number + reader->next_index)
		report_damage(reader, chunk);
	epoch_deinit(&reader->epoch);
	epoch_init(&reader->epoch);
	jit_stacks_deinit(&reader->jit_stacks);
	ZSTD_DCtx_reset(reader->epoch_stream, ZSTD_reset_session_only);
	reader->epoch_number = chunk->epoch;
	reader->next_index = 0;
	reader->is_skipping = false;
	reader->starts_epoch = true;
}

/* Returns 1 if the chunk makes a batch, 0 if it is passed over, or -1. */
static int read_epoch_chunk(struct reader *reader, const struct chunk *chunk)
{
	struct epoch *epoch = &reader->epoch;
	enum decoded decoded = MALFORMED;

	if (!chunk->index)
		begin_epoch(reader, chunk);
	if (!reader->is_skipping && is_in_sequence(reader, chunk) &&
	    chunk_expand(chunk, reader->epoch_stream, &reader->raw))
		decoded = epoch_decode(epoch, &reader->description, &reader->raw, reader->name);
	if (decoded == PAST_LIMIT)
		return -1;
	if (decoded == MALFORMED) {
		report_damage(reader, chunk);
		reader->is_skipping = true;
		return 0;
	}
	reader->next_index++;
	reader->damage_is_reported = false;
	sort_by_address(epoch->samples.items, epoch->samples.count, sizeof(struct sample));
	if (epoch->has_jit && !jit_stacks_apply(&reader->jit_stacks, epoch, &reader->jit_names))
		return fail("%s has more frames of renamed code in an epoch than the limit of %u",
			    reader->name, LIMIT_JIT_COPIES);
	reader->end_time = MAX(reader->end_time, reader->description.info.start_time);
	for (size_t i = 0; i < epoch->samples.count; i++) {
		const struct sample *sample = &epoch->samples.items[i];
		u64 end =
			sample->time + (sample->kind == STACKWELL_KIND_EVENT ? 0 : sample->weight);

		reader->end_time = MAX(reader->end_time, end);
	}
	return 1;
}

static void read_end(struct reader *reader, const struct chunk *chunk)
{
	struct cursor payload = cursor_over(chunk->payload, chunk->size);
	u64 end_time = get_varint(&payload);

	if (payload.failed || !is_in_sequence(reader, chunk))
		report_damage(reader, chunk);
	if (!payload.failed)
		reader->end_time = end_time;
	/* Whoever writes to a pipe may keep it open. */
	if (!reader->input.quiet && lseek(reader->input.fd, 0, SEEK_CUR) >= 0 &&
	    chunk_input_has_more(&reader->input))
		warning("%s goes on after the end of its recording; give several files with several -i",
			reader->name);
}

/* Decodes the next batch into @reader->epoch. Returns 1, 0 at the end, or -1. */
static int read_batch(struct reader *reader)
{
	while (!reader->has_ended) {
		struct chunk chunk;
		int result = chunk_input_next(&reader->input, &chunk);

		if (result <= 0) {
			if (!result && reader->description.is_known && !reader->expects_no_end)
				warning("%s is incomplete (still being written, its recorder killed, its disk full, or the file cut); showing what it holds",
					reader->name);
			reader->has_ended = true;
			return result;
		}
		if (chunk.follows_damage)
			report_damage(reader, &chunk);
		if (chunk.type == CHUNK_EPOCH) {
			result = read_epoch_chunk(reader, &chunk);
			reader->has_ended = result < 0;
			if (result)
				return result;
		} else if (chunk.type == CHUNK_JIT_NAMES && !add_jit_names(reader, &chunk)) {
			report_damage(reader, &chunk);
		} else if (chunk.type == CHUNK_END) {
			read_end(reader, &chunk);
			reader->has_ended = true;
		}
	}
	return 0;
}

int reader_next(struct reader *reader, struct batch *batch)
{
	const struct epoch *epoch = &reader->epoch;
	int result = reader->has_unseen_batch ? 1 : read_batch(reader);

	if (result <= 0)
		return result;
	*batch = (struct batch){
		.starts_epoch = reader->starts_epoch,
		.objects = epoch->objects.items,
		.nr_objects = epoch->objects.count,
		.locations = epoch->locations.items,
		.names = epoch->names.items,
		.nr_locations = epoch->locations.count,
		.nodes = epoch->nodes.items,
		.nr_nodes = epoch->nodes.count,
		.threads = epoch->threads.items,
		.nr_threads = epoch->threads.count,
		.samples = epoch->samples.items,
		.nr_samples = epoch->samples.count,
		.losses = epoch->losses,
	};
	reader->starts_epoch = reader->has_unseen_batch = false;
	return 1;
}

static ZSTD_DCtx *create_stream(void)
{
	ZSTD_DCtx *stream = check_allocation(ZSTD_createDCtx());

	ZSTD_DCtx_setParameter(stream, ZSTD_d_windowLogMax, LIMIT_WINDOW_LOG);
	return stream;
}

static struct reader *create_reader(int fd, const char *name)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->name = xstrdup(name);
	reader->input = (struct chunk_input){ .fd = fd, .name = reader->name };
	reader->epoch_stream = create_stream();
	reader->side_stream = create_stream();
	reader->is_skipping = true;
	return reader;
}

struct reader *reader_open_fd(int fd, const char *name)
{
	struct reader *reader = create_reader(fd, name);
	int result = -1;

	if (!read_jit_names_ahead(reader) && !chunk_input_start(&reader->input))
		result = read_batch(reader);
	if (result > 0) {
		reader->has_unseen_batch = true;
		return reader;
	}
	if (!result)
		fail("%s is cut short or damaged before its first sample; nothing in it can be read",
		     name);
	reader_close(reader);
	return NULL;
}

struct reader *reader_open(const char *path)
{
	bool is_stdin = !strcmp(path, "-");
	int fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) :
			    open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0) {
		fail("cannot open %s: %m%s", path,
		     errno == ENOENT ? "; `stackwell record` makes a recording, and -i names one" :
				       "");
		return NULL;
	}
	return reader_open_fd(fd, is_stdin ? "standard input" : path);
}

void reader_expect_no_end(struct reader *reader)
{
	reader->expects_no_end = true;
}

void reader_close(struct reader *reader)
{
	if (!reader)
		return;
	if (reader->nr_damages > MAX_DAMAGE_WARNINGS)
		warning("%s is damaged in %u places in all", reader->name, reader->nr_damages);
	jit_stacks_deinit(&reader->jit_stacks);
	jit_names_deinit(&reader->jit_names);
	epoch_deinit(&reader->epoch);
	description_deinit(&reader->description);
	vector_free(&reader->raw);
	ZSTD_freeDCtx(reader->epoch_stream);
	ZSTD_freeDCtx(reader->side_stream);
	chunk_input_deinit(&reader->input);
	close(reader->input.fd);
	free(reader->name);
	free(reader);
}

const struct recording_info *reader_info(const struct reader *reader)
{
	return &reader->description.info;
}

const char *recording_property(const struct recording_info *info, const char *key)
{
	for (u32 i = 0; i < info->nr_properties; i++) {
		if (!strcmp(info->properties[i].key, key))
			return info->properties[i].value;
	}
	return "";
}

u64 reader_end_time(const struct reader *reader)
{
	return reader->end_time;
}

struct recording_extent reader_extent(const struct reader *reader)
{
	const struct recording_info *info = reader_info(reader);

	return (struct recording_extent){ info->start_time, info->start_realtime,
					  MAX(reader->end_time, info->start_time), info->purpose };
}

static void read_end_ahead(struct reader *reader)
{
	struct chunk_input tail = { .fd = reader->input.fd, .quiet = true };
	off_t place = lseek(tail.fd, 0, SEEK_CUR);
	struct chunk chunk;

	if (lseek(tail.fd, -LONGEST_END_CHUNK, SEEK_END) >= 0 &&
	    chunk_input_next(&tail, &chunk) > 0 && chunk.type == CHUNK_END) {
		read_end(reader, &chunk);
		reader->has_ended = true;
	}
	chunk_input_deinit(&tail);
	lseek(tail.fd, place, SEEK_SET);
}

bool reader_survey(int fd, const char *name, struct recording_extent *extent)
{
	struct reader *reader = create_reader(fd, name);
	bool is_recording;

	reader->input.quiet = reader->expects_no_end = true;
	is_recording = !chunk_input_start(&reader->input) && read_batch(reader) > 0;
	if (is_recording) {
		read_end_ahead(reader);
		while (read_batch(reader) > 0)
			continue;
		*extent = reader_extent(reader);
	}
	reader_close(reader);
	return is_recording;
}
