// SPDX-License-Identifier: GPL-2.0
/* Each thread has tables of its own, and a table is an object with an array for each column. */
#include "views/firefox.h"

#include <stdint.h>
#include <string.h>

/* By enum frame_kind. The format wants one that is grey, as its default. */
static const char *const categories[][2] = {
	[FRAME_USER] = { "User", "yellow" },   [FRAME_KERNEL] = { "Kernel", "orange" },
	[FRAME_JIT] = { "JIT", "green" },      [FRAME_CUT] = { "Missing frames", "red" },
	[FRAME_STATE] = { "Waiting", "blue" }, [FRAME_GROUP] = { "Other", "grey" },
};

#define RESOURCE_IS_LIBRARY "1"
#define MARKER_IS_INTERVAL "1"

/* Numbers things from 0 in the order that they are met. */
struct numbering {
	struct map numbers;
	VECTOR(const void *) things;
};

struct firefox {
	struct profile *profile;
	const struct timeline *timeline;
	struct output *output;
	struct buffer *text;
	struct map libraries; /* from the name of a file to its object */
	struct map processes; /* from a pid to the group that names it */
	struct map tid_uses;
	u32 *stack_of; /* each node: its row in its thread's stack table */

	/* Of the thread being written: */
	const struct moment *moments;
	VECTOR(const struct moment *) waits;
	VECTOR(u32) nodes;
	struct numbering frames, functions, resources, strings;
};

typedef void cell_writer(struct firefox *firefox, size_t row);

static u32 number_of(struct numbering *numbering, const void *key, u32 subkey, const void *thing)
{
	u32 *number = map_slot(&numbering->numbers, (uintptr_t)key, subkey);

	if (!*number) {
		*vector_push(&numbering->things) = thing;
		*number = numbering->things.count;
	}
	return *number - 1;
}

static void numbering_free(struct numbering *numbering)
{
	map_free(&numbering->numbers);
	vector_free(&numbering->things);
}

static void add_string_index(struct firefox *firefox, const char *string)
{
	if (string)
		text_add_number(firefox->text, number_of(&firefox->strings, string, 0, string));
	else
		text_add(firefox->text, "null");
}

static void add_milliseconds(struct buffer *text, u64 ns)
{
	u64 fraction = ns % NSEC_PER_MSEC;

	text_add_number(text, ns / NSEC_PER_MSEC);
	if (fraction)
		text_add_char(text, '.');
	for (u64 unit = NSEC_PER_MSEC / 10; fraction; fraction %= unit, unit /= 10)
		text_add_char(text, (char)('0' + fraction / unit));
}

static const struct view_frame *node_frame(const struct firefox *firefox, u32 node)
{
	return frames_get(&firefox->profile->frames,
			  firefox->profile->tree.nodes.items[node].frame);
}

static void sample_stack(struct firefox *firefox, size_t row)
{
	text_add_number(firefox->text, firefox->stack_of[firefox->moments[row].node]);
}

static void sample_time(struct firefox *firefox, size_t row)
{
	add_milliseconds(firefox->text, firefox->moments[row].time - firefox->timeline->start);
}

static void sample_weight(struct firefox *firefox, size_t row)
{
	add_milliseconds(firefox->text, firefox->moments[row].weight);
}

static void sample_cpu_time(struct firefox *firefox, size_t row)
{
	const struct moment *moment = &firefox->moments[row];

	text_add_number(firefox->text, moment->is_wait ? 0 : moment->weight);
}

static void wait_name(struct firefox *firefox, size_t row)
{
	const struct view_frame *leaf = node_frame(firefox, firefox->waits.items[row]->node);

	add_string_index(firefox, leaf->kind == FRAME_STATE ? leaf->name : "[waiting for a lock]");
}

static void wait_start(struct firefox *firefox, size_t row)
{
	sample_time(firefox, firefox->waits.items[row] - firefox->moments);
}

static void wait_end(struct firefox *firefox, size_t row)
{
	const struct moment *wait = firefox->waits.items[row];

	add_milliseconds(firefox->text, wait->time - firefox->timeline->start + wait->weight);
}

static void wait_category(struct firefox *firefox, size_t row)
{
	(void)row;
	text_add_number(firefox->text, FRAME_STATE);
}

static void stack_frame(struct firefox *firefox, size_t row)
{
	const struct view_frame *frame = node_frame(firefox, firefox->nodes.items[row]);

	text_add_number(firefox->text, number_of(&firefox->frames, frame, 0, frame));
}

