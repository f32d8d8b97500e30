// SPDX-License-Identifier: GPL-2.0
/* The attributes' names are those of the semantic conventions 1.43, where they have one. */
#include "views/otlp.h"

#include "base/cgroup_path.h"
#include "base/protobuf.h"

/* The numbers of the fields, a message to a paragraph. */
enum {
	REQUEST_RESOURCE_PROFILES = 1,
	REQUEST_DICTIONARY,

	RESOURCE_PROFILES_RESOURCE = 1,
	RESOURCE_PROFILES_SCOPE_PROFILES,

	RESOURCE_ATTRIBUTE = 1,

	SCOPE_PROFILES_SCOPE = 1,
	SCOPE_PROFILES_PROFILE,

	SCOPE_NAME = 1,
	SCOPE_VERSION,

	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_TIME,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_ID,
	PROFILE_ATTRIBUTES = 11,

	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT,

	SAMPLE_STACK = 1,
	SAMPLE_ATTRIBUTES,
	SAMPLE_VALUES = 4,

	STACK_LOCATIONS = 1,

	LOCATION_MAPPING = 1,
	LOCATION_ADDRESS,
	LOCATION_LINE,
	LOCATION_ATTRIBUTES,

	LINE_FUNCTION = 1,
	LINE_NUMBER,

	FUNCTION_NAME = 1,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE,

	MAPPING_START = 1,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_ATTRIBUTES,

	LINK_TRACE_ID = 1,
	LINK_SPAN_ID,

	ATTRIBUTE_KEY = 1,
	ATTRIBUTE_VALUE,

	VALUE_STRING = 1,
	VALUE_INTEGER = 3,
};

/* The fields of the dictionary. */
enum table {
	MAPPINGS = 1,
	LOCATIONS,
	FUNCTIONS,
	LINKS,
	STRINGS,
	ATTRIBUTES,
	STACKS,
	END_OF_TABLES,
};

#define TRACE_ID_SIZE 16
#define SPAN_ID_SIZE 8

/* One request in the making. */
struct encoder {
	struct otlp *otlp;
	struct frame_table *frames;
	struct intern_set tables[END_OF_TABLES]; /* of encoded entries */
	struct map location_indices;
	size_t next, end; /* in otlp->stacks */
	size_t room; /* in bytes, less what the samples so far take */
};

/* Returns the index of @entry in a table, and empties it. */
static u32 add_entry(struct encoder *encoder, enum table table, struct buffer *entry)
{
	u32 index = intern(&encoder->tables[table], entry->items, entry->count) - 1;

	entry->count = 0;
	return index;
}

static void put_string_index(struct encoder *encoder, struct buffer *message, u32 field,
			     const char *string)
{
	proto_put_number(message, field,
			 intern(&encoder->tables[STRINGS], string, strlen(string)) - 1);
}

/* Adds to @indices that of an attribute, which is @number if @text is NULL. */
static void add_attribute(struct encoder *encoder, struct buffer *indices, const char *key,
			  const char *text, u64 number)
{
	AUTO_FREE struct buffer attribute = { 0 }, value = { 0 };

	if (text)
		proto_put_string(&value, VALUE_STRING, text);
	else
		proto_put_chosen_number(&value, VALUE_INTEGER, number);
	put_string_index(encoder, &attribute, ATTRIBUTE_KEY, key);
	proto_put_message(&attribute, ATTRIBUTE_VALUE, &value);
	put_varint(indices, add_entry(encoder, ATTRIBUTES, &attribute));
}

static u32 mapping_index(struct encoder *encoder, u32 number)
{
	const struct export_mapping *range = &encoder->otlp->locations.mappings[number];
	const struct view_object *object = frames_object(encoder->frames, number);
	AUTO_FREE struct buffer mapping = { 0 }, attributes = { 0 };

	proto_put_number(&mapping, MAPPING_START, range->start);
	proto_put_number(&mapping, MAPPING_LIMIT, range->limit);
	proto_put_number(&mapping, MAPPING_OFFSET, range->file_offset);
	put_string_index(encoder, &mapping, MAPPING_FILE, object->path);
	if (*object->build_id)
		add_attribute(encoder, &attributes, "process.executable.build_id.gnu",
			      object->build_id, 0);
	proto_put_message(&mapping, MAPPING_ATTRIBUTES, &attributes);
	return add_entry(encoder, MAPPINGS, &mapping);
}

