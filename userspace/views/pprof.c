// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <stdio.h>

#include "base/cgroup_path.h"
#include "base/protobuf.h"
#include "views/locations.h"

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

struct pprof {
	struct profile *profile;
	bool for_store;
	struct buffer *out;
	struct buffer message, part; /* a message being made, and one that is inside it */
	struct intern_set strings, functions;
	struct locations locations;
	u32 *mapping_ids; /* of each object. Parca wants each kind of id to count from 1. */
	u32 labelled_group;
	struct buffer labels; /* of that group's samples */
};

static u32 string_index(struct pprof *pprof, const char *string)
{
	return intern(&pprof->strings, string, strlen(string)) - 1;
}

static void put_string_index(struct pprof *pprof, struct buffer *message, u32 field,
			     const char *string)
{
	proto_put_number(message, field, string_index(pprof, string));
}

static void put_value_type(struct pprof *pprof, u32 field, const char *type, const char *unit)
{
	put_string_index(pprof, &pprof->message, VALUE_TYPE_TYPE, type);
	put_string_index(pprof, &pprof->message, VALUE_TYPE_UNIT, unit);
	proto_put_message(pprof->out, field, &pprof->message);
}

static void put_description(struct pprof *pprof)
{
	const struct summary *summary = &pprof->profile->stream.summary;
	AUTO_FREE char *type = summary_value_type(summary, pprof->for_store);
	AUTO_FREE struct buffer comments = { 0 };

	put_value_type(pprof, PROFILE_SAMPLE_TYPE, "samples", "count");
	put_value_type(pprof, PROFILE_SAMPLE_TYPE, type, summary_value_unit(summary));
	put_value_type(pprof, PROFILE_PERIOD_TYPE, type, summary_value_unit(summary));
	proto_put_number(pprof->out, PROFILE_PERIOD, summary_period(summary));
	proto_put_number(pprof->out, PROFILE_TIME, summary->start_realtime);
	proto_put_number(pprof->out, PROFILE_DURATION, summary->duration);
	summary_describe(summary, "", &comments);
	text_string(&comments);
	for (char *rest = (char *)comments.items; rest && *rest;)
		put_string_index(pprof, pprof->out, PROFILE_COMMENT, strsep(&rest, "\n"));
}

/* Leaves out a label whose @text is NULL or empty. */
static void add_text_label(struct pprof *pprof, const char *key, const char *text)
{
	if (!text || !*text)
		return;
	put_string_index(pprof, &pprof->part, LABEL_KEY, key);
	put_string_index(pprof, &pprof->part, LABEL_STRING, text);
	proto_put_message(&pprof->labels, SAMPLE_LABEL, &pprof->part);
}

static void add_number_label(struct pprof *pprof, const char *key, u32 value)
{
	char digits[16];

	/* Pyroscope drops a label that is a number. */
	if (pprof->for_store) {
		snprintf(digits, sizeof(digits), "%u", value);
		add_text_label(pprof, key, digits);
		return;
	}
	put_string_index(pprof, &pprof->part, LABEL_KEY, key);
	proto_put_number(&pprof->part, LABEL_NUMBER, value);
	/* A 0 is left out of a message, and pprof drops a label that then has nothing. */
	if (!value)
		put_string_index(pprof, &pprof->part, LABEL_UNIT, key);
	proto_put_message(&pprof->labels, SAMPLE_LABEL, &pprof->part);
}

static void make_labels(struct pprof *pprof, const struct view_frame *group)
{
	struct cgroup_parts parts;

	cgroup_path_split(group_cgroup(group), &parts);
	pprof->labels.count = 0;
	add_text_label(pprof, "comm", group->name);
	add_text_label(pprof, "thread", group->symbol);
	add_number_label(pprof, "pid", group->pid);
	add_number_label(pprof, "tid", group->tid);
	add_text_label(pprof, "cgroup", group_cgroup(group));
	add_text_label(pprof, "systemd_unit", parts.unit);
	add_text_label(pprof, "container_id", parts.container);
	add_text_label(pprof, "pod_uid", parts.pod);
}