static void stack_prefix(struct firefox *firefox, size_t row)
{
	const struct tree_node *nodes = firefox->profile->tree.nodes.items;
	u32 caller = nodes[firefox->nodes.items[row]].parent;

	if (nodes[caller].parent)
		text_add_number(firefox->text, firefox->stack_of[caller]);
	else
		text_add(firefox->text, "null");
}

static void stack_category(struct firefox *firefox, size_t row)
{
	text_add_number(firefox->text, node_frame(firefox, firefox->nodes.items[row])->kind);
}

static void frame_category(struct firefox *firefox, size_t row)
{
	const struct view_frame *frame = firefox->frames.things.items[row];

	text_add_number(firefox->text, frame->kind);
}

static void frame_function(struct firefox *firefox, size_t row)
{
	const struct view_frame *frame = firefox->frames.things.items[row];
	u32 library = map_get(&firefox->libraries, (uintptr_t)frame->dso, 0);

	text_add_number(firefox->text, number_of(&firefox->functions, frame->name, library, frame));
}

static void frame_line(struct firefox *firefox, size_t row)
{
	const struct view_frame *frame = firefox->frames.things.items[row];

	if (frame->line)
		text_add_number(firefox->text, frame->line);
	else
		text_add(firefox->text, "null");
}

static void function_name(struct firefox *firefox, size_t row)
{
	add_string_index(firefox,
			 ((const struct view_frame *)firefox->functions.things.items[row])->name);
}

static void function_file(struct firefox *firefox, size_t row)
{
	add_string_index(firefox,
			 ((const struct view_frame *)firefox->functions.things.items[row])->file);
}

static void function_resource(struct firefox *firefox, size_t row)
{
	const char *dso = ((const struct view_frame *)firefox->functions.things.items[row])->dso;

	if (map_get(&firefox->libraries, (uintptr_t)dso, 0))
		text_add_number(firefox->text, number_of(&firefox->resources, dso, 0, dso));
	else
		text_add(firefox->text, "-1");
}

static void resource_name(struct firefox *firefox, size_t row)
{
	add_string_index(firefox, firefox->resources.things.items[row]);
}

static void resource_library(struct firefox *firefox, size_t row)
{
	uintptr_t dso = (uintptr_t)firefox->resources.things.items[row];

	text_add_number(firefox->text, map_get(&firefox->libraries, dso, 0) - 1);
}

static void string_text(struct firefox *firefox, size_t row)
{
	text_add_json(firefox->text, firefox->strings.things.items[row]);
}

/* A list of these ends with one that has no name. */
struct column {
	const char *name;
	cell_writer *write; /* or NULL, for the same @constant in every row */
	const char *constant;
};

static const struct column counted_samples[] = {
	{ "stack", .write = sample_stack },
	{ "time", .write = sample_time },
	{ 0 },
};

static const struct column marker_columns[] = {
	{ "name", .write = wait_name },
	{ "startTime", .write = wait_start },
	{ "endTime", .write = wait_end },
	{ "category", .write = wait_category },
	{ "phase", .constant = MARKER_IS_INTERVAL },
	{ "data", .constant = "null" },
	{ 0 },
};

static const struct column stack_columns[] = {
	{ "frame", .write = stack_frame },
	{ "prefix", .write = stack_prefix },
	{ "category", .write = stack_category },
	{ "subcategory", .constant = "0" },
	{ 0 },
};

static const struct column frame_columns[] = {
	{ "func", .write = frame_function },
	{ "category", .write = frame_category },
	{ "line", .write = frame_line },
	{ "subcategory", .constant = "0" },
	{ "address", .constant = "-1" },
	{ "inlineDepth", .constant = "0" },
	{ "nativeSymbol", .constant = "null" },
	{ "innerWindowID", .constant = "null" },
	{ "implementation", .constant = "null" },
	{ "column", .constant = "null" },
	{ 0 },
};

static const struct column function_columns[] = {
	{ "name", .write = function_name },	  { "resource", .write = function_resource },
	{ "fileName", .write = function_file },	  { "isJS", .constant = "false" },
	{ "relevantForJS", .constant = "false" }, { "lineNumber", .constant = "null" },
	{ "columnNumber", .constant = "null" },	  { 0 },
};

