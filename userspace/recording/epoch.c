// SPDX-License-Identifier: GPL-2.0
#include "recording/epoch.h"

#include "base/message.h"

void epoch_init(struct epoch *epoch)
{
	*epoch = (struct epoch){ 0 };
	*vector_push(&epoch->objects) = (struct object){ .path = "" };
	*vector_push(&epoch->locations) = (struct location){ 0 };
	*vector_push(&epoch->names) = (struct function_name){ 0 };
	*vector_push(&epoch->nodes) = (struct node){ 0 };
	*vector_push(&epoch->threads) = (struct thread){ 0 };
	*vector_push(&epoch->functions) = (struct function_name){ 0 };
	*vector_push(&epoch->location_numbers) = 0;
	*vector_push(&epoch->node_numbers) = 0;
	*vector_push(&epoch->last_offsets) = 0;
}

void epoch_deinit(struct epoch *epoch)
{
	vector_free(&epoch->objects);
	vector_free(&epoch->locations);
	vector_free(&epoch->names);
	vector_free(&epoch->nodes);
	vector_free(&epoch->threads);
	vector_free(&epoch->samples);
	vector_free(&epoch->location_numbers);
	vector_free(&epoch->node_numbers);
	vector_free(&epoch->functions);
	vector_free(&epoch->last_offsets);
	intern_set_free(&epoch->text);
}

void description_deinit(struct description *description)
{
	vector_free(&description->events);
	vector_free(&description->properties);
	intern_set_free(&description->text);
}

static const char *get_text(struct cursor *column, struct intern_set *text)
{
	struct cursor string = get_blob(column, LIMIT_STRING_BYTES);

	return intern_text(text, string.bytes, cursor_left(&string));
}

static void decode_info(struct description *description, struct section *section)
{
	struct cursor *properties = &section->columns[INFO_PROPERTIES];
	struct cursor *events = &section->columns[INFO_EVENTS];
	struct cursor *fixed = &section->columns[INFO_FIXED];
	struct recording_info *info = &description->info;

	description_deinit(description);
	info->purpose = get_below(fixed, PURPOSE_LOCK + 1);
	info->start_time = get_varint(fixed);
	info->start_realtime = get_varint(fixed);
	info->nr_events = get_below(events, LIMIT_EVENTS + 1);
	for (u32 i = 0; i < info->nr_events; i++) {
		struct recording_event *event = vector_push(&description->events);

		event->name = get_text(events, &description->text);
		event->in_nanoseconds = get_varint(events) & 1;
	}
	info->nr_properties = get_below(properties, LIMIT_PROPERTIES + 1);
	for (u32 i = 0; i < info->nr_properties; i++) {
		struct recording_property *property = vector_push(&description->properties);

		property->key = get_text(properties, &description->text);
		property->value = get_text(properties, &description->text);
	}
	info->events = description->events.items;
	info->properties = description->properties.items;
	description->is_known = !section_failed(section);
}

/* A language that a later release knows is shown as native code. */
static void take_object_flags(struct object *object, u64 flags)
{
	u8 language = flags >> OBJECT_LANGUAGE_SHIFT & OBJECT_LANGUAGE_MASK;

	object->has_names = flags & OBJECT_HAS_NAMES;
	object->is_interpreter = flags & OBJECT_IS_INTERPRETER;
	object->language = language < LANGUAGE_COUNT ? language : LANGUAGE_NONE;
	object->is_inlined = flags & OBJECT_IS_INLINED;
	object->is_guessed = flags & OBJECT_IS_GUESSED;
	object->is_gap = flags & OBJECT_IS_GAP;
}

static void decode_object(struct epoch *epoch, struct cursor *column)
{
	struct object *object = vector_push(&epoch->objects);
	struct cursor build_id;

	*object = (struct object){ .kind = get_below(column, OBJECT_JIT + 1) };
	object->path = get_text(column, &epoch->text);
	build_id = get_blob(column, BUILD_ID_MAX);
	object->build_id_size = cursor_left(&build_id);
	if (object->build_id_size)
		memcpy(object->build_id, build_id.bytes, object->build_id_size);
	object->base = get_varint(column);
	take_object_flags(object, get_varint(column));
	*vector_push(&epoch->last_offsets) = 0;
	epoch->has_jit |= object->kind == OBJECT_JIT;
}

