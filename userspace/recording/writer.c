// SPDX-License-Identifier: GPL-2.0
#include "recording/writer.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/intern.h"
#include "recording/chunk_output.h"
#include "recording/sample_coding.h"

#define EPOCH_NS (30 * NSEC_PER_SEC)
/* Three different stacks of the greatest depth fit, and more where they share their roots. */
#define EPOCH_BYTES (16U << 20)
/* What an entry costs in a hash table that has just grown, with its place in an array. */
#define ENTRY_BYTES 64
#define FLUSH_SAMPLES 32768
#define FLUSH_BYTES (1U << 20)

/* All zeros at the start of an epoch, but for the unused entry 0 of the arrays. */
struct numbering {
	struct intern_set objects;
	struct intern_set threads;
	struct intern_set functions;
	VECTOR(u64) offsets; /* of each location */
	struct map locations;
	VECTOR(struct node) nodes;
	/* The nodes that do not directly follow their parent: about one for each new stack. */
	struct map branches;
	struct thread last_thread; /* its strings are in @threads */
	u32 last_thread_number;
	u32 last_named;
	VECTOR(u64) last_offsets; /* of each object */
	struct sample_coder samples;
	size_t field_bytes; /* which a reader may have to keep */
};

struct writer {
	struct chunk_output output;
	bool is_live;
	u64 epoch_start;
	struct numbering epoch;
	struct section_buffer info;
	struct section_buffer sections[SECTION_COUNT];
	u64 last_jit_end;
	u64 last_jit_since;
	struct buffer key;
};

static void encode_info(struct section_buffer *section, const struct recording_info *info)
{
	struct buffer *columns = section->columns;

	put_varint(&columns[INFO_FIXED], info->purpose);
	put_varint(&columns[INFO_FIXED], info->start_time);
	put_varint(&columns[INFO_FIXED], info->start_realtime);
	put_varint(&columns[INFO_EVENTS], info->nr_events);
	for (u32 i = 0; i < info->nr_events; i++) {
		put_string(&columns[INFO_EVENTS], info->events[i].name);
		put_varint(&columns[INFO_EVENTS], info->events[i].in_nanoseconds);
	}
	put_varint(&columns[INFO_PROPERTIES], info->nr_properties);
	for (u32 i = 0; i < info->nr_properties; i++) {
		put_string(&columns[INFO_PROPERTIES], info->properties[i].key);
		put_string(&columns[INFO_PROPERTIES], info->properties[i].value);
	}
}

static struct buffer *add_row(struct writer *writer, enum section_type type)
{
	writer->sections[type].rows++;
	return writer->sections[type].columns;
}

static void numbering_free(struct numbering *epoch)
{
	intern_set_free(&epoch->objects);
	intern_set_free(&epoch->threads);
	intern_set_free(&epoch->functions);
	vector_free(&epoch->offsets);
	map_free(&epoch->locations);
	vector_free(&epoch->nodes);
	map_free(&epoch->branches);
	vector_free(&epoch->last_offsets);
	*epoch = (struct numbering){ 0 };
}

/* Every epoch repeats the recording's description, so that none depends on another. */
static int begin_epoch(struct writer *writer, u64 now)
{
	struct buffer *columns = add_row(writer, SECTION_INFO);

	writer->epoch_start = now;
	*vector_push(&writer->epoch.offsets) = 0;
	*vector_push(&writer->epoch.last_offsets) = 0;
	*vector_push(&writer->epoch.nodes) = (struct node){ 0 };
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		put_bytes(&columns[i], writer->info.columns[i].items,
			  writer->info.columns[i].count);
	return chunk_output_write(&writer->output, CHUNK_EPOCH, writer->sections);
}

static void writer_destroy(struct writer *writer)
{
	int saved_errno = errno;

	for (size_t i = 0; i < SECTION_COUNT; i++)
		section_buffer_free(&writer->sections[i]);
	section_buffer_free(&writer->info);
	numbering_free(&writer->epoch);
	vector_free(&writer->key);
	chunk_output_deinit(&writer->output);
	free(writer);
	errno = saved_errno;
}

struct writer *writer_create(int fd, const char *name, const struct recording_info *info)
{
	struct writer *writer = xcalloc(1, sizeof(*writer));
	struct stat status;

	writer->is_live = !fstat(fd, &status) && !S_ISREG(status.st_mode);
	encode_info(&writer->info, info);
	chunk_output_init(&writer->output, fd, name);
	if (info->nr_events > LIMIT_EVENTS || info->nr_properties > LIMIT_PROPERTIES)
		chunk_output_refuse(&writer->output, "events or properties");
	if (begin_epoch(writer, info->start_time)) {
		writer_destroy(writer);
		return NULL;
	}
	return writer;
}

