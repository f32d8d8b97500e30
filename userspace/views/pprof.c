// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <string.h>

/* The numbers of the fields. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_TIME = 9,
	PROFILE_DURATION,
	PROFILE_PERIOD_TYPE,
	PROFILE_PERIOD,
	PROFILE_COMMENT,
};
enum {
	VALUE_TYPE_TYPE = 1,
	VALUE_TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_STRING,
	LABEL_NUMBER,
	LABEL_UNIT
};
enum {
	MAPPING_ID = 1,
	MAPPING_START,
	MAPPING_LIMIT,
	MAPPING_OFFSET,
	MAPPING_FILE,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS,
	MAPPING_HAS_FILES,
	MAPPING_HAS_LINES,
	MAPPING_HAS_INLINES,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_ADDRESS,
	LOCATION_LINE
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_SYSTEM_NAME,
	FUNCTION_FILE
};

#define WIRE_BYTES 2
#define PAGE_MASK 0xfffULL

struct mapping {
	u64 lowest;
	u64 limit; /* 0 while no location is in it */
	bool has_names; /* other than those of stubs, which even a stripped file has */
	bool has_lines;
	bool has_inlines;
};

struct pprof {
	struct profile *profile;
	struct buffer *out;
	struct buffer message, part; /* a message being made, and one that is inside it */
	struct intern_set strings, functions;
	/* A location is a path in this tree: inlined frames, and then the one that holds them. */
	struct tree locations;
	u32 *plain_locations; /* of each frame, where nothing is inlined into it */
	struct mapping *mappings; /* of each object */
};

static void put_number(struct buffer *message, u32 field, u64 value)
{
	if (!value)
		return;
	put_varint(message, field << 3);
	put_varint(message, value);
}

static void put_field(struct buffer *message, u32 field, const void *bytes, size_t size)
{
	put_varint(message, field << 3 | WIRE_BYTES);
	put_varint(message, size);
	put_bytes(message, bytes, size);
}

/* Empties @inner. */
static void put_message(struct buffer *message, u32 field, struct buffer *inner)
{
	put_field(message, field, inner->items, inner->count);
	inner->count = 0;
}

static u32 string_index(struct pprof *pprof, const char *string)
{
	return intern(&pprof->strings, string, strlen(string)) - 1;
}

static void put_string_index(struct pprof *pprof, struct buffer *message, u32 field,
			     const char *string)
{
	put_number(message, field, string_index(pprof, string));
}

static void put_value_type(struct pprof *pprof, u32 field, const char *type, const char *unit)
{
	put_string_index(pprof, &pprof->message, VALUE_TYPE_TYPE, type);
	put_string_index(pprof, &pprof->message, VALUE_TYPE_UNIT, unit);
	put_message(pprof->out, field, &pprof->message);
}

static void put_description(struct pprof *pprof)
{
	const struct summary *summary = &pprof->profile->stream.summary;
	const char *type = summary->in_nanoseconds ? show_names[summary->show] : summary->event;
	const char *unit = summary->in_nanoseconds ? "nanoseconds" : "count";
	AUTO_FREE struct buffer comments = { 0 };

	put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, type, unit);
	put_value_type(pprof, PROFILE_PERIOD_TYPE, type, unit);
	put_number(pprof->out, PROFILE_PERIOD,
		   summary->show == SHOW_CPU && summary->samples ?
			   summary->weight / summary->samples :
			   1);
	put_number(pprof->out, PROFILE_TIME, summary->start_realtime);
	put_number(pprof->out, PROFILE_DURATION, summary->duration);
	summary_describe(summary, "", &comments);
	text_string(&comments);
	for (char *rest = (char *)comments.items; rest && *rest;)
		put_string_index(pprof, pprof->out, PROFILE_COMMENT, strsep(&rest, "\n"));
}

