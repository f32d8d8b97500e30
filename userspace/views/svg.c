// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#include <math.h>

#define WIDTH 1200
#define MARGIN 10
#define ROW_HEIGHT 17
#define CHARACTER_WIDTH 6.7
#define MIN_WIDTH 0.5
/* Programs that show pictures refuse one that is much higher. */
#define MAX_ROWS 1000

struct box {
	const struct view_frame *frame; /* NULL for the mark of what lies above MAX_ROWS */
	u64 start; /* the weight to its left */
	u64 weight;
	u32 row;
};

typedef VECTOR(struct box) box_list;

static double pixels(const struct profile *profile, u64 weight)
{
	return percent(weight, profile->tree.total.weight) / 100 * (WIDTH - 2 * MARGIN);
}

/* Returns the number of rows. */
static u32 lay_out(struct profile *profile, box_list *boxes)
{
	const struct tree *tree = &profile->tree;
	u64 next[MAX_ROWS + 2] = { 0 }; /* where each row's next box starts */
	struct graph graph;
	u32 nr_rows = 0;

	graph_init(&graph, tree, &profile->frames, false);
	for (struct tree_walk walk = { 0 }; tree_step(tree, &walk);) {
		struct box box = { .weight = graph.totals[walk.node], .row = walk.depth - 1 };

		if (walk.leaving)
			continue;
		box.start = next[box.row + 1] = next[box.row];
		next[box.row] += box.weight;
		if (box.row < MAX_ROWS)
			box.frame =
				frames_get(&profile->frames, tree->nodes.items[walk.node].frame);
		walk.leaving = !box.frame || pixels(profile, box.weight) < MIN_WIDTH;
		if (pixels(profile, box.weight) >= MIN_WIDTH) {
			*vector_push(boxes) = box;
			nr_rows = MAX(nr_rows, walk.depth);
		}
	}
	graph_deinit(&graph);
	return nr_rows;
}

/* Adds at most @room characters of the clean @string, up to the end of its line. */
static void add_escaped(struct buffer *text, const char *string, size_t room)
{
	size_t length = strcspn(string, "\n"), nr_characters = 0;

	for (size_t i = 0; i < length; i++)
		nr_characters += (string[i] & 0xc0) != 0x80;
	room -= nr_characters > room;
	for (size_t i = 0; i < length; i++) {
		if ((string[i] & 0xc0) != 0x80 && !room--) {
			text_add(text, "&#8230;");
			return;
		}
		if (string[i] == '<' || string[i] == '>' || string[i] == '&')
			text_printf(text, "&#%d;", string[i]);
		else
			text_add_char(text, string[i]);
	}
}

/* The colours of the page, a little darker for some names so that neighbours differ. */
static void add_colour(struct buffer *text, enum frame_kind kind, const char *label)
{
	static const u32 colours[] = {
		[FRAME_USER] = 0xf6bf80,       [FRAME_KERNEL] = 0x8cc0ee, [FRAME_JIT] = 0x9ade9f,
		[FRAME_PYTHON] = 0xf0ec86,     [FRAME_RUBY] = 0xe892c4,	  [FRAME_JAVA] = 0xb8e494,
		[FRAME_JAVASCRIPT] = 0xa99cec, [FRAME_CUT] = 0xf47680,	  [FRAME_STATE] = 0x9bcfcd,
		[FRAME_GROUP] = 0xdcdad6,
	};

	text_printf(text, "#%06x", colours[kind] - 0x040606 * (u32)(hash_text(label, 1) % 5));
}

static void add_box(const struct profile *profile, const struct box *box, u32 bottom,
		    struct buffer *text)
{
	double x = MARGIN + pixels(profile, box->start), width = pixels(profile, box->weight);
	size_t room = (size_t)(fmax(width - 6, 0) / CHARACTER_WIDTH);
	u32 y = bottom - (box->row + 1) * ROW_HEIGHT;
	AUTO_FREE struct buffer label = { 0 };

	if (box->frame)
		add_graph_label(&label, box->frame, groups_unnamed_keys(&profile->groups));
	else
		text_add(&label, "[truncated: too deep to draw]");
	text_add(text, "<g><title>");
	add_escaped(text, text_string(&label), label.count);
	text_printf(
		text,
		" (%.2f%%)</title><rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"",
		percent(box->weight, profile->tree.total.weight), x, y, width - (width > 3),
		ROW_HEIGHT - 1);
	add_colour(text, box->frame ? box->frame->kind : FRAME_CUT, text_string(&label));
	text_add(text, "\"/>");
	if (room >= 3) {
		text_printf(text, "<text x=\"%.1f\" y=\"%u\">", x + 3, y + ROW_HEIGHT - 5);
		add_escaped(text, text_string(&label), room);
		text_add(text, "</text>");
	}
	text_add(text, "</g>\n");
}

void svg_write(struct profile *profile, const char *title, struct output *output)
{
	AUTO_FREE struct buffer heading = { 0 };
	AUTO_FREE box_list boxes = { 0 };
	struct buffer *text = &output->text;
	u32 nr_rows, y = ROW_HEIGHT;

	flamegraph_add_title(profile, title, &heading);
	text_add_char(&heading, '\n');
	summary_describe(&profile->stream.summary, "", &heading);
	tree_sort(&profile->tree, &profile->frames);
	nr_rows = lay_out(profile, &boxes) + 1;
	for (size_t i = 0; i < heading.count; i++)
		nr_rows += heading.items[i] == '\n';

	text_printf(
		text,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" viewBox=\"0 0 %d %u\" "
		"font-family=\"monospace\" font-size=\"11\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fdfcfa\"/>\n",
		WIDTH, nr_rows * ROW_HEIGHT + MARGIN, WIDTH, nr_rows * ROW_HEIGHT + MARGIN);
	for (const char *line = text_string(&heading); *line;
	     line = strchr(line, '\n') + 1, y += ROW_HEIGHT) {
		text_printf(text, "<text x=\"%d\" y=\"%u\"%s>", MARGIN, y,
			    y == ROW_HEIGHT ? " font-weight=\"bold\"" : "");
		add_escaped(text, line, (size_t)((WIDTH - 2 * MARGIN) / CHARACTER_WIDTH));
		text_add(text, "</text>\n");
	}
	for (size_t i = 0; i < boxes.count && output_if_full(output); i++)
		add_box(profile, &boxes.items[i], nr_rows * ROW_HEIGHT, text);
	text_add(text, "</svg>\n");
}