int writer_finish(struct writer *writer, u64 end_time)
{
	int result = writer_flush(writer) ? -1 : chunk_output_end(&writer->output, end_time);

	writer_destroy(writer);
	return result;
}

/* Numbers the row in @writer->key, and adds it to its section if it is new. */
static u32 intern_row(struct writer *writer, struct intern_set *set, enum section_type type)
{
	size_t known = set->strings.count;
	u32 number = intern(set, writer->key.items, writer->key.count);

	if (number > known)
		put_bytes(add_row(writer, type), writer->key.items, writer->key.count);
	return number;
}

u32 writer_object(struct writer *writer, const struct object *object)
{
	struct buffer *key = &writer->key;
	u32 number;

	key->count = 0;
	put_varint(key, object->kind);
	put_string(key, object->path);
	put_blob(key, object->build_id, MIN(object->build_id_size, BUILD_ID_MAX));
	put_varint(key, object->base);
	put_varint(key, (object->has_names ? OBJECT_HAS_NAMES : 0) |
				(object->is_interpreter ? OBJECT_IS_INTERPRETER : 0) |
				object->language << OBJECT_LANGUAGE_SHIFT |
				(object->is_inlined ? OBJECT_IS_INLINED : 0) |
				(object->is_guessed ? OBJECT_IS_GUESSED : 0) |
				(object->is_gap ? OBJECT_IS_GAP : 0));
	number = intern_row(writer, &writer->epoch.objects, SECTION_OBJECTS);
	if (number == writer->epoch.last_offsets.count)
		*vector_push(&writer->epoch.last_offsets) = 0;
	return number;
}

static bool texts_are_equal(const char *a, const char *b)
{
	return a && b ? !strcmp(a, b) : a == b;
}

static bool threads_are_equal(const struct thread *a, const struct thread *b)
{
	return a->tid == b->tid && a->pid == b->pid &&
	       !memcmp(a->comm, b->comm, sizeof(a->comm) - 1) &&
	       texts_are_equal(a->name, b->name) && texts_are_equal(a->cgroup, b->cgroup);
}

/* The copy of @text that put_string() has left before @end. */
static const char *kept_text(const char *end, const char *text)
{
	return text ? end - strnlen(text, LIMIT_STRING_BYTES) : NULL;
}

u32 writer_thread(struct writer *writer, const struct thread *thread)
{
	struct numbering *epoch = &writer->epoch;
	size_t known = epoch->threads.strings.count, name_at, name_end;
	struct buffer *key = &writer->key;
	const struct interned *kept;
	u32 number;

	if (epoch->last_thread_number && threads_are_equal(thread, &epoch->last_thread))
		return epoch->last_thread_number;
	key->count = 0;
	put_varint(key, thread->pid);
	put_varint(key, thread->tid);
	put_blob(key, thread->comm, strnlen(thread->comm, sizeof(thread->comm) - 1));
	name_at = key->count;
	put_string(key, thread->name);
	name_end = key->count;
	*vector_push(key) = '\0';
	put_string(key, thread->cgroup);
	number = intern(&epoch->threads, key->items, key->count);
	if (number > known) {
		struct buffer *columns = add_row(writer, SECTION_THREADS);

		put_bytes(&columns[THREAD_IDENTITY], key->items, name_at);
		put_string(&columns[THREAD_NAME], thread->name);
		put_string(&columns[THREAD_CGROUP], thread->cgroup);
	}
	kept = &epoch->threads.strings.items[number - 1];
	epoch->last_thread = *thread;
	epoch->last_thread.name = kept_text(kept->bytes + name_end, thread->name);
	epoch->last_thread.cgroup = kept_text(kept->bytes + kept->size, thread->cgroup);
	epoch->last_thread_number = number;
	return number;
}

u32 writer_location(struct writer *writer, const struct location *location)
{
	struct numbering *epoch = &writer->epoch;
	u32 tag = location->object << 1 | location->is_return;
	u32 *number = map_slot(&epoch->locations, location->offset, tag);

	if (!*number) {
		u64 *last_offset = &epoch->last_offsets.items[location->object];
		struct buffer *columns = add_row(writer, SECTION_LOCATIONS);

		put_varint(&columns[LOCATION_OBJECT], tag);
		put_varint(&columns[LOCATION_OFFSET], zigzag(location->offset - *last_offset));
		*last_offset = location->offset;
		*number = epoch->offsets.count;
		*vector_push(&epoch->offsets) = location->offset;
	}
	return *number;
}