static void put_sample(struct pprof *pprof, const struct stack *stack)
{
	const struct tree_node *nodes = pprof->profile->tree.nodes.items;
	u32 node = stack->node;

	while (nodes[node].parent)
		put_varint(&pprof->part, locations_take(&pprof->locations, &node));
	proto_put_message(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
	put_varint(&pprof->part, stack->tally.count);
	put_varint(&pprof->part, stack->tally.weight);
	proto_put_message(&pprof->message, SAMPLE_VALUES, &pprof->part);
	if (node != pprof->labelled_group)
		make_labels(pprof, frames_get(&pprof->profile->frames, nodes[node].frame));
	pprof->labelled_group = node;
	put_bytes(&pprof->message, pprof->labels.items, pprof->labels.count);
	proto_put_message(pprof->out, PROFILE_SAMPLE, &pprof->message);
}

static u32 function_id(struct pprof *pprof, const struct view_frame *frame)
{
	const char *name =
		pprof->for_store ? frame_lasting_name(&pprof->profile->frames, frame) : frame->name;
	const u32 strings[] = {
		string_index(pprof, name),
		string_index(pprof, name == frame->name ? frame_system_name(frame) : ""),
		string_index(pprof, frame->file ?: ""),
	};

	return intern(&pprof->functions, strings, sizeof(strings));
}

static void put_location(struct pprof *pprof, u32 id, frame_list *frames)
{
	const struct view_frame *frame = locations_frames(&pprof->locations, id, frames);

	proto_put_number(&pprof->message, LOCATION_ID, id);
	proto_put_number(&pprof->message, LOCATION_MAPPING, pprof->mapping_ids[frame->object]);
	proto_put_number(&pprof->message, LOCATION_ADDRESS,
			 locations_address(&pprof->locations, frame));
	while (frames->count) {
		frame = frames_get(&pprof->profile->frames, frames->items[--frames->count]);
		proto_put_number(&pprof->part, LINE_FUNCTION, function_id(pprof, frame));
		proto_put_number(&pprof->part, LINE_NUMBER, frame->line);
		proto_put_message(&pprof->message, LOCATION_LINE, &pprof->part);
	}
	proto_put_message(pprof->out, PROFILE_LOCATION, &pprof->message);
}

static void put_mapping(struct pprof *pprof, u32 number)
{
	const struct view_object *object = frames_object(&pprof->profile->frames, number);
	const struct export_mapping *mapping = &pprof->locations.mappings[number];
	struct buffer *message = &pprof->message;

	proto_put_number(message, MAPPING_ID, pprof->mapping_ids[number]);
	proto_put_number(message, MAPPING_START, mapping->start);
	proto_put_number(message, MAPPING_LIMIT, mapping->limit);
	proto_put_number(message, MAPPING_OFFSET, mapping->file_offset);
	put_string_index(pprof, message, MAPPING_FILE, object->path);
	put_string_index(pprof, message, MAPPING_BUILD_ID, object->build_id);
	proto_put_number(message, MAPPING_HAS_FUNCTIONS,
			 mapping->has_names || object->kind != OBJECT_FILE);
	proto_put_number(message, MAPPING_HAS_FILES, mapping->has_lines);
	proto_put_number(message, MAPPING_HAS_LINES, mapping->has_lines);
	proto_put_number(message, MAPPING_HAS_INLINES, mapping->has_inlines);
	proto_put_message(pprof->out, PROFILE_MAPPING, message);
}

/* pprof takes the first mapping for the program, so libraries and the kernel come later. */
static void put_mappings(struct pprof *pprof)
{
	const struct frame_table *frames = &pprof->profile->frames;
	u32 count = 0;

	for (int programs = 1; programs >= 0; programs--) {
		for (u32 number = 1; number <= frames->objects.strings.count; number++) {
			const struct view_object *object = frames_object(frames, number);
			bool is_program =
				object->kind == OBJECT_FILE && !strstr(object->dso, ".so");

			if (!pprof->locations.mappings[number].limit || is_program != programs)
				continue;
			pprof->mapping_ids[number] = ++count;
			put_mapping(pprof, number);
		}
	}
}

static void put_functions_and_strings(struct pprof *pprof)
{
	for (size_t i = 0; i < pprof->functions.strings.count; i++) {
		const u32 *strings = (const void *)pprof->functions.strings.items[i].bytes;

		proto_put_number(&pprof->message, FUNCTION_ID, i + 1);
		proto_put_number(&pprof->message, FUNCTION_NAME, strings[0]);
		proto_put_number(&pprof->message, FUNCTION_SYSTEM_NAME, strings[1]);
		proto_put_number(&pprof->message, FUNCTION_FILE, strings[2]);
		proto_put_message(pprof->out, PROFILE_FUNCTION, &pprof->message);
	}
	proto_put_table(pprof->out, PROFILE_STRING, &pprof->strings);
}

void pprof_write(struct profile *profile, bool for_store, struct output *output)
{
	static struct pprof pprof;
	AUTO_FREE frame_list frames = { 0 };

	pprof = (struct pprof){ .profile = profile, .for_store = for_store, .out = &output->text };
	locations_init(&pprof.locations, profile);
	pprof.mapping_ids = xcalloc(profile->frames.objects.strings.count + 1, sizeof(u32));
	string_index(&pprof, "");
	put_description(&pprof);
	for (size_t i = 0; i < profile->tree.stacks.count && output_if_full(output); i++)
		put_sample(&pprof, &profile->tree.stacks.items[i]);
	put_mappings(&pprof);
	for (u32 id = 1; id <= pprof.locations.paths.stacks.count; id++)
		put_location(&pprof, id, &frames);
	put_functions_and_strings(&pprof);
}