static const struct column resource_columns[] = {
	{ "name", .write = resource_name },
	{ "lib", .write = resource_library },
	{ "host", .constant = "null" },
	{ "type", .constant = RESOURCE_IS_LIBRARY },
	{ 0 },
};

static void add_column(struct firefox *firefox, const struct column *column, size_t nr_rows)
{
	text_printf(firefox->text, ",\"%s\":[", column->name);
	for (size_t row = 0; row < nr_rows && output_if_full(firefox->output); row++) {
		if (row)
			text_add_char(firefox->text, ',');
		if (column->write)
			column->write(firefox, row);
		else
			text_add(firefox->text, column->constant);
	}
	text_add_char(firefox->text, ']');
}

static void begin_table(struct firefox *firefox, const char *name, const struct column *columns,
			size_t nr_rows)
{
	text_printf(firefox->text, ",\n\"%s\":{\"length\":%zu", name, nr_rows);
	for (; columns->name; columns++)
		add_column(firefox, columns, nr_rows);
}

static void add_table(struct firefox *firefox, const char *name, const struct column *columns,
		      size_t nr_rows)
{
	begin_table(firefox, name, columns, nr_rows);
	text_add_char(firefox->text, '}');
}

static void add_samples(struct firefox *firefox, size_t count)
{
	const struct summary *summary = &firefox->profile->stream.summary;

	begin_table(firefox, "samples", counted_samples, count);
	if (summary->in_nanoseconds)
		add_column(firefox, &(struct column){ "threadCPUDelta", .write = sample_cpu_time },
			   count);
	if (summary->show == SHOW_CPU) {
		text_add(firefox->text, ",\"weight\":null,\"weightType\":\"samples\"}");
	} else {
		add_column(firefox, &(struct column){ "weight", .write = sample_weight }, count);
		text_add(firefox->text, ",\"weightType\":\"tracing-ms\"}");
	}
	firefox->waits.count = 0;
	for (size_t i = 0; i < count; i++) {
		if (firefox->moments[i].is_wait)
			*vector_push(&firefox->waits) = &firefox->moments[i];
	}
	add_table(firefox, "markers", marker_columns, firefox->waits.count);
}

/* A thread that took another name, by exec for one, is written twice; but ids must differ. */
static void add_ids(struct firefox *firefox, const struct view_frame *thread)
{
	u32 earlier_uses = (*map_slot(&firefox->tid_uses, thread->tid, 0))++;

	text_printf(firefox->text, ",\"pid\":\"%u\",\"tid\":\"%u", thread->pid, thread->tid);
	if (earlier_uses)
		text_printf(firefox->text, ".%u", earlier_uses);
	text_printf(firefox->text, "\",\"isMainThread\":%s",
		    thread->pid == thread->tid ? "true" : "false");
}

static void add_thread(struct firefox *firefox, u32 group, size_t nr_samples)
{
	const struct view_frame *thread = node_frame(firefox, group);
	struct buffer *text = firefox->text;

	firefox->nodes.count = 0;
	for (struct tree_walk walk = { group, 1, false };
	     tree_step(&firefox->profile->tree, &walk) && walk.depth > 1;) {
		if (walk.leaving)
			continue;
		firefox->stack_of[walk.node] = firefox->nodes.count;
		*vector_push(&firefox->nodes) = walk.node;
	}
	text_add(text, "\n{\"name\":");
	text_add_json(text, thread->name);
	text_add(text, ",\"processName\":");
	text_add_json(text,
		      node_frame(firefox, map_get(&firefox->processes, thread->pid, 0))->name);
	add_ids(firefox, thread);
	text_add(text, ",\"processType\":\"default\",\"processStartupTime\":0,"
		       "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		       "\"pausedRanges\":[],\"nativeSymbols\":{\"length\":0,\"libIndex\":[],"
		       "\"address\":[],\"name\":[],\"functionSize\":[]}");
	/* Writing each table numbers the rows of the later ones. */
	add_samples(firefox, nr_samples);
	add_table(firefox, "stackTable", stack_columns, firefox->nodes.count);
	add_table(firefox, "frameTable", frame_columns, firefox->frames.things.count);
	add_table(firefox, "funcTable", function_columns, firefox->functions.things.count);
	add_table(firefox, "resourceTable", resource_columns, firefox->resources.things.count);
	add_column(firefox, &(struct column){ "stringArray", .write = string_text },
		   firefox->strings.things.count);
	text_add_char(text, '}');
	numbering_free(&firefox->frames);
	numbering_free(&firefox->functions);
	numbering_free(&firefox->resources);
	numbering_free(&firefox->strings);
}

