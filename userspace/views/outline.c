// SPDX-License-Identifier: GPL-2.0
#include "views/outline.h"

#include <stdint.h>
#include <string.h>

#include "profile/recursion.h"

/* Opening a line also opens this many only branches under it. */
#define MAX_UNASKED 200

struct open_level {
	struct level level;
	size_t next;
	u32 parent;
	u32 nr_unasked;
};

void outline_snapshot(struct outline *outline, struct profile *profile)
{
	const struct tree *live = &profile->tree;

	graph_deinit(&outline->graph);
	row_table_free(&outline->table);
	tree_free(&outline->tree);
	outline->summary.count = outline->lines.count = 0;
	tree_init(&outline->tree);
	tree_copy_stacks(&outline->tree, live, live->stacks.items, live->stacks.count);
	if (outline->folds)
		recursion_fold(&outline->tree, &profile->frames, NULL, 0);
	row_table_build(&outline->table, &outline->tree, profile, outline->columns.keys, true);
	graph_init(&outline->graph, &outline->tree, &profile->frames, false);
	if (profile->stream.has_begun)
		summary_describe(&profile->stream.summary, "", &outline->summary);
}

void outline_set_opening(struct outline *outline, u64 id, enum opening opening)
{
	*map_slot(&outline->openings, id, 0) = opening;
}

static u64 mix(u64 id, u64 more)
{
	id = (id ^ more) * 0x9e3779b97f4a7c15ULL;
	return id ^ id >> 31;
}

/* Strings and frames stay in place, so their addresses name them. */
static u64 row_id(const struct row *row, unsigned int keys)
{
	u64 id = mix(0, (uintptr_t)row->group);

	if (keys & (KEY_DSO | KEY_SYMBOL | KEY_SYMOFF))
		id = mix(id, (uintptr_t)frame_dso(row->frame));
	if (keys & KEY_SYMOFF)
		id = mix(id, row->frame->offset);
	if (keys & (KEY_SYMBOL | KEY_SRCLINE | KEY_SYMOFF))
		id = mix(id,
			 (uintptr_t)(keys & KEY_SRCLINE ? row->frame->label : row->frame->name));
	return id;
}

/* Adds the line of the next branch of @open. Returns whether it opens the level @next. */
static bool add_branch(struct outline *outline, struct open_level *open, struct open_level *next)
{
	const struct branch *branch = &open->level.branches.items[open->next++];
	const struct outline_line *parent = &outline->lines.items[open->parent];
	bool is_only = open->level.branches.count == 1;
	struct outline_line line = {
		.id = mix(parent->id + parent->direction,
			  frames_shape(outline->graph.frames, branch->frame)),
		.row = parent->row,
		.frame = frames_get(outline->graph.frames, branch->frame),
		.weight = branch->value,
		.parent = open->parent,
		.indent = parent->indent + (!is_only || !parent->frame),
		.direction = parent->direction,
	};
	enum opening opening = map_get(&outline->openings, line.id, 0);

	*next = (struct open_level){ .parent = outline->lines.count };
	graph_expand(&outline->graph, &open->level, branch, line.direction == OPEN_CALLERS,
		     &next->level);
	line.is_end = !next->level.branches.count;
	line.is_open = opening > CLOSED;
	if (opening == OPEN_BY_DEFAULT) {
		line.is_open = is_only && open->nr_unasked < MAX_UNASKED;
		next->nr_unasked = open->nr_unasked + 1;
	}
	*vector_push(&outline->lines) = line;
	return line.is_open && !line.is_end;
}

/* Adds what is open under the last line, which is that of @row. */
static void add_branches(struct outline *outline, const struct row *row)
{
	AUTO_FREE VECTOR(struct open_level) levels = { 0 };
	struct open_level next = { .parent = outline->lines.count - 1 };

	graph_row(&outline->graph, &outline->table, row, false, &next.level);
	*vector_push(&levels) = next;
	while (levels.count) {
		struct open_level *open = &levels.items[levels.count - 1];

		if (open->next == open->level.branches.count)
			level_free(&levels.items[--levels.count].level);
		else if (add_branch(outline, open, &next))
			*vector_push(&levels) = next;
		else
			level_free(&next.level);
	}
}

static bool is_listed(struct outline *outline, const struct row *row, struct buffer *cells)
{
	u64 weight = outline->order == ORDER_BY_SELF ? row->self.weight : row->children.weight;

	if (percent(weight, outline->tree.total.weight) < outline->percent_limit)
		return false;
	if (!outline->search.count)
		return true;
	cells->count = 0;
	columns_add(&outline->columns, row, cells);
	return strcasestr(text_string(cells), text_string(&outline->search));
}

void outline_arrange(struct outline *outline)
{
	AUTO_FREE struct buffer cells = { 0 };

	row_table_sort(&outline->table, outline->order);
	outline->lines.count = 0;
	memset(outline->columns.widths, 0, sizeof(outline->columns.widths));
	columns_fit(&outline->columns, NULL);
	for (size_t i = 0; i < outline->table.rows.count; i++) {
		const struct row *row = &outline->table.rows.items[i];
		struct outline_line line = { row_id(row, outline->columns.keys), row,
					     .parent = outline->lines.count };

		if (!is_listed(outline, row, &cells))
			continue;
		columns_fit(&outline->columns, row);
		line.direction = map_get(&outline->openings, line.id, 0) ?: CLOSED;
		line.is_open = line.direction != CLOSED;
		*vector_push(&outline->lines) = line;
		if (line.is_open)
			add_branches(outline, row);
	}
}
