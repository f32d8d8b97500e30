// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <ctype.h>

#include "base/sort.h"
#include "profile/recursion.h"

#define FRAME_FIELDS (FIELD_IP | FIELD_SYM | FIELD_DSO | FIELD_SRCLINE)

/* The text of a sample's heading, and its stack. The time comes first, for sort_by_address(). */
struct held_sample {
	u64 time;
	size_t start; /* in dump.headings */
	u32 length;
	u32 node; /* in dump.held_stacks */
};

struct dump {
	const struct dump_options *options;
	struct stream *stream;
	struct frame_table *frames;
	struct buffer *text;
	frame_list stack, part;
	VECTOR(struct buffer) lines; /* of each frame that has been printed */
	struct map names; /* from a pid and a tid to the number of the name that was printed last */
	struct intern_set known_names;

	/* Waits are recorded when they end, but printed by their starts, so they are sorted. */
	VECTOR(struct held_sample) held;
	struct buffer headings;
	struct tree held_stacks;
};

/* Readers of this layout take the first number after a space for the pid, and '#' for a comment. */
static void add_comm(struct buffer *text, const char *comm)
{
	size_t start = text->count;

	text_add_clean(text, *comm ? comm : "[unnamed]");
	text_string(text);
	for (u8 *c = text->items + start; *c; c++) {
		bool is_first = c == text->items + start;

		if ((*c == ' ' && (is_first || !c[1] || isdigit(c[1]))) || (*c == '#' && is_first))
			*c = '_';
	}
}

static const char *event_name(const struct stream *stream, const struct sample *sample)
{
	/* Readers of this layout keep only the first event, so all that adds up has one name. */
	if (stream->summary.show != SHOW_CPU)
		return show_names[stream->summary.show];
	return stream->event_names.items[sample->detail];
}

/* The heading has no room for it that readers of this layout would pass over. */
static void add_full_name(struct dump *dump, const struct thread *thread)
{
	u32 name = intern(&dump->known_names, thread->name, strlen(thread->name));
	u32 *printed = map_slot(&dump->names, thread->pid, thread->tid);

	if (*printed == name)
		return;
	*printed = name;
	text_printf(dump->text, "# thread %u/%u: ", thread->pid, thread->tid);
	text_add_clean(dump->text, thread->name);
	text_add_char(dump->text, '\n');
}

static void add_heading(struct dump *dump, const struct sample *sample)
{
	const struct thread *thread = stream_thread(dump->stream, sample->thread);
	unsigned int fields = dump->options->fields;
	struct buffer *text = dump->text;

	if (thread->name && fields & FIELD_COMM)
		add_full_name(dump, thread);
	if (fields & FIELD_COMM) {
		add_comm(text, thread->comm);
		text_add_char(text, ' ');
	}
	if (fields & FIELD_PID && fields & FIELD_TID)
		text_printf(text, "%7u/%-7u ", thread->pid, thread->tid);
	else if (fields & (FIELD_PID | FIELD_TID))
		text_printf(text, "%7u ", fields & FIELD_PID ? thread->pid : thread->tid);
	if (fields & FIELD_CPU)
		text_printf(text, "[%03u] ", sample->cpu);
	if (fields & FIELD_TIME)
		text_printf(text, "%5llu.%06llu: ", sample->time / NSEC_PER_SEC,
			    sample->time % NSEC_PER_SEC / NSEC_PER_USEC);
	if (fields & FIELD_PERIOD)
		text_printf(text, "%10llu ", sample->weight);
	if (fields & FIELD_EVENT)
		text_printf(text, "%s: ", event_name(dump->stream, sample));
	for (const char *field = sample->fields; fields & FIELD_TRACE && field && *field;
	     field = next_field(field)) {
		text_add(text, field == sample->fields ? "" : " ");
		text_add_clean(text, field);
	}
	if (fields & FIELD_CGROUP) {
		text_add(text, fields & FIELD_TRACE && sample->fields ? " " : "");
		text_add_clean(text, thread->cgroup ?: UNKNOWN_CGROUP);
	}
	text_add_char(text, '\n');
}

/* Readers of this layout drop a frame whose file has a space, so that is escaped. */
static void add_path(struct buffer *line, const char *path)
{
	for (; *path; path++) {
		if (*path == ' ')
			text_add(line, "\\x20");
		else
			text_add_char(line, *path);
	}
}

/* Readers of this layout cut a name at a parenthesis, and drop one that begins so. */
static void add_cycle(struct buffer *line, const char *name)
{
	for (; *name; name++)
		text_add_char(line, (char)(*name == '(' ? '{' : *name == ')' ? '}' : *name));
}

static void format_frame(const struct dump *dump, const struct view_frame *frame,
			 struct buffer *line)
{
	const char *path =
		frame->object ? frames_object(dump->frames, frame->object)->path : frame->dso;
	bool has_source = frame_is_programs(frame) && frame->object;
	unsigned int fields = dump->options->fields;

	if (frame->inlining)
		path = frame->inlining == INLINED ? "inlined" : "inlined,approximate";
	text_add_char(line, '\t');
	if (fields & FIELD_IP)
		text_printf(line, "%16llx", frame->address);
	if (fields & FIELD_SYM) {
		text_add_char(line, ' ');
		/* The layout has the file in parentheses anyway. */
		if (frame->nr_items > 1)
			add_cycle(line, frame->name);
		else
			text_add(line,
				 has_source && !frame->inlining ? frame->symbol : frame->name);
		if (fields & FIELD_SYMOFF && frame->is_named && frame->object && !has_source)
			text_printf(line, "+0x%llx", frame->offset);
	}
	if (fields & FIELD_DSO) {
		text_add(line, " (");
		add_path(line, *path ? path : "[unknown]");
		text_add_char(line, ')');
	}
	text_add_char(line, '\n');
	/* Readers of this layout expect the line after every frame. */
	if (fields & FIELD_SRCLINE)
		text_printf(line, "  %s:%u\n", frame->file ?: "??", frame->line);
}