static void add_meta(struct firefox *firefox)
{
	const struct summary *summary = &firefox->profile->stream.summary;
	bool has_interval =
		summary->show == SHOW_CPU && summary->in_nanoseconds && summary->samples;
	struct buffer *text = firefox->text, description = { 0 };

	text_add(text, "{\"meta\":{\"version\":27,\"preprocessedProfileVersion\":47,\"interval\":");
	add_milliseconds(text,
			 has_interval ? MAX(summary->weight / summary->samples, 1) : NSEC_PER_MSEC);
	text_add(text, ",\"startTime\":");
	add_milliseconds(text, firefox->timeline->start);
	text_add(text, ",\"product\":");
	text_add_json(text, *summary->command ? summary->command : "Stackwell");
	text_add(
		text,
		",\"importedFrom\":\"Stackwell\",\"processType\":0,\"stackwalk\":1,"
		"\"symbolicated\":true,\"symbolicationNotSupported\":true,\"markerSchema\":[],"
		"\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,"
		"\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"},"
		"\"extra\":[{\"label\":\"Stackwell\",\"entries\":[{\"label\":\"Summary\","
		"\"format\":\"string\",\"value\":");
	summary_describe(summary, "", &description);
	text_add_json(text, text_string(&description));
	vector_free(&description);
	text_add(text, "}]}],\"categories\":[");
	for (size_t i = 0; i < ARRAY_SIZE(categories); i++)
		text_printf(text,
			    "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			    i ? "," : "", categories[i][0], categories[i][1]);
	text_add(text, "]}");
}

static void add_libraries(struct firefox *firefox)
{
	const struct frame_table *frames = &firefox->profile->frames;
	struct buffer *text = firefox->text;

	text_add(text, ",\n\"libs\":[");
	for (u32 id = 1; id <= frames->objects.strings.count; id++) {
		const struct view_object *object = frames_object(frames, id);
		const char *const fields[][2] = {
			{ "name", object->dso },	{ "debugName", object->dso },
			{ "path", object->path },	{ "debugPath", object->path },
			{ "codeId", object->build_id }, { "breakpadId", "" },
		};

		*map_slot(&firefox->libraries, (uintptr_t)object->dso, 0) = id;
		text_add(text, id > 1 ? ",{\"arch\":\"\"" : "{\"arch\":\"\"");
		for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
			text_printf(text, ",\"%s\":", fields[i][0]);
			text_add_json(text, fields[i][1]);
		}
		text_add_char(text, '}');
	}
	text_add_char(text, ']');
}

/* A process is named for the main thread that ran last, or for any where that has no samples. */
static void name_processes(struct firefox *firefox)
{
	const struct tree *tree = &firefox->profile->tree;

	for (u32 node = 1; node < tree->nodes.count; node++) {
		const struct view_frame *thread = node_frame(firefox, node);
		u32 *group;

		if (tree->nodes.items[node].parent)
			continue;
		group = map_slot(&firefox->processes, thread->pid, 0);
		if (!*group || thread->pid == thread->tid)
			*group = node;
	}
}

void firefox_write(struct profile *profile, struct timeline *timeline, struct output *output)
{
	struct firefox firefox = { profile, timeline, output, .text = &output->text };
	const struct tree_node *nodes = profile->tree.nodes.items;
	size_t *ends, index = 0, start = 0;

	tree_sort(&profile->tree, &profile->frames);
	ends = timeline_sort(timeline, &profile->tree);
	firefox.stack_of = xcalloc(profile->tree.nodes.count, sizeof(u32));
	name_processes(&firefox);
	add_meta(&firefox);
	add_libraries(&firefox);
	text_add(firefox.text, ",\n\"threads\":[");
	for (u32 group = nodes[0].first_child; group; group = nodes[group].next_sibling) {
		text_add(firefox.text, index ? "," : "");
		firefox.moments = timeline->moments.items + start;
		add_thread(&firefox, group, ends[index] - start);
		start = ends[index++];
	}
	text_add(firefox.text, "]}\n");

	free(ends);
	free(firefox.stack_of);
	map_free(&firefox.libraries);
	map_free(&firefox.processes);
	map_free(&firefox.tid_uses);
	vector_free(&firefox.waits);
	vector_free(&firefox.nodes);
}