static void put_line(struct encoder *encoder, struct buffer *location,
		     const struct view_frame *frame)
{
	AUTO_FREE struct buffer function = { 0 }, line = { 0 };

	put_string_index(encoder, &function, FUNCTION_NAME,
			 frame_lasting_name(encoder->frames, frame));
	put_string_index(encoder, &function, FUNCTION_SYSTEM_NAME,
			 frame->shape ? "" : frame_system_name(frame));
	put_string_index(encoder, &function, FUNCTION_FILE, frame->file ?: "");
	proto_put_number(&line, LINE_FUNCTION, add_entry(encoder, FUNCTIONS, &function));
	proto_put_number(&line, LINE_NUMBER, frame->line);
	proto_put_message(location, LOCATION_LINE, &line);
}

static u32 add_location(struct encoder *encoder, u32 number)
{
	/* Marks are no code, and have no type. */
	static const char *const types[FRAME_GROUP] = {
		[FRAME_USER] = "native",     [FRAME_KERNEL] = "kernel", [FRAME_JIT] = "native",
		[FRAME_PYTHON] = "cpython",  [FRAME_RUBY] = "ruby",	[FRAME_JAVA] = "jvm",
		[FRAME_JAVASCRIPT] = "v8js",
	};
	const struct locations *locations = &encoder->otlp->locations;
	AUTO_FREE struct buffer location = { 0 }, attributes = { 0 };
	AUTO_FREE frame_list frames = { 0 };
	const struct view_frame *frame = locations_frames(locations, number, &frames);

	if (frame->object)
		proto_put_number(&location, LOCATION_MAPPING,
				 mapping_index(encoder, frame->object));
	proto_put_number(&location, LOCATION_ADDRESS, locations_address(locations, frame));
	while (frames.count)
		put_line(encoder, &location,
			 frames_get(encoder->frames, frames.items[--frames.count]));
	if (types[frame->kind])
		add_attribute(encoder, &attributes, "profile.frame.type", types[frame->kind], 0);
	if (frame->shape)
		add_attribute(encoder, &attributes, "stackwell.recursion", frame->name, 0);
	proto_put_message(&location, LOCATION_ATTRIBUTES, &attributes);
	return add_entry(encoder, LOCATIONS, &location);
}

/* Moves *@node from a leaf to its group. */
static u32 stack_index(struct encoder *encoder, u32 *node)
{
	const struct tree_node *nodes = encoder->otlp->profile->tree.nodes.items;
	AUTO_FREE struct buffer stack = { 0 }, indices = { 0 };

	while (nodes[*node].parent) {
		u32 location = locations_take(&encoder->otlp->locations, node);
		u32 *index = map_slot(&encoder->location_indices, location, 0);

		*index = *index ?: add_location(encoder, location);
		put_varint(&indices, *index);
	}
	proto_put_message(&stack, STACK_LOCATIONS, &indices);
	return add_entry(encoder, STACKS, &stack);
}

/* Returns the number of recorded samples that it stands for. */
static u64 put_sample(struct encoder *encoder, struct buffer *profile,
		      const struct otlp_stack *listed)
{
	const struct tree *tree = &encoder->otlp->profile->tree;
	const struct stack *stack = &tree->stacks.items[listed->index];
	AUTO_FREE struct buffer sample = { 0 }, packed = { 0 };
	const struct view_frame *group;
	u32 node = stack->node;

	proto_put_number(&sample, SAMPLE_STACK, stack_index(encoder, &node));
	group = frames_get(encoder->frames, tree->nodes.items[node].frame);
	if (listed->series < SERIES_LOST) {
		add_attribute(encoder, &packed, "process.pid", NULL, group->pid);
		add_attribute(encoder, &packed, "thread.id", NULL, group->tid);
		add_attribute(encoder, &packed, "thread.name", group_thread_name(group), 0);
		proto_put_message(&sample, SAMPLE_ATTRIBUTES, &packed);
	}
	put_varint(&packed, stack->tally.weight);
	proto_put_message(&sample, SAMPLE_VALUES, &packed);
	encoder->room -= MIN(encoder->room, sample.count);
	proto_put_message(profile, PROFILE_SAMPLE, &sample);
	return stack->tally.count;
}

/* The next stack, or NULL at the end or when the request has surely grown too large. */
static const struct otlp_stack *next_stack(const struct encoder *encoder)
{
	size_t size = 0;

	for (enum table table = MAPPINGS; table < END_OF_TABLES; table++)
		size += encoder->tables[table].total_bytes;
	if (encoder->next == encoder->end || size > encoder->room)
		return NULL;
	return &encoder->otlp->stacks.items[encoder->next];
}