static void decode_location(struct epoch *epoch, struct cursor *columns)
{
	u32 tag = get_below(&columns[LOCATION_OBJECT], 2 * epoch->objects.count);
	u64 *offset = &epoch->last_offsets.items[tag >> 1];

	*offset += unzigzag(get_varint(&columns[LOCATION_OFFSET]));
	*vector_push(&epoch->location_numbers) = epoch->locations.count;
	*vector_push(&epoch->locations) =
		(struct location){ .object = tag >> 1, .is_return = tag & 1, .offset = *offset };
	*vector_push(&epoch->names) = (struct function_name){ 0 };
}

static void decode_name(struct epoch *epoch, struct cursor *columns)
{
	u64 named = epoch->last_named + unzigzag(get_varint(&columns[NAME_LOCATION]));
	u32 function = get_below(&columns[NAME_FUNCTION], epoch->functions.count);
	u32 location;

	epoch->last_named =
		check_below(&columns[NAME_LOCATION], named, epoch->location_numbers.count);
	location = epoch->location_numbers.items[epoch->last_named];
	if (!function) {
		u64 distance = unzigzag(get_varint(&columns[NAME_START]));
		u64 flags = get_varint(&columns[NAME_TEXT]);
		const char *name = get_text(&columns[NAME_TEXT], &epoch->text);

		if (epoch->functions.count == LIMIT_FUNCTIONS) {
			columns[NAME_FUNCTION].failed = true;
			return;
		}
		function = epoch->functions.count;
		*vector_push(&epoch->functions) = (struct function_name){
			.name = flags & FUNCTION_HAS_NAME ? name : NULL,
			.start = epoch->locations.items[location].offset - distance,
			.is_locking = flags & FUNCTION_IS_LOCKING,
		};
	}
	if (location)
		epoch->names.items[location] = epoch->functions.items[function];
}

static void decode_node(struct epoch *epoch, struct cursor *columns)
{
	size_t known = epoch->node_numbers.count;
	u32 parent = get_below(&columns[NODE_PARENT], known + 1);
	u32 location = get_below(&columns[NODE_LOCATION], epoch->location_numbers.count);
	struct node node = {
		.parent = epoch->node_numbers.items[(parent ? parent : known) - 1],
		.location = epoch->location_numbers.items[location],
	};

	*vector_push(&epoch->node_numbers) = epoch->nodes.count;
	*vector_push(&epoch->nodes) = node;
}

/* NULL for an empty string, and for a column that earlier releases did not write. */
static const char *get_optional_text(struct cursor *column, struct intern_set *text)
{
	const char *string = cursor_left(column) ? get_text(column, text) : "";

	return *string ? string : NULL;
}

static void decode_thread(struct epoch *epoch, struct cursor *columns)
{
	struct thread *thread = vector_push(&epoch->threads);
	struct cursor *column = &columns[THREAD_IDENTITY];
	struct cursor comm;

	*thread = (struct thread){ .pid = get_u32(column) };
	thread->tid = get_u32(column);
	comm = get_blob(column, sizeof(thread->comm) - 1);
	if (cursor_left(&comm))
		memcpy(thread->comm, comm.bytes,
		       strnlen((const char *)comm.bytes, cursor_left(&comm)));
	thread->name = get_optional_text(&columns[THREAD_NAME], &epoch->text);
	thread->cgroup = get_optional_text(&columns[THREAD_CGROUP], &epoch->text);
}

static void decode_loss(struct epoch *epoch, struct cursor *column)
{
	u64 counter = get_varint(column);
	u64 count = get_varint(column);

	if (counter == COUNTER_THROTTLED)
		epoch->losses.throttled += count;
	else if (counter == COUNTER_UNPAIRED_WAITS)
		epoch->losses.unpaired_waits += count;
	else if (counter - COUNTER_FIRST_LOSS < STACKWELL_LOST_COUNT)
		epoch->losses.lost[counter - COUNTER_FIRST_LOSS] += count;
}