static void add_frame(struct dump *dump, u32 number)
{
	struct buffer *line;

	while (dump->lines.count <= number)
		*vector_push(&dump->lines) = (struct buffer){ 0 };
	line = &dump->lines.items[number];
	if (!line->count)
		format_frame(dump, frames_get(dump->frames, number), line);
	put_bytes(dump->text, line->items, line->count);
}

/* Empties @stack into @tree, and returns where it ends there. */
static u32 plant_stack(struct tree *tree, frame_list *stack)
{
	u32 node = 0;

	while (stack->count)
		node = tree_child(tree, node, stack->items[--stack->count]);
	return node;
}

static void list_stack(const struct tree *tree, u32 node, frame_list *stack)
{
	for (stack->count = 0; node; node = tree->nodes.items[node].parent)
		*vector_push(stack) = tree->nodes.items[node].frame;
}

static void fold_part(struct dump *dump)
{
	struct tree tree;

	tree_init(&tree);
	tree_add(&tree, plant_stack(&tree, &dump->part), &(struct tally){ .count = 1 });
	call_sites_merge(&tree, dump->frames);
	recursion_fold(&tree, dump->frames, NULL, 0);
	list_stack(&tree, tree.stacks.items[0].node, &dump->part);
	tree_free(&tree);
}

static void append_frames(struct dump *dump, const struct sample *sample)
{
	epoch_frames_list(&dump->stream->epoch, sample, &dump->part);
	if (selection_folds(dump->stream->epoch.selection, false))
		fold_part(dump);
	for (size_t i = 0; i < dump->part.count; i++)
		*vector_push(&dump->stack) = dump->part.items[i];
}

/* Sets the dump's stack to that of @sample, from its waker, its state or its leaf. */
static void take_stack(struct dump *dump, const struct sample *sample)
{
	struct epoch_frames *epoch = &dump->stream->epoch;
	u32 state = epoch_frames_state(epoch, sample, dump->stream->summary.show);
	frame_list *stack = &dump->stack;

	stack->count = 0;
	if (sample->waker.kind) {
		struct sample waker = sample_of_waker(*sample);
		u32 frames[2];

		append_frames(dump, &waker);
		epoch_frames_waker(epoch, &sample->waker, frames);
		*vector_push(stack) = frames[1];
		*vector_push(stack) = frames[0];
	}
	if (state)
		*vector_push(stack) = state;
	append_frames(dump, sample);
	if (!state && !dump->part.count)
		*vector_push(stack) = frames_add_marker(dump->frames, FRAME_STATE, "no stack");
}

static void add_stack(struct dump *dump, struct output *output)
{
	if (!(dump->options->fields & FRAME_FIELDS))
		return;
	for (size_t i = 0; i < dump->stack.count; i++) {
		add_frame(dump, dump->stack.items[i]);
		output_if_full(output);
	}
	text_add_char(dump->text, '\n');
}

static void add_sample(struct dump *dump, const struct sample *sample, bool is_held,
		       struct output *output)
{
	size_t start = dump->text->count;

	add_heading(dump, sample);
	take_stack(dump, sample);
	if (!is_held) {
		add_stack(dump, output);
		return;
	}
	*vector_push(&dump->held) =
		(struct held_sample){ sample->time, dump->headings.count, dump->text->count - start,
				      plant_stack(&dump->held_stacks, &dump->stack) };
	put_bytes(&dump->headings, dump->text->items + start, dump->text->count - start);
	dump->text->count = start;
}

static void add_held(struct dump *dump, struct output *output)
{
	sort_by_address(dump->held.items, dump->held.count, sizeof(struct held_sample));
	for (size_t i = 0; i < dump->held.count && output_if_full(output); i++) {
		const struct held_sample *sample = &dump->held.items[i];

		put_bytes(dump->text, dump->headings.items + sample->start, sample->length);
		list_stack(&dump->held_stacks, sample->node, &dump->stack);
		add_stack(dump, output);
	}
	dump->held.count = dump->headings.count = 0;
}

int dump_write(const struct dump_options *options, struct stream *stream, struct output *output)
{
	static struct dump dump;
	size_t nr_inputs = 0;
	u32 boot = 0;
	bool holds = false;
	int result;

	dump = (struct dump){ options, stream, stream->epoch.table, .text = &output->text };
	tree_init(&dump.held_stacks);
	while ((result = stream_next(stream)) > 0) {
		if (nr_inputs <= stream->input) {
			nr_inputs = stream->input + 1;
			if (stream->boot != boot || options->with_header)
				add_held(&dump, output);
			boot = stream->boot;
			if (options->with_header)
				header_add_settings(stream, dump.text);
			holds = stream->summary.show != SHOW_CPU &&
				can_be_read_again(stream_input(stream)->path);
		}
		for (size_t i = 0; i < stream->samples.count && !output->error; i++)
			add_sample(&dump, &stream->samples.items[i], holds, output);
		if (!output_flush(output))
			break;
	}
	add_held(&dump, output);
	return MIN(result, 0);
}