static void put_value_type(struct encoder *encoder, struct buffer *profile, u32 field,
			   const char *type, const char *unit)
{
	AUTO_FREE struct buffer value_type = { 0 };

	put_string_index(encoder, &value_type, VALUE_TYPE_TYPE, type);
	put_string_index(encoder, &value_type, VALUE_TYPE_UNIT, unit);
	proto_put_message(profile, field, &value_type);
}

/* The same stacks have the same id when they are sent again, so a receiver can tell. */
static void put_profile_id(const struct encoder *encoder, struct buffer *profile, const char *type,
			   size_t first)
{
	const struct otlp *otlp = encoder->otlp;
	AUTO_FREE char *identity = xasprintf("%zu %zu %llx %llx %s %s", first, encoder->next,
					     otlp->start, otlp->digest, type, otlp->host);
	const u64 id[] = { hash_text(identity, 1), hash_text(identity, otlp->digest) };

	proto_put_bytes(profile, PROFILE_ID, id, sizeof(id));
}

/* Of the stacks from @first, the next one, that have its resource and its series. */
static void put_profile(struct encoder *encoder, struct buffer *scope,
			const struct otlp_stack *first)
{
	static const char *const types[] = { [SERIES_IDLE] = "idle",
					     [SERIES_LOST] = "lost_samples",
					     [SERIES_THROTTLED] = "throttlings" };
	const struct otlp *otlp = encoder->otlp;
	const struct summary *summary = &otlp->profile->stream.summary;
	bool is_weighed = first->series < SERIES_LOST;
	AUTO_FREE char *weighed = summary_value_type(summary, true);
	const char *type = types[first->series] ?: weighed;
	const char *unit = is_weighed ? summary_value_unit(summary) : "count";
	AUTO_FREE struct buffer profile = { 0 }, attributes = { 0 };
	const struct otlp_stack *stack = first;
	u64 samples = 0;

	put_value_type(encoder, &profile, PROFILE_SAMPLE_TYPE, type, unit);
	do {
		samples += put_sample(encoder, &profile, stack);
		encoder->next++;
		stack = next_stack(encoder);
	} while (stack && stack->series == first->series && !strcmp(stack->cgroup, first->cgroup));
	proto_put_fixed64(&profile, PROFILE_TIME, otlp->start);
	proto_put_number(&profile, PROFILE_DURATION, otlp->end - otlp->start);
	put_value_type(encoder, &profile, PROFILE_PERIOD_TYPE, type, unit);
	proto_put_number(&profile, PROFILE_PERIOD, is_weighed ? summary_period(summary) : 1);
	put_profile_id(encoder, &profile, type, first - otlp->stacks.items);
	if (is_weighed)
		add_attribute(encoder, &attributes, "stackwell.samples", NULL, samples);
	proto_put_message(&profile, PROFILE_ATTRIBUTES, &attributes);
	proto_put_message(scope, SCOPE_PROFILES_PROFILE, &profile);
}

static const char *architecture_name(const char *machine)
{
	static const char *const names[][2] = {
		{ "x86_64", "amd64" },
		{ "aarch64", "arm64" },
		{ "armv7l", "arm32" },
		{ "ppc64le", "ppc64" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(machine, names[i][0]))
			return names[i][1];
	}
	return machine;
}

/* Of labels with one key the last counts, and is left out if it is empty. */
static void put_labels(struct buffer *resource, const label_list *labels)
{
	AUTO_FREE struct buffer attribute = { 0 }, value = { 0 };

	for (size_t i = 0; i < labels->count; i++) {
		const struct otlp_label *label = &labels->items[i];
		size_t later = i + 1;

		while (later < labels->count && strcmp(labels->items[later].key, label->key) != 0)
			later++;
		if (later < labels->count || !*label->value)
			continue;
		proto_put_string(&value, VALUE_STRING, label->value);
		proto_put_string(&attribute, ATTRIBUTE_KEY, label->key);
		proto_put_message(&attribute, ATTRIBUTE_VALUE, &value);
		proto_put_message(resource, RESOURCE_ATTRIBUTE, &attribute);
	}
}

static char *service_name(const char *unit)
{
	if (ends_with(unit, strlen(unit), ".service"))
		return xstrndup(unit, strrchr(unit, '.') - unit);
	return xstrdup("unknown_service");
}

