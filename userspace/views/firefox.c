// SPDX-License-Identifier: GPL-2.0
/*
 * Version 47 of the format, which the profiler upgrades as it loads. Each thread has tables of its
 * own, and a table is an object with an array for each column.
 */
#include "views/views.h"

#include <stdint.h>
#include <string.h>

/* By enum frame_kind. The format wants one that is grey, as its default. */
static const char *const categories[][2] = {
	[FRAME_USER] = { "User", "yellow" },	 [FRAME_KERNEL] = { "Kernel", "orange" },
	[FRAME_JIT] = { "JIT", "green" },	 [FRAME_CUT] = { "Missing frames", "red" },
	[FRAME_PYTHON] = { "Python", "purple" }, [FRAME_RUBY] = { "Ruby", "magenta" },
	[FRAME_JAVA] = { "Java", "brown" },	 [FRAME_JAVASCRIPT] = { "JavaScript", "lightblue" },
	[FRAME_STATE] = { "Waiting", "blue" },	 [FRAME_GROUP] = { "Other", "grey" },
};

/* By enum inlining. */
#define SUBCATEGORIES "[\"Other\",\"Inlined\",\"Inlined, approximate\"]"
#define RESOURCE_IS_LIBRARY "1"
#define MARKER_IS_INTERVAL "1"

/* Numbers a table's rows from 0, in the order that frames first refer to them. */
struct numbering {
	struct map numbers;
	VECTOR(const struct view_frame *) firsts;
};

struct firefox {
	struct profile *profile;
	u64 start; /* of the timeline */
	struct output *output;
	struct buffer *text;
	struct map libraries; /* from the name of a file to its object */
	struct map processes; /* from a pid to the group that names it */
	struct map tid_uses;
	u32 *stack_of; /* each node: its row in its thread's stack table */

	/* Of the thread being written: */
	struct numbering frames, functions, resources;
	struct intern_set strings;
	size_t nr_rows; /* of the table being written */
};

static u32 number_of(struct numbering *numbering, const void *key, u32 subkey,
		     const struct view_frame *frame)
{
	u32 *number = map_slot(&numbering->numbers, (uintptr_t)key, subkey);

	if (!*number) {
		*vector_push(&numbering->firsts) = frame;
		*number = numbering->firsts.count;
	}
	return *number - 1;
}

static void numbering_free(struct numbering *numbering)
{
	map_free(&numbering->numbers);
	vector_free(&numbering->firsts);
}