static void decode_samples(struct epoch *epoch, struct section *section, u32 nr_events)
{
	const struct sample_bounds bounds = {
		.events = nr_events,
		.locations = epoch->location_numbers.count,
		.nodes = epoch->node_numbers.count,
		.threads = epoch->threads.count,
		.text = &epoch->text,
	};

	vector_reserve(&epoch->samples, epoch->samples.count + section->rows);
	for (u64 row = 0; row < section->rows; row++) {
		struct sample *sample = &epoch->samples.items[epoch->samples.count++];

		sample_decode(&epoch->coder, section->columns, &bounds);
		*sample = epoch->coder.last;
		sample->user_stack = epoch->node_numbers.items[sample->user_stack];
		sample->kernel_stack = epoch->node_numbers.items[sample->kernel_stack];
		sample->waker.user_stack = epoch->node_numbers.items[sample->waker.user_stack];
		sample->waker.kernel_stack = epoch->node_numbers.items[sample->waker.kernel_stack];
		sample->lock_location = epoch->location_numbers.items[sample->lock_location];
	}
}

/* Returns false, after saying so, if the rows of @section would take its table past the limit. */
static bool within_limit(const struct epoch *epoch, const struct section *section, const char *file)
{
	const struct {
		const char *what;
		size_t count, limit;
	} tables[SECTION_COUNT] = {
		[SECTION_OBJECTS] = { "objects in an epoch", epoch->objects.count, LIMIT_OBJECTS },
		[SECTION_LOCATIONS] = { "locations in an epoch", epoch->location_numbers.count,
					LIMIT_LOCATIONS },
		[SECTION_NODES] = { "nodes in an epoch", epoch->node_numbers.count, LIMIT_NODES },
		[SECTION_THREADS] = { "threads in an epoch", epoch->threads.count, LIMIT_THREADS },
		[SECTION_SAMPLES] = { "samples in a chunk", epoch->samples.count,
				      LIMIT_CHUNK_SAMPLES },
	};
	size_t limit = tables[section->type].limit;

	if (!limit || section->rows <= limit - tables[section->type].count)
		return true;
	fail("%s has more %s than the limit of %zu", file, tables[section->type].what, limit);
	return false;
}

enum decoded epoch_decode(struct epoch *epoch, struct description *description,
			  const struct buffer *raw, const char *file)
{
	static void (*const row_decoders[SECTION_COUNT])(struct epoch *, struct cursor *) = {
		[SECTION_OBJECTS] = decode_object, [SECTION_LOCATIONS] = decode_location,
		[SECTION_NAMES] = decode_name,	   [SECTION_NODES] = decode_node,
		[SECTION_THREADS] = decode_thread, [SECTION_LOSSES] = decode_loss,
	};
	struct cursor chunk = cursor_over(raw->items, raw->count);
	struct section section;

	epoch->samples.count = 0;
	epoch->losses = (struct losses){ 0 };
	while (section_next(&chunk, &section)) {
		if (!section.type || section.type >= SECTION_COUNT)
			continue;
		if (!within_limit(epoch, &section, file))
			return PAST_LIMIT;
		/* Every row has a byte in the first column, so work is bounded by size. */
		if (section.rows > cursor_left(&section.columns[0]))
			return MALFORMED;
		if (section.type == SECTION_INFO && !description->is_known)
			decode_info(description, &section);
		else if (section.type == SECTION_SAMPLES)
			decode_samples(epoch, &section, description->info.nr_events);
		for (u64 row = 0; row_decoders[section.type] && row < section.rows; row++)
			row_decoders[section.type](epoch, section.columns);
		if (section_failed(&section))
			return MALFORMED;
	}
	if (epoch->text.total_bytes > LIMIT_TEXT_BYTES) {
		fail("%s has more bytes of names in an epoch than the limit of %u", file,
		     LIMIT_TEXT_BYTES);
		return PAST_LIMIT;
	}
	return chunk.failed || !description->is_known ? MALFORMED : DECODED;
}