static void put_label(struct pprof *pprof, const char *key, u32 field, u64 value)
{
	put_string_index(pprof, &pprof->part, LABEL_KEY, key);
	put_number(&pprof->part, field, value);
	/* A 0 is left out of a message, and pprof drops a label that then has nothing. */
	if (!value)
		put_string_index(pprof, &pprof->part, LABEL_UNIT, key);
	put_message(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

/* The inlined functions of a runtime's program each have an address of their own. */
static bool is_inlined_into(const struct view_frame *frame, const struct view_frame *caller)
{
	if (!frame->inlining)
		return false;
	if (frame_is_programs(frame))
		return caller->kind == frame->kind && caller->object;
	return caller->object == frame->object && caller->address == frame->address;
}

/* Returns the id of the location that begins at *@node, and moves that on to its caller. */
static u32 take_location(struct pprof *pprof, u32 *node)
{
	const struct tree_node *nodes = pprof->profile->tree.nodes.items;
	u32 first = nodes[*node].frame, location = pprof->plain_locations[first];
	const struct view_frame *frame, *caller = NULL;

	if (location) {
		*node = nodes[*node].parent;
		return location;
	}
	do {
		frame = caller ?: frames_get(&pprof->profile->frames, first);
		location = tree_child(&pprof->locations, location, nodes[*node].frame);
		*node = nodes[*node].parent;
		caller = frames_get(&pprof->profile->frames, nodes[*node].frame);
	} while (is_inlined_into(frame, caller));
	tree_add(&pprof->locations, location, &(struct tally){ 0 });
	if (!frames_get(&pprof->profile->frames, first)->inlining)
		pprof->plain_locations[first] = location;
	return location;
}

static void put_sample(struct pprof *pprof, const struct stack *stack)
{
	const struct tree_node *nodes = pprof->profile->tree.nodes.items;
	const struct view_frame *group;
	u32 node = stack->node;

	while (nodes[node].parent)
		put_varint(&pprof->part, take_location(pprof, &node));
	put_message(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
	put_varint(&pprof->part, stack->tally.count);
	put_varint(&pprof->part, stack->tally.weight);
	put_message(&pprof->message, SAMPLE_VALUES, &pprof->part);
	group = frames_get(&pprof->profile->frames, nodes[node].frame);
	put_label(pprof, "comm", LABEL_STRING, string_index(pprof, group->name));
	if (group->symbol)
		put_label(pprof, "thread", LABEL_STRING, string_index(pprof, group->symbol));
	put_label(pprof, "pid", LABEL_NUMBER, group->pid);
	put_label(pprof, "tid", LABEL_NUMBER, group->tid);
	put_message(pprof->out, PROFILE_SAMPLE, &pprof->message);
}

static u32 function_id(struct pprof *pprof, const struct view_frame *frame)
{
	const char *symbol = frame->symbol && *frame->symbol ? frame->symbol : frame->name;
	/* pprof takes such a name for C++ if it is the symbol too, and erases what is in brackets.
	 */
	bool is_at_risk =
		symbol == frame->name && (strpbrk(symbol, "<>[]") || strstr(symbol, "::"));
	const u32 strings[] = { string_index(pprof, frame->name),
				string_index(pprof, is_at_risk ? "" : symbol),
				string_index(pprof, frame->file ?: "") };

	return intern(&pprof->functions, strings, sizeof(strings));
}

/* Recordings hold offsets in files, not addresses, so each file gets a range of its own. */
static u64 load_address(const struct pprof *pprof, u32 object)
{
	u64 kind = frames_object(&pprof->profile->frames, object)->kind;

	return kind == OBJECT_FILE || kind == OBJECT_VDSO ? (u64)object << 36 : 0;
}

static void put_location(struct pprof *pprof, u32 id, frame_list *frames)
{
	const struct tree_node *nodes = pprof->locations.nodes.items;
	const struct view_frame *frame = frames_get(&pprof->profile->frames, nodes[id].frame);
	struct mapping *mapping = &pprof->mappings[frame->object];

	put_number(&pprof->message, LOCATION_ID, id);
	if (frame->object) {
		u64 address = frame->address - (frame->is_return && frame->address);

		mapping->lowest = mapping->limit ? MIN(mapping->lowest, address) : address;
		mapping->limit = MAX(mapping->limit, address + 1);
		put_number(&pprof->message, LOCATION_MAPPING, frame->object);
		put_number(&pprof->message, LOCATION_ADDRESS,
			   load_address(pprof, frame->object) + address);
	}
	for (u32 node = id; node; node = nodes[node].parent)
		*vector_push(frames) = nodes[node].frame;
	while (frames->count) {
		frame = frames_get(&pprof->profile->frames, frames->items[--frames->count]);
		mapping->has_names |= frame->is_named && !strstr(frame->name, "@plt");
		mapping->has_lines |= frame->line != 0;
		mapping->has_inlines |= frame->inlining != NOT_INLINED;
		put_number(&pprof->part, LINE_FUNCTION, function_id(pprof, frame));
		put_number(&pprof->part, LINE_NUMBER, frame->line);
		put_message(&pprof->message, LOCATION_LINE, &pprof->part);
	}
	put_message(pprof->out, PROFILE_LOCATION, &pprof->message);
}

static void put_mapping(struct pprof *pprof, u32 id)
{
	const struct view_object *object = frames_object(&pprof->profile->frames, id);
	const struct mapping *mapping = &pprof->mappings[id];
	u64 base = load_address(pprof, id), start = mapping->lowest & ~PAGE_MASK;
	struct buffer *message = &pprof->message;

	put_number(message, MAPPING_ID, id);
	put_number(message, MAPPING_START, base + start);
	put_number(message, MAPPING_LIMIT, base + mapping->limit);
	put_number(message, MAPPING_OFFSET, base ? start : 0);
	put_string_index(pprof, message, MAPPING_FILE, object->path);
	put_string_index(pprof, message, MAPPING_BUILD_ID, object->build_id);
	put_number(message, MAPPING_HAS_FUNCTIONS,
		   mapping->has_names || object->kind != OBJECT_FILE);
	put_number(message, MAPPING_HAS_FILES, mapping->has_lines);
	put_number(message, MAPPING_HAS_LINES, mapping->has_lines);
	put_number(message, MAPPING_HAS_INLINES, mapping->has_inlines);
	put_message(pprof->out, PROFILE_MAPPING, message);
}

/* pprof takes the first mapping for the program, so libraries and the kernel come later. */
static void put_mappings(struct pprof *pprof)
{
	const struct frame_table *frames = &pprof->profile->frames;

	for (int programs = 1; programs >= 0; programs--) {
		for (u32 id = 1; id <= frames->objects.strings.count; id++) {
			const struct view_object *object = frames_object(frames, id);
			bool is_program =
				object->kind == OBJECT_FILE && !strstr(object->dso, ".so");

			if (pprof->mappings[id].limit && is_program == programs)
				put_mapping(pprof, id);
		}
	}
}

static void put_functions_and_strings(struct pprof *pprof)
{
	for (size_t i = 0; i < pprof->functions.strings.count; i++) {
		const u32 *strings = (const void *)pprof->functions.strings.items[i].bytes;

		put_number(&pprof->message, FUNCTION_ID, i + 1);
		put_number(&pprof->message, FUNCTION_NAME, strings[0]);
		put_number(&pprof->message, FUNCTION_SYSTEM_NAME, strings[1]);
		put_number(&pprof->message, FUNCTION_FILE, strings[2]);
		put_message(pprof->out, PROFILE_FUNCTION, &pprof->message);
	}
	for (size_t i = 0; i < pprof->strings.strings.count; i++) {
		const struct interned *string = &pprof->strings.strings.items[i];

		put_field(pprof->out, PROFILE_STRING, string->bytes, string->size);
	}
}

void pprof_write(struct profile *profile, struct output *output)
{
	static struct pprof pprof;
	AUTO_FREE frame_list frames = { 0 };

	pprof = (struct pprof){ .profile = profile, .out = &output->text };
	tree_init(&pprof.locations);
	pprof.plain_locations = xcalloc(frames_limit(&profile->frames), sizeof(u32));
	pprof.mappings = xcalloc(profile->frames.objects.strings.count + 1, sizeof(struct mapping));
	string_index(&pprof, "");
	put_description(&pprof);
	for (size_t i = 0; i < profile->tree.stacks.count && output_if_full(output); i++)
		put_sample(&pprof, &profile->tree.stacks.items[i]);
	for (size_t i = 0; i < pprof.locations.stacks.count; i++)
		put_location(&pprof, pprof.locations.stacks.items[i].node, &frames);
	put_mappings(&pprof);
	put_functions_and_strings(&pprof);
}