static void add_string_index(struct firefox *firefox, const char *string)
{
	if (string)
		text_add_number(firefox->text,
				intern(&firefox->strings, string, strlen(string)) - 1);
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

static void begin_table(struct firefox *firefox, const char *name, size_t nr_rows)
{
	text_printf(firefox->text, ",\n\"%s\":{\"length\":%zu", name, nr_rows);
	firefox->nr_rows = nr_rows;
}

/*
 * The condition of a loop over the rows, from 0, whose body adds the cells of @column. It adds
 * what stands before, between and after them.
 */
static bool next_cell(struct firefox *firefox, const char *column, size_t row)
{
	bool goes_on = row < firefox->nr_rows && output_if_full(firefox->output);

	if (!row)
		text_printf(firefox->text, ",\"%s\":[", column);
	if (!goes_on)
		text_add_char(firefox->text, ']');
	else if (row)
		text_add_char(firefox->text, ',');
	return goes_on;
}

/* Ends a table with the columns whose cells are all alike. @constants is "column=cell ...". */
static void end_table(struct firefox *firefox, const char *constants)
{
	AUTO_FREE char *copy = xstrdup(constants);

	for (char *rest = copy; rest;) {
		const char *column = strsep(&rest, "="), *cell = strsep(&rest, " ");

		for (size_t i = 0; next_cell(firefox, column, i); i++)
			text_add(firefox->text, cell);
	}
	text_add_char(firefox->text, '}');
}

static void add_samples(struct firefox *firefox, const moment_list *samples)
{
	const struct summary *summary = &firefox->profile->stream.summary;
	const struct moment *moments = samples->items;
	struct buffer *text = firefox->text;

	begin_table(firefox, "samples", samples->count);
	for (size_t i = 0; next_cell(firefox, "stack", i); i++)
		text_add_number(text, firefox->stack_of[moments[i].node]);
	for (size_t i = 0; next_cell(firefox, "time", i); i++)
		add_milliseconds(text, moments[i].time - firefox->start);
	for (size_t i = 0; summary->in_nanoseconds && next_cell(firefox, "threadCPUDelta", i); i++)
		text_add_number(text, moments[i].is_wait ? 0 : moments[i].weight);
	for (size_t i = 0; summary->weight_field && next_cell(firefox, "weight", i); i++)
		text_add_number(text, moments[i].weight);
	if (summary->weight_field) {
		text_add(text, ",\"weightType\":\"samples\"}");
		return;
	}
	if (summary->show == SHOW_CPU) {
		text_add(text, ",\"weight\":null,\"weightType\":\"samples\"}");
		return;
	}
	for (size_t i = 0; next_cell(firefox, "weight", i); i++)
		add_milliseconds(text, moments[i].weight);
	text_add(text, ",\"weightType\":\"tracing-ms\"}");
}

/* The state is at the leaf, or just before the waker. */
static const char *state_name(struct firefox *firefox, u32 leaf)
{
	const struct tree_node *tree = firefox->profile->tree.nodes.items;
	const struct view_frame *frame;

	for (u32 node = leaf; firefox->profile->stream.summary.has_wakers && node;
	     node = tree[node].parent) {
		if (!strcmp(node_frame(firefox, node)->name, "[" WOKEN_BY "]"))
			leaf = tree[node].parent;
	}
	frame = node_frame(firefox, leaf);
	return frame->kind == FRAME_STATE ? frame->name : "[waiting for a lock]";
}

/* Each wait is a marker too. Drops the other @samples. */
static void add_markers(struct firefox *firefox, moment_list *samples)
{
	struct moment *waits = samples->items;
	struct buffer *text = firefox->text;
	size_t count = 0;

	for (size_t i = 0; i < samples->count; i++) {
		if (samples->items[i].is_wait)
			waits[count++] = samples->items[i];
	}
	samples->count = count;
	begin_table(firefox, "markers", count);
	for (size_t i = 0; next_cell(firefox, "name", i); i++)
		add_string_index(firefox, state_name(firefox, waits[i].node));
	for (size_t i = 0; next_cell(firefox, "startTime", i); i++)
		add_milliseconds(text, waits[i].time - firefox->start);
	for (size_t i = 0; next_cell(firefox, "endTime", i); i++)
		add_milliseconds(text, waits[i].time - firefox->start + waits[i].weight);
	for (size_t i = 0; next_cell(firefox, "category", i); i++)
		text_add_number(text, FRAME_STATE);
	end_table(firefox, "phase=" MARKER_IS_INTERVAL " data=null");
}

static void add_stacks(struct firefox *firefox, const u32 *nodes, size_t count)
{
	const struct tree_node *tree = firefox->profile->tree.nodes.items;
	struct buffer *text = firefox->text;

	begin_table(firefox, "stackTable", count);
	for (size_t i = 0; next_cell(firefox, "frame", i); i++) {
		const struct view_frame *frame = node_frame(firefox, nodes[i]);

		text_add_number(text, number_of(&firefox->frames, frame, 0, frame));
	}
	for (size_t i = 0; next_cell(firefox, "prefix", i); i++) {
		u32 caller = tree[nodes[i]].parent;

		if (tree[caller].parent)
			text_add_number(text, firefox->stack_of[caller]);
		else
			text_add(text, "null");
	}
	for (size_t i = 0; next_cell(firefox, "category", i); i++)
		text_add_number(text, node_frame(firefox, nodes[i])->kind);
	for (size_t i = 0; next_cell(firefox, "subcategory", i); i++)
		text_add_number(text, node_frame(firefox, nodes[i])->inlining);
	text_add_char(text, '}');
}

/* The object that holds @frame, or 0. */
static u32 library_of(const struct firefox *firefox, const struct view_frame *frame)
{
	return map_get(&firefox->libraries, (uintptr_t)frame->dso, 0);
}

static void add_frames(struct firefox *firefox)
{
	const struct view_frame **frames = firefox->frames.firsts.items;
	struct buffer *text = firefox->text;

	begin_table(firefox, "frameTable", firefox->frames.firsts.count);
	for (size_t i = 0; next_cell(firefox, "func", i); i++)
		text_add_number(text, number_of(&firefox->functions, frames[i]->name,
						library_of(firefox, frames[i]), frames[i]));
	for (size_t i = 0; next_cell(firefox, "category", i); i++)
		text_add_number(text, frames[i]->kind);
	for (size_t i = 0; next_cell(firefox, "subcategory", i); i++)
		text_add_number(text, frames[i]->inlining);
	for (size_t i = 0; next_cell(firefox, "line", i); i++) {
		if (frames[i]->line)
			text_add_number(text, frames[i]->line);
		else
			text_add(text, "null");
	}
	end_table(firefox, "address=-1 inlineDepth=0 nativeSymbol=null "
			   "innerWindowID=null implementation=null column=null");
}

static void add_functions(struct firefox *firefox)
{
	const struct view_frame **frames = firefox->functions.firsts.items;
	struct buffer *text = firefox->text;

	begin_table(firefox, "funcTable", firefox->functions.firsts.count);
	for (size_t i = 0; next_cell(firefox, "name", i); i++)
		add_string_index(firefox, frames[i]->name);
	for (size_t i = 0; next_cell(firefox, "resource", i); i++) {
		if (library_of(firefox, frames[i]))
			text_add_number(
				text, number_of(&firefox->resources, frames[i]->dso, 0, frames[i]));
		else
			text_add(text, "-1");
	}
	for (size_t i = 0; next_cell(firefox, "fileName", i); i++)
		add_string_index(firefox, frames[i]->file);
	end_table(firefox, "isJS=false relevantForJS=false lineNumber=null columnNumber=null");
}

static void add_resources(struct firefox *firefox)
{
	const struct view_frame **frames = firefox->resources.firsts.items;

	begin_table(firefox, "resourceTable", firefox->resources.firsts.count);
	for (size_t i = 0; next_cell(firefox, "name", i); i++)
		add_string_index(firefox, frames[i]->dso);
	for (size_t i = 0; next_cell(firefox, "lib", i); i++)
		text_add_number(firefox->text, library_of(firefox, frames[i]) - 1);
	end_table(firefox, "host=null type=" RESOURCE_IS_LIBRARY);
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

static void add_thread(struct firefox *firefox, u32 group, moment_list *samples)
{
	const struct view_frame *thread = node_frame(firefox, group);
	struct buffer *text = firefox->text;
	AUTO_FREE VECTOR(u32) nodes = { 0 };

	for (struct tree_walk walk = { group, 1, false };
	     tree_step(&firefox->profile->tree, &walk) && walk.depth > 1;) {
		if (walk.leaving)
			continue;
		firefox->stack_of[walk.node] = nodes.count;
		*vector_push(&nodes) = walk.node;
	}
	text_add(text, "\n{\"name\":");
	text_add_json(text, group_thread_name(thread));
	text_add(text, ",\"processName\":");
	text_add_json(text,
		      node_frame(firefox, map_get(&firefox->processes, thread->pid, 0))->name);
	add_ids(firefox, thread);
	text_add(text, ",\"processType\":\"default\",\"processStartupTime\":0,"
		       "\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		       "\"pausedRanges\":[],\"nativeSymbols\":{\"length\":0,\"libIndex\":[],"
		       "\"address\":[],\"name\":[],\"functionSize\":[]}");
	/* Writing each table numbers the rows of the later ones. */
	add_samples(firefox, samples);
	add_markers(firefox, samples);
	add_stacks(firefox, nodes.items, nodes.count);
	add_frames(firefox);
	add_functions(firefox);
	add_resources(firefox);
	firefox->nr_rows = firefox->strings.strings.count;
	for (size_t i = 0; next_cell(firefox, "stringArray", i); i++)
		text_add_json(text, firefox->strings.strings.items[i].bytes);
	text_add_char(text, '}');
	numbering_free(&firefox->frames);
	numbering_free(&firefox->functions);
	numbering_free(&firefox->resources);
	intern_set_free(&firefox->strings);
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
	add_milliseconds(text, firefox->start);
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
			    "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":" SUBCATEGORIES
			    "}",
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
	static struct firefox firefox;
	const struct tree_node *nodes = profile->tree.nodes.items;
	AUTO_FREE moment_list *samples = NULL;

	firefox = (struct firefox){ profile, timeline->start, output, .text = &output->text };
	tree_sort(&profile->tree, &profile->frames);
	samples = timeline_split(timeline, &profile->tree);
	firefox.stack_of = xcalloc(profile->tree.nodes.count, sizeof(u32));
	name_processes(&firefox);
	add_meta(&firefox);
	add_libraries(&firefox);
	text_add(firefox.text, ",\n\"threads\":[");
	for (u32 i = 0, group = nodes[0].first_child; group; group = nodes[group].next_sibling) {
		text_add(firefox.text, i ? "," : "");
		add_thread(&firefox, group, &samples[i]);
		free(samples[i++].items);
	}
	text_add(firefox.text, "]}\n");
}
