// SPDX-License-Identifier: GPL-2.0
#include "views/views.h"

#define INDENT 4

/* A tree whose frames are cells: each row is the path of its cells. */
static void nest_rows(const struct table_options *options, struct profile *profile,
		      struct tree *tree)
{
	AUTO_FREE struct buffer cell = { 0 };
	struct row_table table;

	row_table_build(&table, &profile->tree, profile, options->columns.keys, false);
	for (size_t i = 0; i < table.rows.count; i++) {
		const struct row *row = &table.rows.items[i];
		u32 node = 0;

		for (size_t column = 0; row->self.count && column < options->columns.count;
		     column++) {
			struct view_frame frame = { .kind = FRAME_GROUP };

			if (options->columns.is_by_time &&
			    options->columns.order[column] == GROUP_TIME)
				frame.interval = row->group->interval;
			cell.count = 0;
			columns_add_cell(&options->columns, column, row, &cell);
			frame.name = frames_string(&profile->frames, text_string(&cell));
			node = tree_child(tree, node, frames_add(&profile->frames, &frame));
		}
		if (node)
			tree_add(tree, node, &row->self);
	}
	row_table_free(&table);
}

static void add_headings(const struct columns *columns, struct buffer *text)
{
	text_add(text, "# Overhead");
	for (size_t i = 0; i < columns->count; i++) {
		text_add(text, i ? " / " : "  ");
		columns_add_cell(columns, i, NULL, text);
	}
	text_add_char(text, '\n');
}

static int compare_intervals(const void *first, const void *second, void *frames)
{
	const struct branch *a = first, *b = second;

	return compare_numbers(frames_get(frames, a->frame)->interval,
			       frames_get(frames, b->frame)->interval);
}

static void order_by_time(struct level *level, struct frame_table *frames)
{
	if (level->branches.count && frames_get(frames, level->branches.items->frame)->interval)
		qsort_r(level->branches.items, level->branches.count, sizeof(struct branch),
			compare_intervals, frames);
}

void hierarchy_write(const struct table_options *options, struct profile *profile,
		     struct output *output)
{
	struct level levels[NR_KEYS + 1] = { 0 };
	size_t next[NR_KEYS + 1] = { 0 };
	struct graph graph;
	struct tree tree;

	tree_init(&tree);
	nest_rows(options, profile, &tree);
	graph_init(&graph, &tree, &profile->frames, false);
	if (!options->is_quiet)
		add_headings(&options->columns, &output->text);
	graph_roots(&graph, true, &levels[0]);
	order_by_time(&levels[0], &profile->frames);
	for (int depth = 0; depth >= 0;) {
		struct level *level = &levels[depth];
		const struct branch *branch = next[depth] < level->branches.count ?
						      &level->branches.items[next[depth]++] :
						      NULL;
		double share = branch ? percent(branch->value, profile->tree.total.weight) : 0;

		if (!branch || !output_if_full(output)) {
			level_free(level);
			next[depth--] = 0;
			continue;
		}
		if (share < options->percent_limit)
			continue;
		add_share(&output->text, 10 + INDENT * depth, share, output->has_colour);
		text_printf(&output->text, "  %s\n",
			    frames_get(&profile->frames, branch->frame)->name);
		graph_expand(&graph, level, branch, false, &levels[++depth]);
		order_by_time(&levels[depth], &profile->frames);
	}
	graph_deinit(&graph);
	tree_free(&tree);
}
