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
	for (int depth = 0; depth >= 0;) {
		struct level *level = &levels[depth];
		const struct branch *branch = next[depth] < level->branches.count ?
						      &level->branches.items[next[depth]++] :
						      NULL;
		double share = branch ? percent(branch->value, profile->tree.total.weight) : 0;

		if (!branch || share < options->percent_limit || !output_if_full(output)) {
			level_free(level);
			next[depth--] = 0;
			continue;
		}
		add_share(&output->text, 10 + INDENT * depth, share, output->has_colour);
		text_printf(&output->text, "  %s\n",
			    frames_get(&profile->frames, branch->frame)->name);
		graph_expand(&graph, level, branch, false, &levels[++depth]);
	}
	graph_deinit(&graph);
	tree_free(&tree);
}
