// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <ctype.h>

#include "profile/recursion.h"

struct dump {
	struct stream *stream;
	struct frame_table *frames;
	struct buffer *text;
	frame_list stack;
	VECTOR(struct buffer) lines; /* of each frame that has been printed */
	struct map names; /* from a pid and a tid to the number of the name that was printed last */
	struct intern_set known_names;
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

	if (thread->name)
		add_full_name(dump, thread);
	add_comm(dump->text, thread->comm);
	text_printf(dump->text, " %7u/%-7u [%03u] %5llu.%06llu: %10llu %s: ", thread->pid,
		    thread->tid, sample->cpu, sample->time / NSEC_PER_SEC,
		    sample->time % NSEC_PER_SEC / NSEC_PER_USEC, sample->weight,
		    event_name(dump->stream, sample));
	for (const char *field = sample->fields; field && *field; field = next_field(field)) {
		text_add(dump->text, field == sample->fields ? "" : " ");
		text_add_clean(dump->text, field);
	}
	text_add_char(dump->text, '\n');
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

static void format_frame(const struct frame_table *frames, const struct view_frame *frame,
			 struct buffer *line)
{
	const char *path = frame->object ? frames_object(frames, frame->object)->path : frame->dso;
	bool has_source = frame_is_programs(frame) && frame->object;

	if (frame->inlining)
		path = frame->inlining == INLINED ? "inlined" : "inlined,approximate";
	/* The layout has the file in parentheses anyway. */
	text_printf(line, "\t%16llx %s", frame->address,
		    has_source && !frame->inlining ? frame->symbol : frame->name);
	if (frame->is_named && frame->object && !has_source)
		text_printf(line, "+0x%llx", frame->offset);
	text_add(line, " (");
	add_path(line, *path ? path : "[unknown]");
	text_add(line, ")\n");
	if (frame->file)
		text_printf(line, "  %s:%u\n", frame->file, frame->line);
}

static void add_frame(struct dump *dump, u32 number)
{
	struct buffer *line;

	while (dump->lines.count <= number)
		*vector_push(&dump->lines) = (struct buffer){ 0 };
	line = &dump->lines.items[number];
	if (!line->count)
		format_frame(dump->frames, frames_get(dump->frames, number), line);
	put_bytes(dump->text, line->items, line->count);
}

static void fold_stack(struct dump *dump)
{
	frame_list *stack = &dump->stack;
	struct tree tree;
	u32 node = 0;

	tree_init(&tree);
	while (stack->count)
		node = tree_child(&tree, node, stack->items[--stack->count]);
	tree_add(&tree, node, &(struct tally){ .count = 1 });
	call_sites_merge(&tree, dump->frames);
	recursion_fold(&tree, dump->frames, NULL, 0);
	for (node = tree.stacks.items[0].node; node; node = tree.nodes.items[node].parent)
		*vector_push(stack) = tree.nodes.items[node].frame;
	tree_free(&tree);
}

static void list_stack(struct dump *dump, const struct sample *sample)
{
	epoch_frames_list(&dump->stream->epoch, sample, &dump->stack);
	if (selection_folds(dump->stream->epoch.selection, false))
		fold_stack(dump);
}

static void add_stack(struct dump *dump, struct output *output)
{
	for (size_t i = 0; i < dump->stack.count; i++) {
		add_frame(dump, dump->stack.items[i]);
		output_if_full(output);
	}
}

static void add_waker(struct dump *dump, const struct sample *wait, struct output *output)
{
	struct sample waker = sample_of_waker(*wait);
	u32 frames[2];

	list_stack(dump, &waker);
	epoch_frames_waker(&dump->stream->epoch, &wait->waker, frames);
	*vector_push(&dump->stack) = frames[1];
	*vector_push(&dump->stack) = frames[0];
	add_stack(dump, output);
}

static void add_sample(struct dump *dump, const struct sample *sample, struct output *output)
{
	u32 state = epoch_frames_state(&dump->stream->epoch, sample, dump->stream->summary.show);

	add_heading(dump, sample);
	if (sample->waker.kind)
		add_waker(dump, sample, output);
	list_stack(dump, sample);
	if (!state && !dump->stack.count)
		state = frames_add_marker(dump->frames, FRAME_STATE, "no stack");
	if (state)
		add_frame(dump, state);
	add_stack(dump, output);
	text_add_char(dump->text, '\n');
}

int dump_write(struct stream *stream, struct output *output)
{
	static struct dump dump;
	int result;

	dump = (struct dump){ stream, stream->epoch.table, .text = &output->text };
	while ((result = stream_next(stream)) > 0) {
		for (size_t i = 0; i < stream->samples.count && !output->error; i++)
			add_sample(&dump, &stream->samples.items[i], output);
		if (!output_flush(output))
			break;
	}
	return MIN(result, 0);
}