static u32 add_node(struct writer *writer, u32 parent, u32 location)
{
	struct buffer *columns = add_row(writer, SECTION_NODES);
	u32 number = writer->epoch.nodes.count;

	put_varint(&columns[NODE_PARENT], parent == number - 1 ? 0 : parent + 1);
	put_varint(&columns[NODE_LOCATION], location);
	*vector_push(&writer->epoch.nodes) = (struct node){ parent, location };
	return number;
}

inline u32 writer_node(struct writer *writer, u32 parent, u32 location)
{
	struct numbering *epoch = &writer->epoch;
	const struct node *next = &epoch->nodes.items[parent + 1];
	u32 *number;

	if (parent + 1 == epoch->nodes.count)
		return add_node(writer, parent, location);
	if (next->parent == parent && next->location == location)
		return parent + 1;
	number = map_slot(&epoch->branches, location, parent);
	if (!*number)
		*number = add_node(writer, parent, location);
	return *number;
}

/* Under the newest node all are new, and each directly follows its parent. */
static u32 add_descendants(struct writer *writer, u32 *steps, size_t count)
{
	struct section_buffer *section = &writer->sections[SECTION_NODES];
	struct buffer *parents = &section->columns[NODE_PARENT];
	struct buffer *locations = &section->columns[NODE_LOCATION];
	size_t before = writer->epoch.nodes.count, added;
	u32 node = before - 1;
	struct node *nodes;
	u8 *to;

	vector_reserve(&writer->epoch.nodes, before + count);
	vector_reserve(parents, parents->count + count);
	vector_reserve(locations, locations->count + count * VARINT_MAX_SIZE);
	nodes = writer->epoch.nodes.items;
	to = locations->items + locations->count;
	for (u32 *end = steps + count; steps < end; *steps++ = node) {
		u32 location = *steps;

		if (!location)
			continue;
		nodes[node + 1] = (struct node){ node, location };
		node++;
		to = store_varint(to, location);
	}
	added = node + 1 - before;
	memset(parents->items + parents->count, 0, added);
	parents->count += added;
	locations->count = to - locations->items;
	section->rows += added;
	writer->epoch.nodes.count += added;
	return node;
}

u32 writer_path(struct writer *writer, u32 parent, u32 *steps, size_t count)
{
	for (; count; count--, *steps++ = parent) {
		if (parent + 1 == writer->epoch.nodes.count)
			return add_descendants(writer, steps, count);
		if (*steps)
			parent = writer_node(writer, parent, *steps);
	}
	return parent;
}

void writer_name(struct writer *writer, u32 location, const struct function_name *name)
{
	u8 flags =
		(name->name ? FUNCTION_HAS_NAME : 0) | (name->is_locking ? FUNCTION_IS_LOCKING : 0);
	struct buffer *columns = add_row(writer, SECTION_NAMES);
	struct numbering *epoch = &writer->epoch;
	size_t known = epoch->functions.strings.count;
	struct buffer *key = &writer->key;
	size_t text_size;
	u32 function;

	key->count = 0;
	put_varint(key, flags);
	put_string(key, name->name);
	text_size = key->count;
	put_varint(key, name->start);
	function = intern(&epoch->functions, key->items, key->count);

	put_varint(&columns[NAME_LOCATION], zigzag((u64)location - epoch->last_named));
	epoch->last_named = location;
	put_varint(&columns[NAME_FUNCTION], function > known ? 0 : function);
	if (function > known) {
		put_varint(&columns[NAME_START],
			   zigzag(epoch->offsets.items[location] - name->start));
		put_bytes(&columns[NAME_TEXT], key->items, text_size);
	}
}

static void flush_jit_names(struct writer *writer)
{
	chunk_output_write(&writer->output, CHUNK_JIT_NAMES, writer->sections);
	writer->last_jit_end = writer->last_jit_since = 0;
}

void writer_jit_name(struct writer *writer, u64 image, u64 start, u64 size, u64 since,
		     const char *name)
{
	struct buffer *columns = add_row(writer, SECTION_JIT_NAMES);

	put_varint(&columns[JIT_IMAGE], image);
	put_varint(&columns[JIT_START], zigzag(start - writer->last_jit_end));
	put_varint(&columns[JIT_SIZE], size);
	put_varint(&columns[JIT_SINCE], zigzag(since - writer->last_jit_since));
	put_string(&columns[JIT_TEXT], name);
	writer->last_jit_end = start + size;
	writer->last_jit_since = since;
	if (section_buffer_size(&writer->sections[SECTION_JIT_NAMES]) >= FLUSH_BYTES)
		flush_jit_names(writer);
}