static void describe_resource(const struct otlp *otlp, const char *cgroup,
			      const struct cgroup_parts *parts, struct buffer *resource)
{
	AUTO_FREE char *service = service_name(parts->unit);
	/* The conventions want the line of /proc/PID/cgroup. */
	AUTO_FREE char *line = xasprintf("%s%s", *cgroup ? "0::" : "", cgroup);
	const struct otlp_label own[] = {
		{ "service.name", service },
		{ "host.name", otlp->host },
		{ "host.arch", architecture_name(otlp->architecture) },
		{ "os.type", "linux" },
		{ "os.version", otlp->kernel },
		{ "process.linux.cgroup", line },
		{ "systemd.unit.name", parts->unit },
		{ "container.id", parts->container },
		{ "k8s.pod.uid", parts->pod },
	};
	AUTO_FREE label_list labels = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		*vector_push(&labels) = own[i];
	for (size_t i = 0; i < otlp->options->labels.count; i++)
		*vector_push(&labels) = otlp->options->labels.items[i];
	put_labels(resource, &labels);
}

/* Of the stacks from @stack, the next one, that have its cgroup. */
static void put_resource(struct encoder *encoder, struct buffer *request,
			 const struct otlp_stack *stack)
{
	AUTO_FREE struct buffer resource = { 0 }, scope = { 0 }, part = { 0 };
	const char *cgroup = stack->cgroup;
	struct cgroup_parts parts;

	cgroup_path_split(cgroup, &parts);
	describe_resource(encoder->otlp, cgroup, &parts, &part);
	encoder->room -= MIN(encoder->room, part.count);
	proto_put_message(&resource, RESOURCE_PROFILES_RESOURCE, &part);
	proto_put_string(&part, SCOPE_NAME, "stackwell");
	proto_put_string(&part, SCOPE_VERSION, STACKWELL_VERSION);
	proto_put_message(&scope, SCOPE_PROFILES_SCOPE, &part);
	do {
		put_profile(encoder, &scope, stack);
		stack = next_stack(encoder);
	} while (stack && !strcmp(stack->cgroup, cgroup));
	proto_put_message(&resource, RESOURCE_PROFILES_SCOPE_PROFILES, &scope);
	proto_put_message(request, REQUEST_RESOURCE_PROFILES, &resource);
}

/* Each table begins with an empty entry, which for links should have ids of zeros. */
static void begin_tables(struct encoder *encoder)
{
	static const u8 zeros[TRACE_ID_SIZE];
	AUTO_FREE struct buffer entry = { 0 };

	proto_put_bytes(&entry, LINK_TRACE_ID, zeros, TRACE_ID_SIZE);
	proto_put_bytes(&entry, LINK_SPAN_ID, zeros, SPAN_ID_SIZE);
	add_entry(encoder, LINKS, &entry);
	for (enum table table = MAPPINGS; table < END_OF_TABLES; table++) {
		if (table != LINKS)
			add_entry(encoder, table, &entry);
	}
}

/* Like otlp_encode(), but it stops only after it has passed @max_size. */
static size_t encode_roughly(struct otlp *otlp, size_t first, size_t count, size_t max_size,
			     struct buffer *request)
{
	struct encoder encoder = {
		.otlp = otlp,
		.frames = &otlp->profile->frames,
		.next = first,
		.end = first + count,
		.room = max_size,
	};
	AUTO_FREE struct buffer dictionary = { 0 };

	request->count = 0;
	begin_tables(&encoder);
	for (const struct otlp_stack *stack = count ? &otlp->stacks.items[first] : NULL; stack;
	     stack = next_stack(&encoder))
		put_resource(&encoder, request, stack);
	for (enum table table = MAPPINGS; table < END_OF_TABLES; table++) {
		proto_put_table(&dictionary, table, &encoder.tables[table]);
		intern_set_free(&encoder.tables[table]);
	}
	proto_put_message(request, REQUEST_DICTIONARY, &dictionary);
	map_free(&encoder.location_indices);
	return encoder.next - first;
}

size_t otlp_encode(struct otlp *otlp, size_t first, size_t max_count, size_t max_size,
		   struct buffer *request)
{
	size_t count = MIN(max_count, otlp->stacks.count - first);

	for (;;) {
		count = encode_roughly(otlp, first, count, max_size, request);
		if (request->count <= max_size || count <= 1)
			return count;
		count = MAX((u64)count * max_size / request->count, 1);
	}
}