void writer_sample(struct writer *writer, const struct sample *sample)
{
	struct buffer *columns = add_row(writer, SECTION_SAMPLES);
	size_t before = columns[SAMPLE_FIELDS].count;

	sample_encode(&writer->epoch.samples, columns, sample);
	writer->epoch.field_bytes += columns[SAMPLE_FIELDS].count - before;
}

static void add_count(struct writer *writer, unsigned int counter, u64 count)
{
	if (count) {
		struct buffer *column = add_row(writer, SECTION_LOSSES);

		put_varint(column, counter);
		put_varint(column, count);
	}
}

void writer_losses(struct writer *writer, const struct losses *losses)
{
	add_count(writer, COUNTER_THROTTLED, losses->throttled);
	add_count(writer, COUNTER_UNPAIRED_WAITS, losses->unpaired_waits);
	for (unsigned int i = 0; i < STACKWELL_LOST_COUNT; i++)
		add_count(writer, COUNTER_FIRST_LOSS + i, losses->lost[i]);
}

static size_t text_bytes(const struct numbering *epoch)
{
	return epoch->objects.total_bytes + epoch->functions.total_bytes +
	       epoch->threads.total_bytes + epoch->field_bytes;
}

static const char *passed_limit(const struct writer *writer)
{
	const struct numbering *epoch = &writer->epoch;

	if (writer->sections[SECTION_SAMPLES].rows > LIMIT_CHUNK_SAMPLES)
		return "samples in one chunk";
	if (epoch->objects.strings.count >= LIMIT_OBJECTS ||
	    epoch->threads.strings.count >= LIMIT_THREADS ||
	    epoch->functions.strings.count >= LIMIT_FUNCTIONS ||
	    epoch->offsets.count > LIMIT_LOCATIONS || epoch->nodes.count > LIMIT_NODES ||
	    text_bytes(epoch) > LIMIT_TEXT_BYTES)
		return "stacks or names in one epoch";
	return NULL;
}

int writer_flush(struct writer *writer)
{
	const char *limit = passed_limit(writer);
	/* Whoever watches a pipe gets a chunk at each flush, even an empty one. */
	bool must_write = writer->is_live;

	if (limit)
		return chunk_output_refuse(&writer->output, limit);
	if (writer->sections[SECTION_JIT_NAMES].rows)
		flush_jit_names(writer);
	for (size_t i = 0; i < SECTION_COUNT; i++)
		must_write |= writer->sections[i].rows != 0;
	if (!must_write && !writer->output.error)
		return 0;
	return chunk_output_write(&writer->output, CHUNK_EPOCH, writer->sections);
}

bool writer_wants_flush(const struct writer *writer)
{
	const struct section_buffer *sections = writer->sections;
	size_t bytes = sections[SECTION_NODES].columns[NODE_LOCATION].count +
		       sections[SECTION_NAMES].columns[NAME_TEXT].count +
		       sections[SECTION_SAMPLES].columns[SAMPLE_FIELDS].count;

	return sections[SECTION_SAMPLES].rows >= FLUSH_SAMPLES || bytes >= FLUSH_BYTES;
}

bool writer_epoch_is_full(const struct writer *writer, u64 now)
{
	const struct numbering *epoch = &writer->epoch;
	size_t entries = epoch->branches.count + epoch->locations.count +
			 2 * (epoch->objects.strings.count + epoch->threads.strings.count +
			      epoch->functions.strings.count);
	size_t bytes = entries * ENTRY_BYTES + epoch->nodes.count * sizeof(struct node) +
		       text_bytes(epoch);

	return bytes >= EPOCH_BYTES || now >= writer->epoch_start + EPOCH_NS;
}

/* Keeps room for as many nodes as there were: new pages cost about as much as filling them. */
static void numbering_clear(struct numbering *epoch)
{
	typeof(epoch->nodes) room = epoch->nodes;

	epoch->nodes.items = NULL;
	numbering_free(epoch);
	vector_trim(&room);
	room.count = 0;
	epoch->nodes = room;
}

int writer_next_epoch(struct writer *writer, u64 now)
{
	/* If this fails, so does begin_epoch(). */
	writer_flush(writer);
	numbering_clear(&writer->epoch);
	chunk_output_next_epoch(&writer->output);
	return begin_epoch(writer, now);
}

u64 writer_bytes_written(const struct writer *writer)
{
	return writer->output.bytes_written;
}
